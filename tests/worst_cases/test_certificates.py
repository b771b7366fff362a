"""Upper ends for real losses: the intervals, the bonus, and the brackets that they give."""

import attrs
import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings, strategies as st
from playing import claiming, narrowed, target
from scipy.optimize import minimize

import arena
from arena.masters.hedge import Hedge
from arena.worst_cases import certificate
from arena.worst_cases.intervals import UNMOVED, Intervals
from arena.worst_cases.solvers import sums
from arena.worst_cases.spaces.totals import weights_at


class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round))


class Dented(arena.TotalsMaster):
    """Hedge with a dent between the whole gaps, which 0/1 losses never meet."""

    def weights(self, totals, turn):
        gaps = totals - totals[:, ::-1]
        return arena.softmax(-2 * np.sqrt(np.log(2) / turn.round) * totals + 2 * gaps * np.exp(-40 * gaps**2))


def by_hand(totals):
    odds = np.exp(totals.min(axis=1, keepdims=True) - totals)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


SHIFT_FREE = [
    by_hand,
    lambda s: arena.softmax(-s * [1, 1, 1]),
    lambda s: arena.normalise(0.5**s),
    lambda s: np.tanh(s - s.mean(axis=1)[:, None]) ** 3,
    lambda s: abs(s - np.roll(s, 1, axis=1)).clip(0.2, 1.5),
    lambda s: np.stack([scipy.special.expit(s[:, 0] - s[:, i]) for i in range(3)], axis=1),
    lambda s: s - np.log(np.exp(s).sum(axis=-1, keepdims=True)),
]
OTHERS = [
    lambda s: arena.softmax(-s * [1, 1, 2]),
    lambda s: arena.normalise(1 / (1 + s) ** 2),
    lambda s: np.maximum(s, 1) * np.sqrt(1 + s.max(axis=1, keepdims=True)),
    lambda s: np.logaddexp(s, 1) + np.log1p(s) - np.expm1(-s) + np.cosh(s) / np.exp2(s),
    lambda s: np.square(s @ np.arange(-4.0, 5).reshape(3, 3)) - np.sinh(s),
    lambda s: np.exp(-s) + 1,
]


@pytest.mark.parametrize("function", SHIFT_FREE + OTHERS)
def test_intervals_enclose_the_values_and_the_slopes(function):
    rng = np.random.default_rng(0)
    low, sides = rng.integers(6, size=(300, 3)) / 2, rng.choice([1, 0.5, 0.01], (300, 1))
    enclosed = function(Intervals.of_cells(low, low + sides, [0, 1, 2])[None])[0]
    points = low + sides * rng.uniform(0, 0.99, low.shape)
    for column, interval in enumerate(enclosed):
        values = function(points)[:, column]
        assert ((interval.values.low - 1e-9 <= values) & (values <= interval.values.high + 1e-9)).all()
        slopes = np.array([(function(points + 1e-5 * step)[:, column] - values) / 1e-5 for step in np.eye(3)])
        assert ((interval.slopes.low - 1e-6 <= slopes) & (slopes <= interval.slopes.high + 1e-6)).all()
    assert all(interval.response == UNMOVED for interval in enclosed) == (function in SHIFT_FREE)


PAGE = [
    ("hedge", 2, 100, 7.2850018677, 7.28521),
    pytest.param("hedge", 2, 1000, 25.0088986743, 25.0882, marks=pytest.mark.slow),
    ("fpl", 2, 100, 9.1679563587, 9.168005),
    ("hedge:eta=1", 2, 100, 12.6885213192, 12.7116),
    ("hedge", 3, 20, 3.7600767112, 3.8609),
    (Mine(), 3, 40, 7.0161513769, 7.1284),
    (Dented(), 2, 100, 10.0171269367, 10.0762),
]


@pytest.mark.parametrize(("master", "experts", "rounds", "lower", "upper"), PAGE)
def test_reference_brackets(master, experts, rounds, lower, upper):
    found = arena.solve(master, experts, rounds)
    assert found.lower <= upper and lower <= found.upper and not found.exact
    assert found.upper <= (1.01 if experts == 2 else 1.03) * found.lower
    assert (np.array(found.curve["lower"]) <= found.curve["upper"]).all() and len(found.curve["rounds"]) == rounds


