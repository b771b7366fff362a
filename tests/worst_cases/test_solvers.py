"""The lattice and the game tree, against reference values and against brute force."""

import functools
import itertools

import attrs
import numpy as np
import pytest
from hypothesis import Phase, given, settings, strategies as st
from playing import narrowed, target
from worst_cases.enumeration import brute_force

import arena
from arena.masters.hedge import Hedge
from arena.worst_cases.solvers import on_the_tree, sums, tails
from arena.worst_cases.spaces.lattice import SYMMETRIES, Lattice
from arena.worst_cases.spaces.totals import symmetries_of


class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round))


def aimed_at(master, experts, rounds, levels=1):
    return attrs.evolve(target(master, arena.Game(experts, rounds)), levels=levels)


def reaching(threshold):
    return arena.Bound("tail", lambda s: threshold - 1e-6, kind="tail", delta=0.5)


@pytest.mark.parametrize(
    ("spec", "experts", "rounds", "regret", "tightness"),
    [
        ("fpl", 2, 100, 9.138167836, 0.388062258),
        ("fpl", 2, 1000, 32.846008723, 0.441087631),
        ("hedge", 3, 12, 2.780528805, None),
    ],
)
def test_sure_reference_values(spec, experts, rounds, regret, tightness):
    attacked = aimed_at(spec, experts, rounds)
    worst, theorem = (narrowed(attacked, sums, bound).lower for bound in (None, next(iter(attacked.claims.values()))))
    assert (worst.tightness, theorem.breach) == (pytest.approx(regret, rel=1e-8), None)
    assert tightness is None or theorem.curve.max() == pytest.approx(tightness, rel=1e-8)


def test_the_first_failure_of_a_false_claim():
    solved = narrowed(aimed_at(Mine(), 3, 40), sums, arena.Bound("claim", lambda s: 1.1 * np.sqrt(s.round))).lower
    assert (solved.curve.max(), len(solved.breach.losses)) == (pytest.approx(1.008500853, rel=1e-8), 35)
    assert solved.curve[-1] * 1.1 == pytest.approx(1.109350938, rel=1e-8)


FPL_100 = {10: 0.498263263, 20: 0.0131804227, 30: 6.29975286e-6, 40: 2.45515553e-11, 60: 1.58291597e-31}


@pytest.mark.parametrize(
    ("spec", "experts", "rounds", "known"),
    [
        ("fpl", 2, 100, FPL_100),
        ("fpl", 2, 200, {20: 0.197154924, 40: 5.05063752e-5, 60: 2.3751683e-12}),
        ("hedge", 2, 7, {1: 0.853542339}),
        ("hedge", 3, 12, {5: 0.150474401}),
    ],
)
def test_tail_reference_values(spec, experts, rounds, known):
    attacked = aimed_at(spec, experts, rounds)
    for threshold, probability in known.items():
        odds = narrowed(attacked, tails, reaching(threshold)).lower
        assert odds.value == odds.tail[1][threshold] == pytest.approx(probability, rel=1e-8, abs=0)


@attrs.frozen
class Quirky(arena.TotalsMaster):
    """Each quirk takes away a symmetry."""

    eta: float
    bias: float
    fatigue: float

    def weights(self, totals, turn):
        logits = -self.eta * totals / (1 + self.fatigue * totals.min(axis=1, keepdims=True))
        return arena.softmax(logits + self.bias * np.arange(turn.game.experts))

    def symmetries(self, game):
        return ["shift", "permutation"]  # Often falsely.


MASTERS = st.builds(Quirky, st.floats(0.2, 3), st.sampled_from([0, 0.4]), st.sampled_from([0, 1]))
SIZES = st.sampled_from([(2, 4, 1), (3, 2, 1), (2, 2, 3), (1, 3, 1), (2, 3, 1)])
FORMULAS = st.sampled_from(
    [
        lambda t, s, n: np.sqrt(t),
        lambda t, s, n: np.sqrt(1 + s.min(axis=-1, keepdims=True)),
        lambda t, s, n: 1 + 0.3 * s,
        lambda t, s, n: np.sqrt(t) + np.array([0.5, 0, 0.2])[:n],
    ]
)


