"""Choosing the reader for a file or folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError
from arena.kernels.winnow import LARGEST_VALUE
from arena.readers.corpus import Decoder
from arena.readers.folders import name_of, read_folders
from arena.readers.formats import layout_of, looks_like_svmlight, refuse_table
from arena.readers.labelled import NEGATIVE_PART, Labelled, Lines
from arena.readers.svmlight import parse_svmlight
from arena.readers.text import Tokeniser, parse_texts
from arena.readers.text_lines import parse_text, split_lines
from arena.winnow.model import Model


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
        """None for folders."""
        if any(path.is_dir() for path in self.paths):
            return None
        if len(self.paths) > 1:
            raise InputError(f"{self}: give one file of rows, or several folders. To read several files, join them.")
        return self.paths[0]


def read_training(source: Source, tokeniser: Tokeniser, *, split_signed: bool) -> tuple[Labelled, Tokeniser | None]:
    """The rows, and the tokeniser if they were text."""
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
    """Rows of the kind that the model was trained on."""
    decoder = Decoder(source.encoding)
    if model.tokeniser is None:
        data = _read_svmlight_like(source, decoder, model, labelled)
    else:
        data = _read_text_like(source, decoder, model, model.tokeniser, labelled, unit)
    data = decoder.checked(data)
    warnings = list(data.warnings)
    if (blank := np.flatnonzero(np.diff(data.matrix_over(model.features).indptr) == 0)).size:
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
    """A name has digits or inner punctuation, as q1 and a.txt do, or else is no word of the model's."""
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
