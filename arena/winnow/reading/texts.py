"""Texts as word counts, as MALLET reads them: a line for each (`import-file`), or a file for each (`import-dir`)."""

import os
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import regex
from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, instance_of

from arena.errors import InputError
from arena.files import check_bytes
from arena.winnow.reading.corpus import Decoder
from arena.winnow.reading.labelled import Collector, Labelled, Lines, dropped_by

MALLET_TOKEN = r"\p{L}[\p{L}\p{P}]+\p{L}"
TEXTS_EXAMINED = 300  # The sample in which to look for what tokenising drops.
CHARACTERS_EXAMINED = 3000  # At the start of each of those texts.
NAME_LABEL_TEXT = re.compile(r"(\S*)[\s,]*(\S*)[\s,]*(.*)", re.DOTALL)
NAME_TEXT = re.compile(r"(\S*)()[\s,]*(.*)", re.DOTALL)
COMMENT = re.compile(r"\s*#(?!\d)")
"""`#12` is a row's name."""
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}


@frozen
class Tokeniser:
    """Counts the tokens of a text. By default a token has three or more characters: letters, and punctuation inside.

    >>> Tokeniser().count("Don't dig in the U.S.A., don't!")
    Counter({"don't": 2, 'dig': 1, 'the': 1, 'u.s.a': 1})
    """

    token_regex: str = field(default=MALLET_TOKEN, validator=instance_of(str))
    preserve_case: bool = field(default=False, validator=instance_of(bool))
    stop_words: Sequence[str] = field(default=(), validator=deep_iterable(instance_of(str)))

    def __attrs_post_init__(self) -> None:
        try:
            regex.compile(self.token_regex)
        except regex.error as error:
            raise InputError(f"The token pattern '{self.token_regex}' is not valid: {error}.") from None

    @cached_property
    def _dropped(self) -> set[str]:
        return {"", *(word.lower() for word in self.stop_words)}

    def cased(self, text: str) -> str:
        return text if self.preserve_case else text.lower()

    def count(self, text: str) -> Counter[str]:
        matches = regex.finditer(self.token_regex, self.cased(text))
        dropped = self._dropped
        return Counter(token for match in matches if (token := match[0]).lower() not in dropped)


def parse_texts(texts: Sequence[tuple[str, str]], source: Path, tokeniser: Tokeniser) -> Labelled:
    """Return a row without a label for each name and text."""
    rows = ((name, "", unicodedata.normalize("NFC", text)) for name, text in texts)
    return count_words(rows, len(texts), source, tokeniser)


def count_words(
    texts: Iterable[tuple[str, str, str]], how_many: int, source: Path | str, tokeniser: Tokeniser
) -> Labelled:
    """Return a row for each name, label and text, with what tokenising drops from a sample of them."""
    rows, sample = Collector(), []
    # The sample is drawn, since a fixed step could fall on one class of several that take turns.
    examined = set(random.Random(0).sample(range(how_many), min(how_many, TEXTS_EXAMINED)))
    for row, (name, label, text) in enumerate(texts):
        counts = tokeniser.count(text)
        rows.add(name, label, counts, counts.values())
        if row in examined:
            sample.append(tokeniser.cased(text[:CHARACTERS_EXAMINED]))
    dropped = dropped_by(tokeniser.token_regex, sample)
    complaint = dropped.complaint()
    data = rows.finish(source, [f"{source}: {complaint}"] if complaint else [])
    return evolve(data, dropped=dropped)


def split_lines(lines: Lines, source: Path, *, labelled: bool) -> list[tuple[int, str, str, str]]:
    """Return the number, name, label and text of each row. Where tabs part every row, they alone do."""
    tabs = 2 if labelled else 1
    lines = [(number, line) for number, line in _joined(lines, tabs) if not COMMENT.match(line)]
    untabbed = [number for number, line in lines if line.lstrip().count("\t") < tabs]
    tabbed = not untabbed and any(line.strip().count("\t") >= tabs for _, line in lines)
    if 0 < 2 * len(untabbed) < len(lines):
        cells = (line.lstrip().split("\t", tabs) for _, line in lines)
        if any(" " in cell.strip() for row in cells if len(row) > tabs for cell in row[:tabs]):
            raise InputError(
                f"{source}, line {untabbed[0]}: a tab is missing. "
                "Other rows have names or labels with spaces, so tabs must part the fields of every row."
            )
    rows = []
    for number, line in lines:
        if tabbed:
            name, *label, text = line.split("\t", tabs)
            rows.append((number, _unquote(name), _unquote("".join(label)), text))
        else:
            name, word, text = (NAME_LABEL_TEXT if labelled else NAME_TEXT).findall(line.strip())[0]
            rows.append((number, name, word, text))
    return rows


def _joined(lines: Lines, tabs: int) -> Iterator[tuple[int, str]]:
    """Yield the lines, with a quoted text that runs on over lines without tabs made into one."""
    start = 0
    while start < len(lines):
        (number, line), end = lines[start], start + 1
        cells = line.split("\t", tabs)
        if len(cells) > tabs and cells[-1].startswith('"') and cells[-1].count('"') % 2:
            for last in range(end, len(lines)):
                more = lines[last][1].rstrip()
                if more.lstrip().count("\t") >= tabs:
                    break
                if more.count('"') % 2:
                    if more.endswith('"'):
                        end = last + 1
                    break
            line = "\n".join(part for _, part in lines[start:end])
        yield number, line
        start = end


def _unquote(cell: str) -> str:
    """Take off the quotes that R and spreadsheets put around the cells of a tab-separated file."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def parse_text(lines: Lines, source: Path, tokeniser: Tokeniser, *, labelled: bool = True) -> Labelled:
    """Parse lines of `name label text`, or of `name text` unless `labelled`."""
    rows = split_lines(lines, source, labelled=labelled)
    for number, name, label, _ in rows:
        if labelled and name.startswith("__label__"):
            raise InputError(
                f"{source}, line {number}: it starts with its label, as fastText's files do. "
                "A row is 'name label text': put a name or a number first."
            )
        if labelled and not label:
            raise InputError(
                f"{source}, line {number}: the label is missing. "
                "A row is 'name label text', with spaces or tabs between."
            )
    return count_words((row[1:] for row in rows), len(rows), source, tokeniser)


def read_folders(paths: Sequence[Path], tokeniser: Tokeniser, decoder: Decoder, *, labelled: bool = True) -> Labelled:
    """Read each file as a row. If `labelled`, one folder holds a folder for each class, and several are the classes."""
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
    warnings = []
    if loose:
        example = _printable(loose[0].name)
        warnings.append(f"{source}: left out {len(loose)} file(s) in no class folder, such as {example}.")
    empty = [folder for folder in classes if not classes[folder]]
    if empty:
        warnings.append(f"{empty[0]} holds no files, so it is no class.")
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
    """Return the file itself, or those below a folder, in order of name and without hidden and system files."""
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
