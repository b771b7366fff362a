"""Texts with a file for each, as MALLET's `import-dir` reads them."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from arena.errors import InputError
from arena.readers.bounded import check_bytes
from arena.readers.corpus import Decoder
from arena.readers.labelled import Labelled
from arena.readers.text import Tokeniser, count_words

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}


def read_folders(paths: Sequence[Path], tokeniser: Tokeniser, decoder: Decoder, *, labelled: bool = True) -> Labelled:
    """A row for each file. If `labelled`, one folder holds a folder for each class, and several are the classes."""
    source = name_of(paths)
    _refuse_overlap(paths)
    if labelled:
        files, warnings = _by_class(paths)
    else:
        files, warnings = [(file, "") for path in paths for file in documents(path)], []
    check_bytes(source, sum(file.stat().st_size for file, _ in files), decoder.most)
    texts = ((_printable(file), label, decoder.text(file)) for file, label in files)
    data = count_words(texts, len(files), source, tokeniser)
    return evolve(data, warnings=(*warnings, *data.warnings))


def name_of(paths: Sequence[Path]) -> str:
    return str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"


def _by_class(paths: Sequence[Path]) -> tuple[list[tuple[Path, str]], list[str]]:
    source, several = name_of(paths), len(paths) > 1
    entries = [path for path in paths if path.name.lower() not in SYSTEM_FILES] if several else _entries(paths[0])
    classes = {entry: documents(entry) for entry in entries if not entry.is_file()}
    loose = [entry for entry in entries if entry.is_file()]
    files = [(file, _label(folder)) for folder in classes for file in classes[folder]]
    if loose and not files:
        raise InputError(f"{source} has no folder for each class. Give those folders, or the folder that holds them.")
    warnings = [
        f"{source}: left out {len(loose)} file(s) in no class folder, such as {_printable(file.name)}."
        for file in loose[:1]
    ]
    warnings += [f"{folder} holds no files, so it is no class." for folder in classes if not classes[folder]][:1]
    if several and files and not any(file.parent in classes for file, _ in files):
        warnings.append(f"{source}: each folder given is one class, though they hold only other folders.")
    return files, warnings


def _label(folder: Path) -> str:
    return _printable(folder.resolve().name if folder.name in ("", "..") else folder.name)


def _refuse_overlap(paths: Sequence[Path]) -> None:
    given: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda path: len(path.resolve().parts)):
        if not path.exists():
            raise InputError(f"{path}: No such file or directory.")
        for place in (path.resolve(), *path.resolve().parents):
            if place in given:
                raise InputError(f"{path} would be read twice, since {given[place]} is given too.")
        given[path.resolve()] = path


def documents(path: Path) -> list[Path]:
    """The file itself, or those below a folder, in order of name and without hidden and system files."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file. Move it out of the folder.")
    return [file for entry in _entries(path) for file in documents(entry)]


def _entries(folder: Path) -> list[Path]:
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    entries = [path for path in entries if path.name.lower() not in SYSTEM_FILES]
    for path in entries:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} links to a folder that holds it. Remove the link.")
    return entries


def _printable(name: str | Path) -> str:
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
