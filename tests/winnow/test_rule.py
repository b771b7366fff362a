"""The update against a scalar version, and the right behaviour where MALLET has a defect."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array

from arena.errors import InputError
from arena.kernels.winnow import block_scores, block_update
from arena.winnow import BalancedWinnow


def naive(X, y, epsilon=0.5, delta=0.1, max_iterations=30, cooling_rate=0.5, number=float):
    """Weights by label, the bias last. With Decimal, no weight underflows."""
    weights = {label: [number(1)] * (len(X[0]) + 1) for label in y}
    e = number(epsilon)
    for _ in range(max_iterations):
        for row, label in zip(X, y, strict=True):
            present = [(f, number(value)) for f, value in enumerate([*row, 1]) if value]
            scores = dict.fromkeys(weights, number(0))
            for c in weights:
                for f, value in present:
                    scores[c] += value * weights[c][f]
            ranking = sorted(weights, key=lambda c: -scores[c])
            p = ranking[0]
            if p != label or (len(ranking) > 1 and scores[p] / scores[ranking[1]] - 1 < delta):
                for f, _ in present:
                    weights[p if p != label else ranking[1]][f] *= 1 - e
                    weights[label][f] *= 1 + e
        e *= 1 - number(cooling_rate)
    return weights


@st.composite
def problems(draw):
    width = draw(st.integers(1, 11))
    row = st.lists(st.sampled_from([0, 0, 1, 1, 3, 0.1, 7e5]), min_size=width, max_size=width)
    rows = draw(st.lists(st.tuples(row, st.sampled_from("dbca")), min_size=1, max_size=20))
    return [row for row, _ in rows], [label for _, label in rows]


@given(problems(), st.floats(0.01, 0.9), st.floats(0, 2), st.integers(0, 8), st.floats(0, 1))
def test_fit_equals_the_scalar_version(problem, epsilon, delta, passes, cooling_rate):
    winnow = BalancedWinnow(epsilon, delta, passes, cooling_rate).fit(*problem)
    expected = naive(*problem, epsilon, delta, passes, cooling_rate)
    assert dict(zip(winnow.class_order_, winnow.weights_.T.tolist(), strict=True)) == expected


@given(problems())
def test_row_by_row_equals_one_pass(problem):
    X, y = problem
    online = BalancedWinnow()
    for row, label in zip(X, y, strict=True):
        online.partial_fit([row], [label], classes=list(dict.fromkeys(y)))
    batch = BalancedWinnow(max_iterations=1).fit(X, y)
    assert np.array_equal(online.weights_, batch.weights_)
    assert np.array_equal(online.class_scores(X), batch.class_scores(X))


def test_each_replica_of_a_block_equals_fit_through_rescalings():
    random = np.random.default_rng(0)
    X = (random.random((12_000, 3, 6)) < np.linspace(0, 0.9, 6)) * random.random((12_000, 3, 6))
    y = random.integers(3, size=(12_000, 3))
    y[:3] = np.arange(3)[:, None]
    weights = np.ones((3, 7, 3))
    for rows, labels in zip(X, y, strict=True):
        block_update(weights, rows, labels, 0.9, 0.1)
    for replica in range(3):
        winnow = BalancedWinnow(0.9, max_iterations=1).fit(X[:, replica], y[:, replica])
        assert np.array_equal(weights[replica], winnow.weights_)
        assert np.array_equal(block_scores(weights, X[0])[replica], winnow.class_scores(X[0])[replica])
    assert weights.min() > 1e-300


def test_thirty_passes_by_default():
    assert BalancedWinnow().fit([[1], [1]], [0, 1]).n_iter_ == 30


def test_stops_early_with_the_same_model():
    X, y = [[1, 0], [0, 1]], ["a", "b"]
    winnow = BalancedWinnow(max_iterations=10**9).fit(X, y)
    assert winnow.n_iter_ == 2
    assert winnow.weights_.T.tolist() == list(naive(X, y).values())


def test_stops_once_epsilon_has_cooled_to_nothing():
    X, y = [[1], [1]], ["a", "b"]
    winnow = BalancedWinnow(max_iterations=10**9).fit(X, y)
    assert winnow.n_iter_ < 60
    assert winnow.weights_.T.tolist() == list(naive(X, y, max_iterations=200).values())


def test_a_near_miss_demotes_the_runner_up_and_the_bias_is_learned():
    winnow = BalancedWinnow().partial_fit([[1]], ["a"], classes=["a", "b", "c"])
    assert winnow.coef_.ravel().tolist() == winnow.intercept_.tolist() == [1.5, 0.5, 1.0]


def test_a_single_class_is_never_its_own_rival():
    winnow = BalancedWinnow().fit([[1], [2]], ["a", "a"])
    assert winnow.weights_.tolist() == [[1.0], [1.0]]
    assert winnow.predict([[5]]).tolist() == ["a"]


@pytest.mark.parametrize(
    ("value", "repair"),
    [(-3, "positive and a negative part"), (np.nan, "Impute"), (np.inf, "Impute"), (1e308, "Scale")],
)
@pytest.mark.parametrize("container", [np.array, csr_array])
def test_bad_values_are_refused_with_row_feature_and_repair(value, repair, container):
    X = container([[1, 0, 0], [0, 0, 0], [0, value, 1]])
    fitted = BalancedWinnow().fit(np.eye(3), [0, 1, 2])
    for use in (lambda: BalancedWinnow().fit(X, [0, 1, 1]), lambda: fitted.predict(X)):
        with pytest.raises(InputError, match=f"row 2, feature 1 .*{repair}"):
            use()


def test_a_stored_zero_is_absent_and_the_callers_matrix_is_untouched():
    untidy = csr_array(([0.0, 0.5, 0.5, 1.0], [1, 0, 0, 2], [0, 3, 4]), shape=(2, 3))
    sparse, dense = (BalancedWinnow().fit(X, ["a", "b"]) for X in (untidy, [[1, 0, 0], [0, 0, 1]]))
    assert np.array_equal(sparse.coef_, dense.coef_)
    assert untidy.indices.tolist() == [1, 0, 0, 2]


def test_new_features_are_ignored_and_new_labels_are_wrong():
    winnow = BalancedWinnow().fit([[1, 0, 0], [0, 1, 0]], ["a", "b"])
    assert np.array_equal(winnow.class_scores([[0, 1, 1e30]]), winnow.class_scores([[0, 1, 0]]))
    assert winnow.score([[1, 0, 0], [1, 0, 0]], ["a", "new"]) == 0.5


def test_no_underflow_without_cooling():
    X, y = [[1], [1]], ["a", "b"]
    winnow = BalancedWinnow(max_iterations=3000, cooling_rate=0).fit(X, y)
    exact = naive(X, y, max_iterations=3000, cooling_rate=0, number=Decimal)
    assert exact["a"][0] < Decimal("1e-330")
    assert winnow.coef_[0, 0] / winnow.coef_[1, 0] == pytest.approx(float(exact["a"][0] / exact["b"][0]))


def test_weights_that_drift_beyond_the_range_of_floats_keep_their_exact_ratios():
    """Features 0 and 1 are clean and rare, 2 and 3 noisy, 4 never there; the bias sinks fastest."""
    random = np.random.default_rng(1)
    columns = np.array([0, 1, *random.integers(2, 4, 8000), 0, 1])
    y = np.array([0, 1, *random.integers(2, size=8000), 0, 1])
    X = np.eye(5)[columns]
    exact = naive(X.tolist(), y.tolist(), 0.9, max_iterations=1, number=Decimal)
    assert exact[0][2] / exact[0][0] < Decimal("1e-700")
    weights = BalancedWinnow(0.9, max_iterations=1).fit(X, y).weights_
    for f in range(6):
        assert weights[f, 0] / weights[f, 1] == pytest.approx(float(exact[0][f] / exact[1][f]))


def test_a_concept_is_still_learned_after_long_noise_on_features_of_every_frequency():
    random = np.random.default_rng(2)
    noise = random.random((60_000, 40)) < np.geomspace(1e-4, 0.9, 40)
    winnow = BalancedWinnow(0.9).partial_fit(noise, random.integers(2, size=60_000), classes=[0, 1])
    clean, y = np.eye(40)[[-1, -2] * 2000], [0, 1] * 2000
    assert winnow.partial_fit(clean, y).score(clean, y) == 1
    assert 1e-300 < winnow.weights_.min() <= winnow.weights_.max() < 1e200


def test_growing_weights_and_the_largest_values_do_not_overflow():
    winnow = BalancedWinnow(delta=1e308)
    for rival in range(2):
        winnow.partial_fit(np.full((2000, 1), 1e100), [rival] * 2000, classes=range(9))
        assert np.isfinite(winnow.class_scores([[1e100]])).all()
        assert winnow.predict([[1e100]]).tolist() == [rival]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("epsilon", value) for value in (0, 1, 1.5, np.nan, "0.5")],
        *[("delta", value) for value in (-0.1, np.inf)],
        *[("max_iterations", value) for value in (-1, 2.5)],
        *[("cooling_rate", value) for value in (-0.1, 1.1)],
    ],
)
def test_parameters_are_checked(name, value):
    with pytest.raises(InputError, match=name):
        BalancedWinnow(**{name: value}).fit([[1]], [0])


def test_training_needs_data():
    with pytest.raises(InputError, match="0 sample"):
        BalancedWinnow().fit(np.empty((0, 3)), [])
