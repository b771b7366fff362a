"""SVMlight files, `label feature:value ... # comment`.

>>> data = parse_svmlight([(1, "+1 qid:4 7:2 3:1 7:1"), (2, "-1.0  # no features")], Path("votes.svm"))
>>> data.labels, data.features, data.matrix.toarray().tolist()
(['1', '-1'], ['7', '3'], [[3.0, 1.0], [0.0, 0.0]])

SVMlight, LIBSVM and scikit-learn take labels and features as numbers, and MALLET takes any strings. Here a name that
is a number is read as one. The `known` names, which are a trained model's, keep the meaning that they had in training.
"""

import math
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.files import as_path
from arena.winnow.reading.corpus import Decoder
from arena.winnow.reading.labelled import Collector, Labelled, Lines
from arena.winnow.reading.named_columns import named, rearranged

NUMBER = re.compile(r"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+")
PAIR = re.compile(rf"[^\s:]++:{NUMBER.pattern}")
PAIRS = re.compile(rf"(?:{PAIR.pattern}(?:\s++|$))*+")
INDEX = re.compile(r"\+?[0-9]{1,20}")
PADDED = re.compile(r"0\d+")
NOTES = {"qid", "sid", "cost"}
"""SVMlight's notes on a row: its query, its slack variable, and the cost of getting it wrong."""
MOST_EMPTY_COLUMNS = 10_000  # With more numbers unused, only the features that occur get a column.


def read_svmlight(
    path: str | Path, *, features: Iterable[str] | None = None, split_signed: bool = False, encoding: str = "UTF-8"
) -> Labelled:
    """Read an SVMlight file as labelled rows, whose matrix knows the names of its columns.

    `features`, such as those of a training file, fixes the columns. `split_signed` gives each feature a
    second column for its negative values, which are otherwise refused.
    """
    path, decoder = as_path(path), Decoder(encoding)
    wanted = None if features is None else _distinct_names(features)
    data = parse_svmlight(decoder.lines(path), path, signed=split_signed, known_features=wanted or ())
    data = decoder.checked(data)
    if wanted is None:
        data = data.over(column_order(data.features))
    if split_signed:
        data = data.split_by_sign()
    if wanted is not None:
        data = data.over(wanted)
    for warning in data.warnings:
        warnings.warn(warning, stacklevel=2)
    return evolve(data, matrix=named(data.matrix, data.features))


def _distinct_names(features: Iterable[str]) -> list[str]:
    names = list(features) if isinstance(features, Iterable) and not isinstance(features, str) else []
    if not names or len({name for name in names if isinstance(name, str)}) != len(names):
        raise InputError("features must be a list of distinct strings, such as the .features of another file.")
    return names


def parse_svmlight(
    lines: Lines,
    source: Path,
    *,
    labelled: bool = True,
    signed: bool = False,
    largest: float = sys.float_info.max,
    known_labels: Sequence[str] = (),
    known_features: Sequence[str] = (),
) -> Labelled:
    """Parse rows, with the features in order of first appearance, as in MALLET. Only `labelled` ones need a label."""
    rows, line_numbers = Collector(), []
    for number, line in lines:
        if content := line.partition("#")[0].strip():
            try:
                label, pairs = _split_label(content, labelled, known_labels)
                rows.add(f"array:{len(rows.names)}", label, *_parse_pairs(pairs))
            except InputError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
            line_numbers.append(number)
    data = _with_meanings(rows.finish(source), source, known_labels, known_features)
    values = data.matrix.data
    bad = np.flatnonzero(~((values >= (-largest if signed else 0)) & (values <= largest)))
    if bad.size:
        row = np.searchsorted(data.matrix.indptr, bad[0], side="right") - 1
        place = f"{source}, line {line_numbers[row]}: feature '{data.features[data.matrix.indices[bad[0]]]}'"
        if values[bad[0]] < 0 and not signed:
            raise InputError(
                f"{place} is negative ({values[bad[0]]:g}). Train with --split-signed (in read_svmlight, "
                "split_signed=True), which splits each feature into a positive and a negative part."
            )
        raise InputError(f"{place} is above {largest:g} in size. Scale it down.")
    return data


