import json
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from arena.forecasting import oracles
from arena.forecasting.oracles import best_convex, best_expert, best_switching

NAN = np.nan
LOSSES = ("square", "absolute", "percentage", "pinball")
Q = 0.8
LOSS = {
    "square": lambda p, y: (p - y) ** 2,
    "absolute": lambda p, y: abs(p - y),
    "percentage": lambda p, y: abs(p - y) / abs(y),
    "pinball": lambda p, y: np.where(y > p, Q * (y - p), (1 - Q) * (p - y)),
}
POWER_OF_UNIT = {"square": 2, "absolute": 1, "percentage": 0, "pinball": 1}


def noisy(rows, experts):
    random = np.random.default_rng(rows)
    outcomes = random.normal(100, 10, rows)
    return outcomes[:, None] + random.normal(random.normal(0, 2, experts), 5, (rows, experts)), outcomes


@pytest.mark.parametrize("name", ["electric_load", "regional_load"])
def test_reference_values(shared, name):
    data = np.loadtxt(shared / "forecasts" / f"{name}.csv", delimiter=",", skiprows=1)
    runs = json.loads((shared / "forecasts" / f"{name}.reference.json").read_text())["opera_r"]["oracles"]
    assert len(runs) == 6
    for run in runs:
        losses = LOSS[run["loss"]](data[:, 1:], data[:, :1])
        if run["oracle"] == "expert":
            assert best_expert(losses).mean_loss == approx(run["mean_loss"], rel=1e-12)
        elif run["oracle"] == "convex":
            found = best_convex(data[:, 1:], data[:, 0], run["loss"])
            assert found.mean_loss == approx(run["check"]["exact_mean_loss"], rel=1e-10)
        else:
            expected = run["mean_loss_by_max_switches"]
            assert best_switching(losses, len(expected) - 1).mean_losses == approx(expected, rel=1e-12)


def candidate_mixes(errors, loss):
    """Every stationary point of a face of the simplex, or every corner of the piecewise linear loss."""
    experts = errors.shape[1]
    for size in range(1, experts + 1):
        for face in map(list, combinations(range(experts), size)):
            part = errors[:, face]
            gram = part.T @ part
            planes = [gram[1:] - gram[0]] if loss == "square" else combinations(part, size - 1)
            for plane in planes:
                system = np.vstack([np.ones(size), *plane])
                weights = np.zeros(experts)
                weights[face] = np.linalg.lstsq(system, np.eye(size)[0])[0].clip(0)
                yield weights / weights.sum()


@pytest.mark.parametrize("loss", LOSSES)
@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(2, 4)), elements=st.integers(1, 9), fill=st.nothing()))
def test_convex_against_enumeration(loss, data):
    advice, outcomes = data[:, 1:], data[:, 0]
    found = best_convex(advice, outcomes, loss, Q)
    mixed = (advice @ weights for weights in candidate_mixes(advice - outcomes[:, None], loss))
    assert found.mean_loss == approx(min(LOSS[loss](p, outcomes).mean() for p in mixed), abs=1e-10)
    assert found.mean_loss == approx(LOSS[loss](advice @ found.weights, outcomes).mean(), abs=1e-10)
    assert found.weights.min() >= 0 and found.weights.sum() == approx(1)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", [(200, 6), (12, 15)])
def test_convex_ignores_units_and_redundant_experts(loss, shape):
    advice, outcomes = noisy(*shape)
    least = best_convex(advice, outcomes, loss, Q).mean_loss
    for unit in (1e-9, 1e9):
        scaled = best_convex(advice * unit, outcomes * unit, loss, Q).mean_loss
        assert scaled / unit ** POWER_OF_UNIT[loss] == approx(least, rel=1e-9)
    crowded = np.column_stack([advice, advice, advice.mean(axis=1)])
    assert best_convex(crowded, outcomes, loss, Q).mean_loss == approx(least, rel=1e-9)
    wild = np.column_stack([advice, advice[:, 0] * 1e12])
    assert best_convex(wild, outcomes, loss, Q).mean_loss <= least * (1 + 1e-9)


@pytest.mark.parametrize("grain", [1e-9, 10])
def test_solving_on_few_rows_equals_solving_on_all(monkeypatch, grain):
    advice, outcomes = (np.round(values / grain) for values in noisy(5000, 4))
    found = best_convex(advice, outcomes, "pinball", Q).mean_loss
    monkeypatch.setattr(oracles, "_ROWS_SOLVED_WHOLE", 5000)
    assert found == approx(best_convex(advice, outcomes, "pinball", Q).mean_loss, rel=1e-11)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 6), st.integers(1, 3)),
        elements=st.sampled_from([0, 1, 2, 7, NAN]),
        fill=st.nothing(),
    ),
    st.integers(0, 7),
)
def test_switching_against_every_path(losses, switches):
    found = best_switching(losses, switches)
    rows = np.flatnonzero(~np.isnan(losses).all(axis=1))
    awake = (np.flatnonzero(~np.isnan(losses[row])) for row in rows)
    paths = [(sum(a != b for a, b in pairwise(p)), losses[rows, p].mean()) for p in product(*awake) if p]
    expected = [min((mean for n, mean in paths if n <= m), default=None) for m in range(switches + 1)]
    assert found.mean_losses == approx(expected)
    assert best_expert(losses).mean_loss == approx(expected[0])
    assert (found.rows, found.reason is None) == (len(rows), expected[-1] is not None)
    if found.reason is None:
        assert losses[rows, found.path[rows]].mean() == approx(found.mean_loss)
        assert np.flatnonzero(found.path >= 0).tolist() == rows.tolist()
        assert found.switch_rows == tuple(b for a, b in pairwise(rows) if found.path[a] != found.path[b])
        assert len(found.switch_rows) == expected.index(expected[-1])


def test_nobody_wins_by_sleeping_through_hard_rows():
    advice, outcomes = np.array([[1, 0], [10, NAN], [NAN, NAN], [5, 5]]), np.array([0, 0, 0, NAN])
    losses = (advice - outcomes[:, None]) ** 2
    for found in (best_expert(losses), best_convex(advice, outcomes)):
        assert (found.mean_loss, found.rows, found.left_out) == (50.5, 2, (1,))
    assert best_switching(losses, 1).mean_losses == (50.5, 50)


@pytest.mark.parametrize(
    ("advice", "outcomes", "loss", "reason"),
    [
        ([[1, NAN], [NAN, 1]], [1, 1], "square", "every scored row"),
        ([[1, 2]], [NAN], "square", "No row"),
    ],
)
def test_a_missing_oracle_has_a_reason(advice, outcomes, loss, reason):
    found = best_convex(advice, outcomes, loss)
    assert found.mean_loss is None and found.weights is None and reason in found.reason
