"""Noticing what was probably not meant, in the training rows and in the model's destination."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from arena.errors import InputError
from arena.winnow.reading.labelled import Labelled
from arena.winnow.reading.texts import documents


def doubts_about_training(data: Labelled, source: str, *, shuffled: bool) -> list[str]:
    sizes = Counter(data.labels)
    if len(sizes) == 1:
        return [f"{source}: every row has the label '{data.labels[0]}', so every prediction will too."]
    doubts = []
    lone = [label for label, size in sizes.items() if size == 1]
    if lone:
        doubts.append(
            f"{source}: {len(lone)} of {len(sizes)} labels have only one row, such as '{lone[0]}'. "
            "A header, a broken line or a missing field would cause that."
        )
    spellings: dict[str, str] = {}
    for label in sizes:
        first = spellings.setdefault(label.casefold().rstrip(".,;"), label)
        if first != label:
            doubts.append(f"{source}: '{first}' and '{label}' are spelt differently, so they are two classes.")
            break
    if not shuffled and len(data.labels) > len(sizes) == sum(1 for _ in groupby(data.labels)):
        doubts.append(f"{source}: the rows are grouped by class. Winnow may learn better with --shuffle.")
    return doubts


def check_destination(destination: Path, inputs: list[Path]) -> None:
    """Refuse, before any work is done, a place where the model cannot go or would replace an input."""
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