def _with_meanings(data: Labelled, source: Path, labels: Sequence[str], features: Sequence[str]) -> Labelled:
    doubts = []
    class_of = class_names(data.labels, labels)
    first_spelling: dict[str, str] = {}
    for label, name in class_of.items():
        first = first_spelling.setdefault(name, label)
        if first != label and not float(name).is_integer():  # 3.1 and 3.10 may be two sections of a book.
            doubts.append(f"{source}: the labels '{first}' and '{label}' are the same number, so they are one class.")
            break
    names = feature_names(data.features, features)
    if names != data.features:
        if "cost" in data.features and "cost" not in names:
            doubts.append(f"{source}: the rows' costs are left out, since Winnow counts every row the same.")
        kept = [name for name in dict.fromkeys(names) if name]
        data = evolve(data, features=kept, matrix=rearranged(data.matrix, names, kept))
    return evolve(data, labels=[class_of[label] for label in data.labels], warnings=tuple(doubts))


def _split_label(content: str, labelled: bool, known: Sequence[str]) -> tuple[str, str]:
    label = content.split(maxsplit=1)[0]
    if PAIR.fullmatch(label):
        if labelled:
            raise InputError(f"the label is missing before '{label}'. A row is 'label feature:value ...'.")
        return "", content
    if labelled and "," in label and label not in known:
        raise InputError(
            f"'{label[:60]}' is a list of labels, and Winnow takes no multi-label rows. "
            "Train a model for each label, or write a single label without a comma."
        )
    return label, content[len(label) :].lstrip()


def _parse_pairs(pairs: str) -> tuple[list[str], Iterable[float]]:
    if not PAIRS.fullmatch(pairs):
        raise _malformed(next(field for field in pairs.split() if not PAIR.fullmatch(field)))
    fields = pairs.replace(":", " ").split()
    return fields[::2], map(float, fields[1::2])


def _malformed(field: str) -> InputError:
    feature, colon, value = field.partition(":")
    if colon and value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        return InputError(f"feature '{feature}' is not finite ({value}). Give it a number, or leave it out.")
    return InputError(f"'{field[:60]}' is not feature:value with a number as its value, such as 7:0.5.")


def class_names(labels: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """Return the class of each label. A code with leading zeros keeps them, unless it is also written without.

    >>> class_names(["+1", "1.0", "-1e0", "007", "spam"])
    {'+1': '1', '1.0': '1', '-1e0': '-1', '007': '007', 'spam': 'spam'}
    """
    spellings = defaultdict(list)
    for label in dict.fromkeys(labels):
        spellings[_shortest(label)].append(label)
    trained = {_shortest(label): label for label in known}
    names: dict[str, str] = {}
    for shortest, found in spellings.items():
        is_code = len(found) == 1 and PADDED.fullmatch(found[0])
        names |= dict.fromkeys(found, trained.get(shortest, found[0] if is_code else shortest))
    return names | {label: label for label in known}


def _shortest(label: str) -> str:
    if INDEX.fullmatch(label.removeprefix("-")) and NUMBER.fullmatch(label):
        return str(int(label))
    if not NUMBER.fullmatch(label) or not math.isfinite(value := float(label)) or abs(value) > 2**53:
        return label
    return str(int(value)) if value.is_integer() else repr(value)


def feature_names(features: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Return the name of each feature, or '' for a note. Among words, `cost` and `sid` are words too.

    >>> feature_names(["qid", "cost", "07", "7"]), feature_names(["qid", "cost", "price"])
    (['', '', '7', '7'], ['', 'cost', 'price'])
    """
    if _are_numbered([feature for feature in features if feature not in NOTES]):
        names = ["" if feature in NOTES else str(int(feature)) for feature in features]
    else:
        names = ["" if feature == "qid" else feature for feature in features]
    trained = set(known)
    return [feature if feature in trained else name for feature, name in zip(features, names, strict=True)]


def column_order(features: Sequence[str]) -> list[str]:
    """Return the features in an order that does not depend on the rows': scikit-learn's for numbered features.

    >>> column_order(["3", "1"]), column_order(["2", "0"]), column_order(["wind", "sun"])
    (['1', '2', '3'], ['0', '1', '2'], ['sun', 'wind'])
    """
    if not _are_numbered(features):
        return sorted(features)
    indices = sorted(map(int, features))
    if indices[-1] - len(indices) > MOST_EMPTY_COLUMNS:
        return list(map(str, indices))
    return list(map(str, range(min(indices[0], 1), indices[-1] + 1)))


def _are_numbered(features: Sequence[str]) -> bool:
    return bool(features) and all(map(INDEX.fullmatch, features))