@pytest.mark.slow
@settings(max_examples=16, phases=[Phase.generate])
@given(master=MASTERS, size=SIZES, formula=FORMULAS, scale=st.sampled_from([0.43, 0.71, 1.13]))
def test_both_solvers_agree_with_brute_force(master, size, formula, scale):
    (experts, rounds, _), attacked = size, aimed_at(master, *size)
    shape = functools.partial(formula, n=experts)
    sure = arena.Bound("sure", lambda s: scale * shape(s.round, s.totals))

    def exceeds(t, totals, expected, actual):
        return (actual - totals > scale * shape(t, totals) + 1e-9).any()

    peaks = brute_force(master, *size, lambda t, s, expected, _: ((expected - s) / (scale * shape(t, s))).max())[1]
    first = 1 + int((peaks > 1).argmax()) if peaks.max() > 1 else None
    for solved in (narrowed(attacked, solver, sure).lower for solver in (sums, on_the_tree)):
        assert solved.curve == pytest.approx(peaks, abs=1e-12)
        assert (None if solved.breach is None else len(solved.breach.losses)) == first
        (verdict,) = arena.run(
            masters=master, adversaries=solved.attack.losses, bounds=sure, replicas=1
        ).verdicts.to_dicts()
        assert verdict["tightness"] == pytest.approx(peaks.max(), abs=1e-12)
    for anytime in (False, True):
        tail = attrs.evolve(sure, kind="tail", delta=0.5, anytime=anytime)
        chance = brute_force(master, *size, exceeds, stops=anytime)[0]
        for odds in (narrowed(attacked, solver, tail).lower for solver in (tails, on_the_tree)):
            assert odds.value == pytest.approx(chance, abs=1e-12)
            assert followed(odds.attack.rows, master, rounds, tail) == pytest.approx(chance, abs=1e-12)


def followed(rows, master, rounds, bound):
    """The probability that a policy makes a master of the totals exceed a bound."""
    experts, chance = rows.shape[1] // 2, 0.0
    game, rng = arena.Game(experts, rounds), arena.Rng(np.zeros(1, np.uint64), 0)
    for choices in itertools.product(range(experts), repeat=rounds):
        row, totals, actual, probability = rows[0], np.zeros((1, experts)), 0.0, 1.0
        exceeded = False
        for t, i in enumerate(choices, 1):
            probability *= master.weights(totals, arena.Turn(game, t, rng))[0, i]
            totals, actual, row = totals + row[1 : 1 + experts], actual + row[1 + i], rows[int(row[1 + experts + i])]
            allowed = bound.allowed(type("Tally", (), {"round": t, "totals": totals}))
            exceeded = (exceeded and bound.anytime) or (actual - totals > allowed + 1e-9).any()
        chance += probability * exceeded
    return chance


class Sulks(arena.WeightedMaster):
    """It learns from its own draws."""

    def init(self, game, rng):
        return np.zeros((rng.replicas, 2))

    def weights(self, state, turn):
        return arena.softmax(-self.unpacked(state))

    def update(self, state, feedback):
        return self.packed(0.5 * self.unpacked(state) + 2 * np.eye(2)[feedback.choice] * feedback.actual[:, None])

    def packed(self, grudges):
        return grudges

    unpacked = packed


class SulksSideways(Sulks):
    def init(self, game, rng):
        return np.zeros((2, rng.replicas))

    def packed(self, grudges):
        return grudges.T

    unpacked = packed


class Box:
    def __init__(self, content):
        self.content = content


class SulksInABox(Sulks):
    def init(self, game, rng):
        return Box(np.zeros((rng.replicas, 2)))

    def packed(self, grudges):
        return Box(grudges)

    def unpacked(self, state):
        return state.content


class SulksAlone(Sulks):
    batch = False

    def init(self, game, rng):
        return [0.0, 0.0]

    def weights(self, state, turn):
        return arena.softmax(-np.array(state))

    def update(self, state, feedback):
        return [0.5 * state[i] + 2 * (i == feedback.choice) * feedback.actual for i in range(2)]


