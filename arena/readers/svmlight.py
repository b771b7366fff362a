"""SVMlight files, `label feature:value ... # comment`, read as by MALLET's `import-svmlight`.

Labels and features are arbitrary strings, in any order. Only the label `+1` is rewritten, to `1`.

>>> data = parse_svmlight([(1, "+1 7:2 3:1 7:1"), (2, "-1  # no features")], Path("votes.svm"))
>>> data.labels, data.features, data.matrix.toarray().tolist()
(['1', '-1'], ['7', '3'], [[3.0, 1.0], [0.0, 0.0]])
"""

import re
import sys
from pathlib import Path

from arena.errors import InputError
from arena.readers.bounded import as_path
from arena.readers.labelled import Collector, Labelled, Lines, read_lines

PAIR = re.compile(r"[^\s:]++:[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+")
PAIRS = re.compile(rf"(?:{PAIR.pattern}(?:\s++|$))*+")


def read_svmlight(path: str | Path) -> Labelled:
    """Every row has a label, and every value is finite and not negative."""
    return parse_svmlight(read_lines(as_path(path)), Path(path))


def parse_svmlight(
    lines: Lines, source: Path, *, labelled: bool = True, largest: float = sys.float_info.max
) -> Labelled:
    """Unless `labelled`, a row may leave out its label."""
    rows = Collector()
    for number, line in lines:
        if content := line.partition("#")[0].strip():
            try:
                label, pairs = _split_label(content, labelled)
                rows.add(f"array:{len(rows.names)}", label, *_parse_pairs(pairs, largest))
            except InputError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
    return rows.finish(source)


def _split_label(content: str, labelled: bool) -> tuple[str, str]:
    label = content.split(maxsplit=1)[0]
    if not PAIR.fullmatch(label):
        return "1" if label == "+1" else label, content[len(label) :].lstrip()
    if labelled:
        raise InputError(f"the label is missing before '{label}'. A row is 'label feature:value ...'.")
    return "", content


def _parse_pairs(pairs: str, largest: float) -> tuple[list[str], list[float]]:
    if not PAIRS.fullmatch(pairs):
        raise _malformed(next(field for field in pairs.split() if not PAIR.fullmatch(field)))
    fields = pairs.replace(":", " ").split()
    features, values = fields[::2], list(map(float, fields[1::2]))
    if values and min(values) < 0:
        raise InputError(
            f"feature '{features[values.index(min(values))]}' is negative ({min(values):g}). "
            "Split it into a positive and a negative part, or shift it to start at 0."
        )
    if values and max(values) > largest:
        raise InputError(f"feature '{features[values.index(max(values))]}' is above {largest:g}. Scale it down.")
    return features, values


def _malformed(field: str) -> InputError:
    feature, colon, value = field.partition(":")
    if colon and value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        return InputError(f"feature '{feature}' is not finite ({value}). Give it a number, or leave it out.")
    return InputError(f"'{field[:60]}' is not feature:value with a number as its value, such as 7:0.5.")
