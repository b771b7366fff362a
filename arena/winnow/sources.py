"""Choosing the reader for a file or folder, and noticing what was probably not meant."""

from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.kernels.winnow import LARGEST_VALUE
from arena.readers.formats import layout_of, looks_like_svmlight, refuse_table
from arena.readers.labelled import Labelled, read_lines, read_utf8
from arena.readers.svmlight import parse_svmlight
from arena.readers.text import Tokeniser, documents, parse_text, parse_texts, read_folder, split_lines
from arena.winnow.model import Model


def read_training(path: Path, layout: str | None, tokeniser: Tokeniser) -> tuple[Labelled, Tokeniser | None]:
    """The rows, and the tokeniser if they were text."""
    if path.is_dir():
        if layout == "svmlight":
            raise InputError(f"{path} is a folder, which is read as texts. Leave out --format svmlight.")
        data = read_folder(path, tokeniser)
    else:
        lines = read_lines(path)
        layout = layout or layout_of(lines, path)
        if layout == "svmlight":
            data = parse_svmlight(lines, path, largest=LARGEST_VALUE)
        else:
            data = parse_text(lines, path, tokeniser)
    if data.matrix.nnz:
        return data, None if layout == "svmlight" else tokeniser
    if layout == "svmlight":
        raise InputError(f"{path}: no row has a feature other than 0, so there is nothing to learn from.")
    raise InputError(
        f"{path}: read as text, no row has a word. A line is 'name label text'; "
        "--token-regex says what a word is, and --format svmlight reads 'label feature:value ...'."
    )


def read_like(path: Path, layout: str | None, model: Model, *, labelled: bool, unit: str | None = None) -> Labelled:
    """Rows of the kind that the model was trained on."""
    if model.tokeniser is None:
        if path.is_dir() or layout == "text":
            raise InputError(f"The model was trained on SVMlight rows, so it cannot take {path} as text.")
        data = parse_svmlight(read_lines(path), path, labelled=labelled, largest=LARGEST_VALUE)
    elif path.is_dir():
        data = read_folder(path, model.tokeniser, labelled=labelled)
    elif unit in ("lines", "whole") and not labelled:
        texts = [(str(path), read_utf8(path))] if unit == "whole" else [(f"line {n}", t) for n, t in read_lines(path)]
        data = parse_texts(texts, path, model.tokeniser)
    else:
        data = _read_text_lines(path, layout, model.tokeniser, model.labels, labelled)
        words = set(model.features)
        if not (unit or labelled) and (taken := [n for n in data.names if _is_prose(n, model.tokeniser, words)]):
            raise InputError(
                f"{path}: a line is read as 'name text', but '{taken[0]}' looks like part of the text. "
                "Say which with --text whole, --text lines or --text named-lines."
            )
    warnings = list(data.warnings)
    if (blank := np.flatnonzero(np.diff(data.matrix_over(model.features).indptr) == 0)).size:
        rows = f"{blank.size} of {len(data.names)} rows, such as '{data.names[blank[0]]}',"
        warnings.append(f"{path}: {rows} have no feature that the model knows, so the biases decide them.")
    if labelled and (new := sorted(set(data.labels) - set(model.labels))):
        warnings.append(f"{path}: {len(new)} label(s) not trained on, such as '{new[0]}', count as wrong.")
    return evolve(data, warnings=tuple(warnings))


def _is_prose(name: str, tokeniser: Tokeniser, words: set[str]) -> bool:
    """A name has digits or inner punctuation, as q1 and a.txt do, or else is no word of the model's."""
    return name.rstrip(",.:;!?").isalpha() and not words.isdisjoint(tokeniser.count(name))


def _read_text_lines(
    path: Path, layout: str | None, tokeniser: Tokeniser, labels: list[str], labelled: bool
) -> Labelled:
    lines = read_lines(path)
    if layout == "svmlight" or (layout is None and looks_like_svmlight(lines, path)):
        raise InputError(f"The model was trained on text, but {path} looks like SVMlight. If not, give --format text.")
    if layout is None:
        refuse_table(lines, path)
    data = parse_text(lines, path, tokeniser, labelled=labelled)
    if not labelled and {label for _, _, label, _ in split_lines(lines, labelled=True)} <= set(labels):
        warning = f"{path}: every text begins with a label, which is read as a word without --labelled."
        return evolve(data, warnings=(warning,))
    return data


def doubts_about_training(data: Labelled, path: Path, *, shuffled: bool) -> list[str]:
    sizes = Counter(data.labels)
    if len(sizes) == 1:
        return [f"{path}: every row has the label '{data.labels[0]}', so every prediction will too."]
    doubts = []
    if lone := [label for label, size in sizes.items() if size == 1]:
        doubts.append(
            f"{path}: {len(lone)} of {len(sizes)} labels have only one row, such as '{lone[0]}'. "
            "A header, a broken line or a missing field would cause that."
        )
    spellings: dict[str, str] = {}
    for label in sizes:
        if (first := spellings.setdefault(label.casefold().rstrip(".,;"), label)) != label:
            doubts.append(f"{path}: '{first}' and '{label}' are spelt differently, so they are two classes.")
            break
    if not shuffled and len(data.labels) > len(sizes) == sum(1 for _ in groupby(data.labels)):
        doubts.append(f"{path}: the rows are grouped by class. Winnow may learn better with --shuffle.")
    return doubts


def check_destination(destination: Path, inputs: list[Path]) -> None:
    """Before any work is done: the model can go there, and takes no input's place."""
    if not destination.parent.is_dir():
        raise InputError(f"--model {destination}: there is no folder {destination.parent}.")
    if destination.exists() and not destination.is_file():
        raise InputError(f"--model {destination} is not a regular file. Name the file to write.")
    for source in inputs:
        if source.is_dir() and destination.resolve().is_relative_to(source.resolve()):
            raise InputError(f"--model {destination} lies in the input folder {source}. Put it elsewhere.")
        if destination.exists():
            for path in documents(source) if source.is_dir() else [source]:
                if path.exists() and destination.samefile(path):
                    raise InputError(f"--model {destination} would overwrite an input, {path}.")
