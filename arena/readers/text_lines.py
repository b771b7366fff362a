"""Texts with a line for each, as MALLET's `import-file` reads them."""

import re
from collections.abc import Iterator
from pathlib import Path

from arena.errors import InputError
from arena.readers.labelled import Labelled, Lines
from arena.readers.text import Tokeniser, count_words

NAME_LABEL_TEXT = re.compile(r"(\S*)[\s,]*(\S*)[\s,]*(.*)", re.DOTALL)
NAME_TEXT = re.compile(r"(\S*)()[\s,]*(.*)", re.DOTALL)
COMMENT = re.compile(r"\s*#(?!\d)")
"""`#12` is a row's name."""


def split_lines(lines: Lines, source: Path, *, labelled: bool) -> list[tuple[int, str, str, str]]:
    """The number, name, label and text of each row. Where tabs part every row, they alone do."""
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
    """The lines, with a quoted text that runs on over lines without tabs made into one."""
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
                    end = last + 1 if more.endswith('"') else end
                    break
            line = "\n".join(part for _, part in lines[start:end])
        yield number, line
        start = end


def _unquote(cell: str) -> str:
    """R and spreadsheets put quotes around the cells of a tab-separated file."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def parse_text(lines: Lines, source: Path, tokeniser: Tokeniser, *, labelled: bool = True) -> Labelled:
    """Lines of `name label text`, or of `name text` unless `labelled`."""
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
