"""Telling SVMlight rows from lines of text.

>>> layout_of([(1, "spam 3:1 8:2")], Path("mail")), layout_of([(1, "m1 ham Lunch at 12:30?")], Path("mail"))
('svmlight', 'text')
"""

import re
from itertools import islice
from pathlib import Path

from arena.errors import InputError
from arena.readers.corpus import UNPACKERS
from arena.readers.labelled import Lines
from arena.readers.svmlight import PAIR

SVMLIGHT_SUFFIXES = {".svmlight", ".svm", ".libsvm"}
LINES_EXAMINED = 1000
TABLE_ROW = re.compile(r'\s*(?:"[^"]*"|[^\s,;]*)[,;]\S')


def layout_of(lines: Lines, source: Path) -> str:
    """'svmlight' or 'text'. A file that could be either, or is a table, is refused."""
    if looks_like_svmlight(lines, source):
        return "svmlight"
    sample = _sample(lines)
    for number, fields in sample:
        if len(fields) > 1 and PAIR.fullmatch(fields[1]):
            raise InputError(
                f"{source}, line {number}: '{fields[1]}' could be an SVMlight feature or a text's label. "
                "Say which with --format svmlight or --format text."
            )
    refuse_table(lines, source)
    cells = [line.strip().split("\t") for _, line in lines[:LINES_EXAMINED]]
    if all(len(row) == 2 for row in cells) and 2 * len({row[0] for row in cells}) <= len(cells) > 3:
        raise InputError(
            f"{source}, line {lines[0][0]}: this looks like 'label<TAB>text', but a row is 'name label text'. "
            "Add a first column of names, or give --format text if the names really repeat."
        )
    return "text"


def looks_like_svmlight(lines: Lines, source: Path) -> bool:
    """Half the fields suffice, so that the reader gets to name a malformed line."""
    fields = [field for _, fields in _sample(lines) for field in fields[1:]]
    pairs = sum(PAIR.fullmatch(field) is not None for field in fields)
    suffix = (source.with_suffix("") if source.suffix.lower() in UNPACKERS else source).suffix
    return suffix.lower() in SVMLIGHT_SUFFIXES or 0 < len(fields) <= 2 * pairs


def refuse_table(lines: Lines, source: Path) -> None:
    """MALLET reads `a,b,hello world` as the name `a,b,hello` and the label `world`, which nobody means."""
    sample = _sample(lines)
    rows = [number for number, fields in sample if TABLE_ROW.match(" ".join(fields))]
    if 2 * len(rows) > len(sample):
        raise InputError(
            f"{source}, line {rows[0]}: this looks like CSV, but only spaces and tabs separate fields. "
            "Save it with tabs, or give --format text if the names really hold commas or semicolons."
        )


def _sample(lines: Lines) -> list[tuple[int, list[str]]]:
    split = ((number, line.partition("#")[0].split()) for number, line in lines)
    return list(islice(((number, fields) for number, fields in split if fields), LINES_EXAMINED))
