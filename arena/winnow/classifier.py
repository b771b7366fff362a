"""Balanced Winnow with MALLET's results and scikit-learn's conventions."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from arena.errors import InputError, unknown
from arena.kernels.winnow import sparse_pass, sparse_scores
from arena.winnow.checks import (
    as_labels,
    as_matrix,
    as_row_weights,
    check_parameters,
    check_size,
    column_names,
    sklearn_exception,
)
from arena.winnow.reading.named_columns import features_of, rearranged

PARAMETERS = ("epsilon", "delta", "max_iterations", "cooling_rate")
SCORES_AT_ONCE = 1 << 22  # Rows times classes, so that `predict` holds only 32 MiB of scores.


class BalancedWinnow:
    """MALLET's `BalancedWinnowTrainer`: passes of `arena.kernels.winnow` over the rows, in order.

    After each pass, epsilon is multiplied by 1 - cooling_rate. Features must not be negative.

    >>> winnow = BalancedWinnow().fit([[1, 0], [0, 2]], ["sun", "rain"])
    >>> winnow.predict([[3, 1], [0, 1]]).tolist(), winnow.classes_.tolist()
    (['sun', 'rain'], ['rain', 'sun'])
    >>> winnow.coef_.tolist()
    [[0.5, 1.5], [1.5, 0.5]]
    """

    classes_: np.ndarray
    """The labels, sorted."""
    class_order_: np.ndarray
    """The labels in the order that breaks ties."""
    weights_: np.ndarray
    """The kernel's (features + 1, classes), with the bias last and the classes as in `class_order_`."""
    seen_: np.ndarray
    """Which features have been present in training. The others have no part in a score."""
    features_: list[str] | None
    """The columns' names, if the rows came from `read_svmlight`. Other rows from it are matched to these."""
    feature_names_in_: np.ndarray
    n_features_in_: int
    n_iter_: int

    def __init__(
        self, epsilon: float = 0.5, delta: float = 0.1, max_iterations: int = 30, cooling_rate: float = 0.5
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.max_iterations = max_iterations
        self.cooling_rate = cooling_rate

    def fit(self, X: Any, y: Any) -> Self:
        """Learn afresh. Stops once no further pass could change a weight."""
        check_parameters(**self.get_params())
        matrix = as_matrix(X)
        labels = as_labels(y, matrix.shape[0])
        order = _by_first_appearance(labels)
        numbers = _number(labels, order)
        self._start(order, matrix.shape[1], X)
        self._learn(matrix, numbers, self.max_iterations)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Make one pass without cooling. The first call declares `classes`, in the order that breaks ties."""
        check_parameters(**self.get_params())
        fitted = self.__sklearn_is_fitted__()
        if classes is None and not fitted:
            raise InputError("The first call of partial_fit needs classes=, with every label that may occur.")
        order = self.class_order_ if classes is None else _by_first_appearance(as_labels(classes, name="classes"))
        if fitted and set(order) != set(self.classes_):
            raise InputError(f"classes={order.tolist()} differs from the earlier {self.classes_.tolist()}.")
        matrix = self._as_known_matrix(X) if fitted else as_matrix(X)
        if fitted and features_of(X) and matrix.nnz < X.count_nonzero():
            raise InputError(
                "X has features that the first call of partial_fit lacked. "
                "Give read_svmlight the same features= for every file, with all that may occur."
            )
        numbers = _number(as_labels(y, matrix.shape[0]), self.class_order_ if fitted else order)
        if not fitted:
            self._start(order, matrix.shape[1], X)
        self._learn(matrix, numbers, passes=1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        matrix = self._as_known_matrix(X)
        step = SCORES_AT_ONCE // self.classes_.size
        parts = (matrix[start : start + step] for start in range(0, matrix.shape[0], step))
        return self.class_order_[np.concatenate([self._scores(part).argmax(axis=1) for part in parts])]

    def class_scores(self, X: Any) -> np.ndarray:
        """Return the raw scores, (rows, classes), with the classes as in `classes_`. They are no probabilities."""
        return self._scores(self._as_known_matrix(X))[:, np.argsort(self.class_order_)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Return `class_scores`; with two classes, the second's score less the first's."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A row whose label was not trained on counts as wrong."""
        predicted = self.predict(X)
        correct = predicted.astype(object) == as_labels(y, predicted.size).astype(object)
        return float(np.average(correct, weights=as_row_weights(sample_weight, predicted.size)))

    @property
    def coef_(self) -> np.ndarray:
        """The weights, (classes, features), as in `classes_`; 0 for a feature never present in training."""
        return (self.weights_[:-1, np.argsort(self.class_order_)] * self.seen_[:, None]).T

    @property
    def intercept_(self) -> np.ndarray:
        return self.weights_[-1, np.argsort(self.class_order_)]

    @classmethod
    def from_weights(cls, class_order: np.ndarray, weights: np.ndarray, **parameters: Any) -> Self:
        """Return a classifier that has seen every feature and arrived at these `weights_`."""
        check_parameters(**parameters)
        winnow = cls(**parameters)
        winnow._start(class_order, len(weights) - 1, None)
        winnow.weights_[:], winnow.seen_[:] = weights, True
        return winnow

    def _start(self, order: np.ndarray, features: int, X: Any) -> None:
        check_size(features, order.size)
        self.class_order_, self.classes_ = order, np.sort(order)
        self.weights_, self.seen_ = np.ones((features + 1, order.size)), np.zeros(features, dtype=bool)
        self.n_features_in_, self.n_iter_ = features, 0
        vars(self).pop("feature_names_in_", None)
        self.features_ = features_of(X)
        names = column_names(X)
        if names is not None:
            self.feature_names_in_ = names

    def _learn(self, matrix: csr_array, labels: np.ndarray, passes: int) -> None:
        self.seen_[matrix.indices] = True
        starts, columns = _kernel_indices(matrix)
        epsilon, delta = float(self.epsilon), float(self.delta)
        for _ in range(passes):
            updates = sparse_pass(self.weights_, starts, columns, matrix.data, labels, epsilon, delta)
            self.n_iter_ += 1
            epsilon *= 1 - float(self.cooling_rate)
            if updates == 0 or 1 - epsilon == 1:
                break

    def _scores(self, matrix: csr_array) -> np.ndarray:
        return sparse_scores(self.weights_, *_kernel_indices(matrix), matrix.data * self.seen_[matrix.indices])

    def _as_known_matrix(self, X: Any) -> csr_array:
        if not self.__sklearn_is_fitted__():
            raise sklearn_exception("NotFittedError", InputError)("Call fit or partial_fit first.")
        given, wanted = features_of(X), getattr(self, "features_", None)
        if given is not None and wanted is not None and given != wanted:
            X = rearranged(X, given, wanted)
        matrix, names = as_matrix(X), column_names(X)
        if matrix.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {matrix.shape[1]} features, but BalancedWinnow is expecting "
                f"{self.n_features_in_} features as input."
            )
        if names is not None:
            for name, trained in zip(names, getattr(self, "feature_names_in_", names), strict=True):
                if name != trained:
                    raise InputError(f"X has the column '{name}' where training had '{trained}'.")
        return matrix

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters:
            if name not in PARAMETERS:
                raise unknown("parameter", name, PARAMETERS)
        vars(self).update(parameters)
        return self

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Set whether scikit-learn's metadata routing passes `sample_weight` to `score`, or under which name."""
        self._metadata_request = _score_request(sample_weight)  # `sklearn.clone` copies this attribute.
        return self

    def get_metadata_routing(self) -> Any:
        return self._metadata_request if hasattr(self, "_metadata_request") else _score_request(None)

    def __repr__(self) -> str:
        return f"BalancedWinnow({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            # An update ignores the size of a value, so dense measurements are learned poorly.
            classifier_tags=ClassifierTags(poor_score=True),
            input_tags=InputTags(sparse=True, positive_only=True),
        )


def _score_request(sample_weight: bool | str | None) -> Any:
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner="BalancedWinnow")
    request.score.add_request(param="sample_weight", alias=sample_weight)
    return request


def _by_first_appearance(labels: np.ndarray) -> np.ndarray:
    return labels[np.sort(np.unique(labels, return_index=True)[1])]


def _number(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    number_of = {label: number for number, label in enumerate(order.tolist())}
    try:
        return np.array([number_of[label] for label in labels.tolist()], dtype=np.int64)
    except KeyError as error:
        raise InputError(f"The label {error} is not among the classes {order.tolist()}.") from None


def _kernel_indices(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the row starts and columns in the one pair of types compiled. Unsigned ones need no test for a sign."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False).view(np.uint32)
