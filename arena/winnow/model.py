"""A trained classifier with the names of its features and its tokenising, and the JSON file that holds it."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
from attrs import asdict, frozen

from arena.errors import InputError
from arena.files import as_path, read_text, require_room, write_atomically
from arena.kernels.winnow import LARGEST_WEIGHT, SMALLEST_WEIGHT
from arena.memory import require_memory
from arena.winnow.classifier import PARAMETERS, BalancedWinnow
from arena.winnow.reading.labelled import Labelled
from arena.winnow.reading.texts import Tokeniser, parse_texts

FORMAT = "arena-winnow"
VERSION = 2  # Version 1 had no `split_signed`.
LARGEST_FILE = 4 * 10**9
"""Bytes: room for the most weights that a classifier may have."""
JSON_MEMORY = 50
"""Bytes for each number, while it is written or read."""


@frozen(eq=False)
class Model:
    classifier: BalancedWinnow
    features: list[str]
    tokeniser: Tokeniser | None
    """None for a model of SVMlight rows."""
    split_signed: bool = False
    """Whether each feature was split into a positive and a negative part."""

    @classmethod
    def train(cls, data: Labelled, tokeniser: Tokeniser | None = None, **parameters: Any) -> Self:
        classifier = BalancedWinnow(**parameters).fit(data.matrix, np.array(data.labels, dtype=object))
        return cls(classifier, data.features, tokeniser, data.split_signed)

    @property
    def labels(self) -> list[str]:
        """The labels in order of first appearance, which breaks ties."""
        return self.classifier.class_order_.tolist()

    def predict(self, data: Labelled) -> list[str]:
        return self.classifier.predict(self._matrix(data)).tolist()

    def classify(self, texts: Iterable[str]) -> list[str]:
        """Return a label for each text, by the model's own tokenising."""
        texts = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else []
        if self.tokeniser is None or not texts or not all(isinstance(text, str) for text in texts):
            raise InputError("classify takes a list of texts, and a model that was trained on text.")
        return self.predict(parse_texts([("", text) for text in texts], Path("The list"), self.tokeniser))

    def shares(self, data: Labelled) -> np.ndarray:
        """Return each class's share of a row's scores, in the order of `labels`. As in MALLET: score * (1 / total)."""
        require_memory(4 * 8 * len(data.names) * len(self.labels), "Classify fewer rows at a time.")
        columns = np.searchsorted(self.classifier.classes_, self.classifier.class_order_)
        scores = self.classifier.class_scores(self._matrix(data))[:, columns]
        return np.ascontiguousarray(scores * (1 / scores.cumsum(axis=1)[:, -1:]))

    def weight_sums(self) -> dict[str, float]:
        """Return each label's sum of weights, over the bias and the features seen in training."""
        return dict(zip(self.labels, map(math.fsum, self._seen_weights().T), strict=True))

    def save(self, path: str | Path) -> None:
        weights = self._seen_weights()
        require_memory(JSON_MEMORY * weights.size, "To save the model, drop rare features or merge classes.")
        content = {
            "format": FORMAT,
            "version": VERSION,
            "parameters": self.classifier.get_params(),
            "tokeniser": None if self.tokeniser is None else asdict(self.tokeniser),
            "split_signed": self.split_signed,
            "labels": self.labels,
            "features": [self.features[column] for column in np.flatnonzero(self.classifier.seen_)],
            "weights": weights[:-1],
            "bias": weights[-1],
        }
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
        write_atomically(as_path(path), orjson.dumps(content, option=options))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        content = _open(as_path(path))
        try:
            labels, features = _names(content, "labels"), _names(content, "features")
            weights = np.array([*content["weights"], content["bias"]], dtype=np.float64)
            if not labels or weights.shape != (len(features) + 1, len(labels)):
                raise ValueError("the weights do not fit the features and labels")
            if not (weights.min() >= SMALLEST_WEIGHT and weights.max() <= LARGEST_WEIGHT):
                raise ValueError("a weight is out of range")
            parameters = {name: content["parameters"][name] for name in PARAMETERS}
            classifier = BalancedWinnow.from_weights(np.array(labels, dtype=object), weights, **parameters)
            tokeniser = None if content["tokeniser"] is None else Tokeniser(**content["tokeniser"])
            if not isinstance(content["split_signed"], bool):
                raise ValueError("split_signed is neither true nor false")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error.args[0]).rstrip(".")
            raise InputError(f"{path} is a damaged model: {cause}. Train it again.") from None
        return cls(classifier, features, tokeniser, content["split_signed"])

    def _matrix(self, data: Labelled) -> Any:
        return data.matrix if data.features is self.features else data.matrix_over(self.features)

    def _seen_weights(self) -> np.ndarray:
        return self.classifier.weights_[np.append(self.classifier.seen_, True)]


def _open(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path, LARGEST_FILE)
        require_room(path, len(text) + JSON_MEMORY * text.count(","))
        content = orjson.loads(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (UnicodeDecodeError, orjson.JSONDecodeError) as error:
        if "memory" in str(error):  # So orjson says that its buffer did not fit.
            raise MemoryError(f"while reading {path}") from None
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is damaged, or is no model written by 'arena winnow train --model'.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has model format version {version}, newer than the {VERSION} read here. Upgrade Arena."
        )
    if version == 1:
        return content | {"split_signed": False}
    if version != VERSION:
        raise InputError(f"{path} is a damaged model: its format version is {version!r}. Train it again.")
    return content


def _names(content: dict[str, Any], key: str) -> list[str]:
    names = content[key]
    if not (isinstance(names, list) and len({name for name in names if isinstance(name, str)}) == len(names)):
        raise ValueError(f"the {key} are not distinct strings")
    return names
