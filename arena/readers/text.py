"""Texts as word counts, read as by MALLET's `import-file` (a row a line) and `import-dir` (a row a file)."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import regex
from attrs import field, frozen
from attrs.validators import deep_iterable, instance_of

from arena.errors import InputError
from arena.readers.bounded import check_bytes
from arena.readers.labelled import LARGEST_CORPUS, Collector, Labelled, Lines, read_utf8

MALLET_TOKEN = r"\p{L}[\p{L}\p{P}]+\p{L}"
NAME_LABEL_TEXT = re.compile(r"(\S*)[\s,]*(\S*)[\s,]*(.*)")
NAME_TEXT = re.compile(r"(\S*)()[\s,]*(.*)")
COMMENT = re.compile(r"\s*#(?!\d)")
"""`#12` is a row's name."""
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}


@frozen
class Tokeniser:
    """By default a token has three or more characters: letters, and punctuation inside.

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

    def count(self, text: str) -> Counter[str]:
        matches = regex.finditer(self.token_regex, text if self.preserve_case else text.lower())
        dropped = self._dropped
        return Counter(token for match in matches if (token := match[0]).lower() not in dropped)


def split_lines(lines: Lines, *, labelled: bool) -> list[tuple[int, str, str, str]]:
    """The number, name, label and text of each row. Where tabs part every row, they alone do."""
    lines = [(number, line) for number, line in lines if not COMMENT.match(line)]
    tabs = 2 if labelled else 1
    tabbed = all(line.lstrip().count("\t") >= tabs for _, line in lines) and any(
        line.strip().count("\t") >= tabs for _, line in lines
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


def _unquote(cell: str) -> str:
    """R and spreadsheets put quotes around the cells of a tab-separated file."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def parse_text(lines: Lines, source: Path, tokeniser: Tokeniser, *, labelled: bool = True) -> Labelled:
    """Lines of `name label text`, or of `name text` unless `labelled`."""
    rows = Collector()
    for number, name, label, text in split_lines(lines, labelled=labelled):
        if labelled and not label:
            raise InputError(
                f"{source}, line {number}: the label is missing. "
                "A row is 'name label text', with spaces or tabs between."
            )
        counts = tokeniser.count(text)
        rows.add(name, label, counts, counts.values())
    return rows.finish(source)


def parse_texts(texts: Iterable[tuple[str, str]], source: Path, tokeniser: Tokeniser) -> Labelled:
    """A row without a label for each name and text."""
    rows = Collector()
    for name, text in texts:
        counts = tokeniser.count(unicodedata.normalize("NFC", text))
        rows.add(name, "", counts, counts.values())
    return rows.finish(source)


def read_folder(folder: Path, tokeniser: Tokeniser, *, labelled: bool = True) -> Labelled:
    """A row for each file. If `labelled`, the subfolder it lies under is its class."""
    rows, loose = Collector(), []
    paths = documents(folder)
    check_bytes(folder, sum(path.stat().st_size for path in paths), LARGEST_CORPUS)
    for path in paths:
        first, *deeper = path.relative_to(folder).parts
        if labelled and not deeper:
            loose.append(_printable(first))
            continue
        counts = tokeniser.count(read_utf8(path))
        rows.add(_printable(path), _printable(first) if labelled else "", counts, counts.values())
    if loose and not rows.names:
        raise InputError(f"{folder} has no folder for each class. Give the folder that holds those folders.")
    warnings = [f"{folder}: left out {len(loose)} file(s) in no class folder, such as {name}." for name in loose[:1]]
    return rows.finish(folder, warnings)


def documents(folder: Path) -> list[Path]:
    """The files below a folder, in order of name, without hidden and system files."""
    found = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name.lower() not in SYSTEM_FILES:
            if path.is_file():
                found.append(path)
            elif not path.is_dir():
                raise InputError(f"{path} is not a regular file. Move it out of the folder.")
            elif folder.resolve().is_relative_to(path.resolve()):
                raise InputError(f"{path} links to a folder that holds it. Remove the link.")
            else:
                found += documents(path)
    return found


def _printable(name: str | Path) -> str:
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