@pytest.mark.slow
@pytest.mark.parametrize("cls", [Sulks, SulksSideways, SulksInABox, SulksAlone])
def test_the_tree_takes_any_state_and_any_formula(cls):
    attacked = aimed_at(cls(), 2, 4)
    luck = arena.Bound("luck", lambda s: 1, observed=lambda s: s.actual - s.expected)
    peaks = brute_force(Sulks(), 2, 4, 1, lambda t, s, expected, actual: actual - expected)[1]
    assert narrowed(attacked, on_the_tree, luck).lower.curve == pytest.approx(peaks)
    chance = brute_force(Sulks(), 2, 4, 1, lambda t, s, expected, actual: actual - expected > 1)[0]
    assert narrowed(attacked, on_the_tree, attrs.evolve(luck, kind="tail", delta=0.1)).lower.value == pytest.approx(
        chance
    )
    mean = brute_force(Sulks(), 2, 4, 1, lambda t, s, _, actual: actual - s.min())[0]
    assert narrowed(attacked, on_the_tree, arena.Bound("b", lambda s: 1, kind="mean")).lower.value == pytest.approx(
        mean
    )


def test_the_worst_pseudo_regret_is_that_against_the_best_single_expert():
    attacked = aimed_at(Quirky(1, 0.4, 0), 2, 4)
    claim = arena.Bound("b", lambda s: 2, kind="mean", metric=arena.metric("pseudo-regret"))
    means = [brute_force(Quirky(1, 0.4, 0), 2, 4, 1, lambda t, s, _, u, i=i: u - s[i])[0] for i in range(2)]
    assert means[0] > means[1] + 0.1
    assert narrowed(attacked, on_the_tree, claim).lower.tightness == pytest.approx(means[0] / 2)


def guarded(s):
    try:
        return 1 + s.variance
    except Exception:
        return 9


@pytest.mark.parametrize(
    "options",
    [
        {"allowed": lambda s: np.sqrt(1 + s.expected)},
        {"allowed": lambda s: np.where(s.actual > 3, 1, 9)},
        {"allowed": lambda s: 1 if isinstance(s.regret, np.ndarray) else 9},
        {"allowed": guarded},
        {"allowed": lambda s: 1 + s.memo, "fold": lambda memo, s: memo + s.last.own[:, None]},
        {"allowed": lambda s: np.sqrt(s.best - 2)},
        {"allowed": lambda s: 1, "observed": lambda s: -s.regret},
    ],
)
def test_the_lattice_refuses_a_formula_that_needs_more_than_it_knows(options):
    bracket = narrowed(aimed_at("hedge", 2, 6), sums, arena.Bound("b", **options))
    assert (bracket.reached, bracket.proved, len(bracket.why_unsolved) > 0) == ([], [], True)


class OddInOneState(Mine):
    def weights(self, totals, turn):
        return np.where((totals == (11, 17)).all(axis=1, keepdims=True), (0, 1), super().weights(totals, turn))


@pytest.mark.slow
def test_a_symmetry_is_used_only_where_it_is_declared_or_proved_or_seen_in_every_state():
    @attrs.frozen
    class Biased(Hedge):
        def commit(self, weights, turn, **notes):
            return super().commit(weights, turn, **notes)

    def used(master, rounds=20, untold=False):
        found = symmetries_of(aimed_at(master, 2, rounds), 1, SYMMETRIES, untold * 10**6)
        return "shift" in found, "permutation" in found

    assert used("fpl") == used("fpl", 2000) == used(Mine(), untold=True) == (True, True)
    assert (used(Mine()), used(OddInOneState(), untold=True)) == ((True, False), (False, False))
    assert (used("fpl:rate=best-loss"), used("hedge:complexities=log")) == ((False, True), (True, False))
    assert used(Quirky(1, 0.4, 0), 2000) == (True, False)
    assert "own commit" in narrowed(aimed_at(Biased(), 2, 20), tails, reaching(3)).why_searched


@pytest.mark.parametrize("symmetries", [(), ("shift",), ("permutation",), SYMMETRIES])
def test_a_lattice_has_each_state_once(symmetries):
    lattice = Lattice(arena.Game(3, 4), 2, symmetries)
    lattice.explore()
    assert lattice.known == lattice.size(4) == len(np.unique(lattice.states, axis=0))
    assert (lattice.states[: lattice.size(2)] <= 4).all()