def test_a_dent_between_the_grid_gets_no_false_certificate():
    assert arena.solve(Dented(), 2, 100, levels=1).lower == pytest.approx(7.2842199397)
    coarse = narrowed(attrs.evolve(target(Dented(), arena.Game(2, 100)), effort=1e-6), sums)
    assert coarse.grid == 1 and coarse.upper > 10.0171269367
    claim = arena.Bound("as Hedge", lambda s: 7.5, anytime=False)
    assert arena.worst_case(Dented(), bounds=claim).bounds[0]["verdict"] == "refuted"


@attrs.frozen
class Wavy(arena.TotalsMaster):
    """Weights that may rise with an expert's own total, favour one expert, and depend on more than the gaps."""

    eta: float
    wave: float
    bias: float
    fatigue: float

    def weights(self, totals, turn):
        gaps = totals - totals.mean(axis=1, keepdims=True)
        logits = -self.eta * gaps + self.wave * np.tanh(6 * gaps) + self.bias * np.arange(turn.game.experts)
        return arena.softmax(
            logits / (1 + self.fatigue * totals.min(axis=1, keepdims=True)) if self.fatigue else logits
        )


def worst_real_regret(master, experts, rounds):
    """By random sequences, and then a climb from the best of them."""

    def regrets(sequences):
        before = sequences.cumsum(axis=1) - sequences
        turns = (arena.Turn(arena.Game(experts, rounds), t + 1, None) for t in range(rounds))
        paid = sum((master.weights(before[:, t], turn) * sequences[:, t]).sum(axis=1) for t, turn in enumerate(turns))
        return paid - sequences.sum(axis=1).min(axis=1)

    sequences = np.random.default_rng(0).uniform(-0.7, 1.7, (5000, rounds, experts)).clip(0, 1)
    start = sequences[regrets(sequences).argmax()].ravel()
    return -minimize(lambda x: -regrets(x.reshape(1, rounds, experts))[0], start, bounds=[(0, 1)] * start.size).fun


@settings(max_examples=40)
@given(
    master=st.builds(Wavy, st.floats(-1, 4), st.floats(-1, 1), st.sampled_from([0, 0.7]), st.sampled_from([0, 1])),
    size=st.sampled_from([(2, 2), (2, 5), (3, 3)]),
    effort=st.sampled_from([1e-7, 1e-4, 1e-2]),
)
def test_no_real_sequence_passes_an_upper_end(master, size, effort):
    bracket = narrowed(attrs.evolve(target(master, arena.Game(*size)), effort=effort), sums)
    assert max(bracket.lower.tightness, worst_real_regret(master, *size)) <= bracket.upper + 1e-9


def test_that_test_would_notice_a_missing_bonus(monkeypatch):
    master, honest = Wavy(9, 0, 0, 0), certificate.bonuses
    monkeypatch.setattr(certificate, "bonuses", lambda *arguments: 0 * honest(*arguments))
    bracket = narrowed(attrs.evolve(target(master, arena.Game(2, 5)), effort=1e-7), sums)
    assert worst_real_regret(master, 2, 5) > bracket.upper + 0.01


def swallowing(totals):
    try:
        return arena.softmax(-np.floor(totals))
    except Exception:
        return np.full(2, 0.5)


@pytest.mark.parametrize(
    ("weights", "reason"),
    [
        (lambda s: arena.normalise(1.0 * (s == s.min(axis=1, keepdims=True))), "a comparison"),
        (lambda s: np.eye(2)[s.argmin(axis=1)], "a comparison"),
        (swallowing, "floor(), which has no rule"),
        (lambda s: arena.softmax(-np.asarray(s, float)), "plain numbers"),
        (lambda s: arena.softmax(-np.sqrt(s)), "no finite enclosure"),
        (lambda s: arena.softmax(-s * (1 if s.dtype == object else 5)), "otherwise on intervals"),
    ],
)
def test_weights_that_intervals_cannot_follow_get_no_upper_end(weights, reason, short_search):
    found = arena.solve(claiming(weights=lambda _, totals, turn: weights(totals)), 2, 6)
    assert (found.upper, found.exact, reason in found.why_no_upper) == (None, False, True)


