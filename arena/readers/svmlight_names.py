"""What the labels and features of an SVMlight file mean.

SVMlight, LIBSVM and scikit-learn take both as numbers, and MALLET takes any strings. Here a name that is a
number is read as one. The `known` names, which are a trained model's, keep the meaning that they had in training.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

NUMBER = re.compile(r"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+")
INDEX = re.compile(r"\+?[0-9]{1,20}")
PADDED = re.compile(r"0\d+")
NOTES = {"qid", "sid", "cost"}
"""SVMlight's notes on a row: its query, its slack variable, and the cost of getting it wrong."""
MOST_EMPTY_COLUMNS = 10_000


def class_names(labels: Iterable[str], known: Sequence[str] = ()) -> dict[str, str]:
    """The class of each label. A code with leading zeros keeps them, unless it is also written without.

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
    """The name of each feature, or '' for a note. Among words, `cost` and `sid` are words too.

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
    """An order that does not depend on the rows' order: scikit-learn's for numbered features.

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
