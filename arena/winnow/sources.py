"""Choosing the reader for a file or folder, which includes telling SVMlight rows from lines of text.

>>> layout_of([(1, "spam 3:1 8:2")], Path("mail")), layout_of([(1, "m1 ham Lunch at 12:30?")], Path("mail"))
('svmlight', 'text')
"""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError
from arena.kernels.winnow import LARGEST_VALUE
from arena.winnow.model import Model
from arena.winnow.reading.corpus import UNPACKERS, Decoder
from arena.winnow.reading.labelled import NEGATIVE_PART, Labelled, Lines
from arena.winnow.reading.svmlight import PAIR, parse_svmlight
from arena.winnow.reading.texts import Tokeniser, name_of, parse_text, parse_texts, read_folders, split_lines

SVMLIGHT_SUFFIXES = {".svmlight", ".svm", ".libsvm"}
LINES_EXAMINED = 1000  # At the start of a file, to tell its layout.
TABLE_ROW = re.compile(r'\s*(?:"[^"]*"|[^\s,;]*)[,;]\S')


@frozen
class Source:
    """One file or folder, or several folders."""

    paths: Sequence[Path]
    layout: str | None
    """'svmlight', 'text', or None to tell it from the content."""
    encoding: str

    def __str__(self) -> str:
        return name_of(self.paths)

    def file(self) -> Path | None:
        """Return the one file, or None for folders."""
        if any(path.is_dir() for path in self.paths):
            return None
        if len(self.paths) > 1:
            raise InputError(f"{self}: give one file of rows, or several folders. To read several files, join them.")
        return self.paths[0]


def read_training(source: Source, tokeniser: Tokeniser, *, split_signed: bool) -> tuple[Labelled, Tokeniser | None]:
    """Return the training rows, and the tokeniser if they were text."""
    decoder, path, layout = Decoder(source.encoding), source.file(), source.layout
    if path is None:
        if layout == "svmlight":
            raise InputError(f"{source}: a folder is read as texts. Leave out --format svmlight.")
        data = read_folders(source.paths, tokeniser, decoder)
    else:
        lines = decoder.lines(path)
        layout = layout or layout_of(lines, path)
        if layout == "svmlight":
            data = parse_svmlight(lines, path, signed=split_signed, largest=LARGEST_VALUE)
        else:
            data = parse_text(lines, path, tokeniser)
    data = decoder.checked(data)
    if layout == "svmlight":
        if not data.matrix.nnz:
            raise InputError(f"{source}: no row has a feature other than 0, so there is nothing to learn from.")
        return data.split_by_sign() if split_signed else data, None
    if not data.matrix.nnz:
        raise InputError(
            f"{source}: read as text, no row has a word. A line is 'name label text'; "
            "--token-regex says what a word is, and --format svmlight reads 'label feature:value ...'."
        )
    return data, tokeniser


def read_like(source: Source, model: Model, *, labelled: bool, unit: str | None = None) -> Labelled:
    """Read rows of the kind that the model was trained on."""
    decoder = Decoder(source.encoding)
    if model.tokeniser is None:
        data = _read_svmlight_like(source, decoder, model, labelled)
    else:
        data = _read_text_like(source, decoder, model, model.tokeniser, labelled, unit)
    data = decoder.checked(data)
    warnings = list(data.warnings)
    blank = np.flatnonzero(np.diff(data.matrix_over(model.features).indptr) == 0)
    if blank.size:
        rows = f"{blank.size} of {len(data.names)} rows, such as '{data.names[blank[0]]}',"
        warnings.append(f"{source}: {rows} have no feature that the model knows, so the biases decide them.")
    if labelled and (new := sorted(set(data.labels) - set(model.labels))):
        warnings.append(f"{source}: {len(new)} label(s) not trained on, such as '{new[0]}', count as wrong.")
    return evolve(data, warnings=tuple(warnings))


def _read_svmlight_like(source: Source, decoder: Decoder, model: Model, labelled: bool) -> Labelled:
    path = source.file()
    if path is None or source.layout == "text":
        raise InputError(f"The model was trained on SVMlight rows, so it cannot take {source} as text.")
    data = parse_svmlight(
        decoder.lines(path),
        path,
        labelled=labelled,
        signed=model.split_signed,
        largest=LARGEST_VALUE,
        known_labels=model.labels,
        known_features=[feature.removesuffix(NEGATIVE_PART) for feature in model.features],
    )
    return data.split_by_sign() if model.split_signed else data


def _read_text_like(
    source: Source, decoder: Decoder, model: Model, tokeniser: Tokeniser, labelled: bool, unit: str | None
) -> Labelled:
    whole = unit == "whole" and not labelled
    path = None if whole and len(source.paths) > 1 else source.file()
    if path is None:
        return read_folders(source.paths, tokeniser, decoder, labelled=labelled)
    if whole:
        return parse_texts([(str(path), decoder.text(path))], path, tokeniser)
    lines = decoder.lines(path)
    if unit == "lines" and not labelled:
        return parse_texts([(f"line {number}", text) for number, text in lines], path, tokeniser)
    data = _parse_text_lines(lines, path, source.layout, tokeniser, model.labels, labelled)
    words = set(model.features)
    if not (unit or labelled) and (taken := [name for name in data.names if _is_prose(name, tokeniser, words)]):
        raise InputError(
            f"{path}: a line is read as 'name text', but '{taken[0]}' looks like part of the text. "
            "Say which with --text whole, --text lines or --text named-lines."
        )
    return data


def _is_prose(name: str, tokeniser: Tokeniser, words: set[str]) -> bool:
    """Whether a row's name is really a word of the model's. One with digits or inner punctuation is not."""
    return name.rstrip(",.:;!?").isalpha() and not words.isdisjoint(tokeniser.count(name))


def _begin_with_labels(lines: Lines, path: Path, labels: list[str]) -> bool:
    try:
        return {label for _, _, label, _ in split_lines(lines, path, labelled=True)} <= set(labels)
    except InputError:
        return False


def _parse_text_lines(
    lines: Lines, path: Path, layout: str | None, tokeniser: Tokeniser, labels: list[str], labelled: bool
) -> Labelled:
    if layout == "svmlight" or (layout is None and looks_like_svmlight(lines, path)):
        raise InputError(f"The model was trained on text, but {path} looks like SVMlight. If not, give --format text.")
    if layout is None:
        refuse_table(lines, path)
    data = parse_text(lines, path, tokeniser, labelled=labelled)
    if not labelled and _begin_with_labels(lines, path, labels):
        warning = f"{path}: every text begins with a label, which is read as a word without --labelled."
        return evolve(data, warnings=(*data.warnings, warning))
    return data


def layout_of(lines: Lines, source: Path) -> str:
    """Return 'svmlight' or 'text'. A file that could be either, or is a table, is refused."""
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
    """Whether the suffix or the fields say so. Half the fields suffice, so that the reader names a malformed line."""
    fields = [field for _, fields in _sample(lines) for field in fields[1:]]
    pairs = sum(PAIR.fullmatch(field) is not None for field in fields)
    suffix = (source.with_suffix("") if source.suffix.lower() in UNPACKERS else source).suffix
    return suffix.lower() in SVMLIGHT_SUFFIXES or 0 < len(fields) <= 2 * pairs


def refuse_table(lines: Lines, source: Path) -> None:
    """Refuse CSV. MALLET reads `a,b,hello world` as the name `a,b,hello` and the label `world`."""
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