def test_any_master_may_give_its_weights_in_plain_numpy_and_a_false_form_is_caught(short_search):
    def compiled(factor):
        return claiming(
            weights=lambda _, totals, turn: scipy.special.softmax(-np.asarray(totals, float), axis=1),
            weights_from_totals=lambda _, totals, turn: arena.softmax(-factor * totals),
        )

    @attrs.frozen
    class Bolder(Hedge):
        def weights(self, state, turn):
            return arena.softmax(-9 * state.totals)

    assert arena.solve(compiled(1), 2, 9).upper == pytest.approx(arena.solve("hedge:eta=1", 2, 9).upper, rel=0.01)
    assert arena.solve(compiled(0.9), 2, 9).upper is arena.solve(Bolder(), 2, 9).upper is None


def test_a_master_for_one_replica_is_certified_too(short_search):
    alone, batched = (arena.solve(type("Alone", (Mine,), {"batch": batch})(), 2, 8) for batch in (False, True))
    assert alone.lower <= batched.upper and batched.lower <= alone.upper < 1.1 * alone.lower


def test_weights_without_a_slope_are_solved_exactly():
    found = arena.solve(claiming(weights=lambda _, totals, turn: [0.25, 0.75]), 2, 8)
    assert (found.lower, found.upper, found.exact) == (6, pytest.approx(6), True)


THEOREMS = ["fpl", "fpl:rate=static", "fpl:tuning=general,complexities=log", "fpl:rate=best-loss"]
THEOREMS += ["hedge", "hedge:rate=static", "hedge:rate=small-loss", "hedge:rate=best-loss"]


@pytest.mark.parametrize("spec", THEOREMS)
def test_the_theorems_of_the_papers_are_verified_for_real_losses(spec, short_search):
    theorem = arena.worst_case(spec, 2, 20).bounds[0]
    assert (theorem["verdict"], theorem["holds"]) == ("verified", [{"levels": None, "rounds": 20}])
    assert theorem["tightness"] <= theorem["upper"] <= 1


def test_a_formula_is_verified_only_if_it_holds_between_the_points_of_the_grid(short_search):
    def dipping(tally):
        return 9 - 8.9 * np.exp(-1e6 * (tally.best - 0.3) ** 2)

    assert arena.worst_case(Mine(), 2, 4, bounds=arena.Bound("dip", dipping)).bounds[0]["verdict"] != "verified"
    stepped = arena.Bound("step", lambda s: np.where(s.best > 1, 9, 8))
    found = arena.worst_case(Mine(), 2, 4, bounds=stepped).bounds[0]
    assert (found["verdict"], "its formula" in found["why_no_upper"]) == ("survived", True)


def test_a_claim_says_how_far_it_is_proved():
    claim = arena.Bound("my claim", lambda s: 1.1 * np.sqrt(s.round))
    (found,) = arena.worst_case(Mine(), 3, 40, bounds=claim).bounds
    real, grid = found["holds"]
    assert (found["round"], real["levels"], real["rounds"] >= 26, grid["rounds"]) == (35, None, True, 34)


@pytest.mark.parametrize("spec", ["fpl", "fpl:rate=best-loss,tuning=general,complexities=log", "hedge:rate=best-loss"])
@pytest.mark.parametrize("experts", [1, 2, 5])
def test_the_built_ins_plain_weights_are_their_weights(spec, experts):
    match, totals = target(spec, arena.Game(experts, 9)).match, np.random.default_rng(0).uniform(0, 80, (50, experts))
    plain = match.master.weights_from_totals(totals, arena.Turn(match.game, 7, None))
    assert plain == pytest.approx(weights_at(match, 7, totals), rel=1e-9)


def test_a_certain_event_has_an_exact_probability():
    found = arena.solve("hedge", 2, 6, exceed=0)
    assert (found.lower, found.upper, found.exact) == (1, 1, True)


@pytest.mark.slow
def test_steep_weights_are_searched_and_get_no_upper_end_above_the_rounds():
    found = arena.solve("hedge:eta=10", 3, 60)
    assert 0.55 * 60 < found.lower < found.upper <= 60
    assert all(upper <= round for round, upper in zip(found.curve["rounds"], found.curve["upper"], strict=True))
