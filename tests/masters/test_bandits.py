"""The bandit learners against reference values, enumeration and scalar versions."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from playing import rounds_of, verdicts

import arena
from arena.core.rng import Rng
from arena.rules import solo
from arena.scenario.claims import stated_bounds
from arena.scenario.plan import plan

TABLE = np.array([[2, 1, 0, 2, 0, 2, 0, 0], [0, 2, 2, 1, 2, 0, 1, 2], [1, 0, 2, 0, 1, 2, 2, 1]]).T / 2
HISTORY = [(0, 1), (1, 0.5), (2, 0), (0, 0.25), (2, 1), (1, 0)]
ADVICE = [[1, 0, 0], [0, 0.5, 0.5], [0.25, 0.25, 0.5], [0, 1, 0]]
PATH, LABELS, RV = "graph:shape=path", "labels:p=0.5", "tsallis-inf:estimator=reduced-variance"
RESAMPLING, POLAND = "bandit-fpl:estimator=resampling,cap=3", "bandit-fpl:estimator=poland"
# The weights after a history, and on TABLE the mean of u and the chance that it reaches 6.5.
REFERENCE = {
    ("exp3", "bandit"): (0.179226132, 0.457711544, 0.363062324, 4.451070195, 0.068894539),
    ("exp3:rate=time", "bandit"): (0.210849714, 0.435397710, 0.353752575, 4.456202619, 0.068638526),
    ("exp3-gains", "bandit"): (0.308081286, 0.369664417, 0.322254297, 4.378800511, 0.053147658),
    ("exp3-p:delta=0.05", "bandit"): (0.314894846, 0.364271430, 0.320833723, 4.366490552, 0.052883635),
    ("exp3-ix", "bandit"): (0.243784419, 0.419873697, 0.336341883, 4.421944280, 0.065756597),
    ("exp3-ix:rate=time", "bandit"): (0.288888750, 0.394826346, 0.316284905, 4.411858834, 0.063848888),
    ("tsallis-inf", "bandit"): (0.120476662, 0.502752036, 0.376771303, 4.490776494, 0.066598741),
    (RV, "bandit"): (0.067867064, 0.644048334, 0.288084603, 4.536001474, 0.054493240),
    ("bandit-fpl", "bandit"): (0.185342234, 0.460277561, 0.354380205, 4.447722305, 0.068127602),
    ("bandit-fpl:rate=time", "bandit"): (0.213976609, 0.438275300, 0.347748092, 4.452221936, 0.067922483),
    (RESAMPLING, "bandit"): (0.266573972, 0.426582969, 0.306843059, 4.416367358, 0.064486181),
    (POLAND, "bandit"): (0.325821134, 0.344398714, 0.329780152, 4.333333333, 0.051821369),
    ("exp4", "bandit"): (0.171166542, 0.592409191, 0.236424267, 4.451364402, 0.072737424),
    ("exact-thompson", "bandit"): (0.076190476, 0.176190476, 0.747619048, 4.557082336, 0.071454489),
    ("exp3", PATH): (0.155204161, 0.395192325, 0.449603514, 4.501368682, 0.071233084),
    ("exp3-ix", PATH): (0.260620840, 0.353774731, 0.385604429, 4.435824821, 0.062727203),
    ("exp3", LABELS): (0.511998877, 0.244000562, 0.244000562, 4.513425758, 0.066403613),
}


class Steered:
    """A master on many paths at once, each told its arm and the one uniform number behind any coin."""

    def __init__(self, spec, feedback):
        experts = arena.expert("mixtures", advice=ADVICE) if spec == "exp4" else 3
        match = plan(arena.Scenario(masters=spec, adversaries=TABLE, feedback=feedback, experts=experts)).matches[0]
        self.master, self.game, self.round, self.paths = match.master, match.game, 1, 1
        self.state = solo.init(self.master, self.game, self.rng())

    def rng(self, uniforms=0.5):
        return Rng(np.zeros(self.paths, np.uint64), self.round, tap=lambda drawn, rows: 0 * drawn + uniforms)

    def decided(self, coins=0.5):
        advice = np.tile(ADVICE, (self.paths, 1, 1)) if self.game.arms else None
        turn = arena.Turn(self.game, self.round, self.rng(coins), advice=advice)
        return turn, solo.decide(self.master, self.state, turn)

    def weights(self):
        weights = self.decided()[1].weights
        return weights @ ADVICE if self.game.arms else weights

    def step(self, arms, losses, coins):
        turn, decision = self.decided(coins)
        # Expert 2 gives every arm some weight, and the middle of each arm's stretch picks that arm.
        choice, chance = (np.full(self.paths, 2), np.array([0.1, 0.4, 0.8])[arms]) if self.game.arms else (arms, None)
        offered, move = arena.Offer(turn.advice, coin=coins, chance=chance), np.tile(losses, (self.paths, 1)) * 1.0
        played = solo.finish(self.master, self.state, turn, offered, decision._replace(choice=choice), move)
        self.state, self.round = solo.learn(self.master, self.state, played), self.round + 1

    def arrays(self):
        return list(self.state) if isinstance(self.state, tuple) else [self.state]

    def keep(self, rows):
        parts, self.paths = [part[rows] for part in self.arrays()], len(rows)
        self.state = type(self.state)(*parts) if isinstance(self.state, tuple) else parts[0]


@pytest.mark.parametrize(("spec", "feedback"), REFERENCE)
def test_the_reference_weights(spec, feedback):
    history = {
        RV: HISTORY + [(1, 0)] * 30,
        POLAND: HISTORY * 2,
        "exact-thompson": [(0, 1), (0, 1), (0, 0), (1, 1), (1, 0), (2, 0), (2, 0)],
    }.get(spec, HISTORY)
    steered = Steered(spec, feedback)
    for round, (arm, loss) in enumerate(history):
        coin = {RESAMPLING: (1 - steered.weights()[0, arm]) ** 1.5, POLAND: 1e-9}.get(spec, 0.25 + round % 2 / 2)
        steered.step(np.array([arm]), np.full(3, loss) if feedback == "bandit" else TABLE[round], np.array([coin]))
    assert steered.weights()[0] == pytest.approx(REFERENCE[spec, feedback][:3], abs=6e-10)


def where_the_coin_tips(spec, feedback, weight, loss):
    """The uniform numbers between which a learner's coin has one result, for each path."""
    cuts = {RESAMPLING: [(1 - weight) ** 2, 1 - weight], "exact-thompson": [loss]}.get(spec, [])
    return np.column_stack([0 * weight, *([0 * weight + 0.5] if feedback == LABELS else cuts), 0 * weight + 1])


@pytest.mark.parametrize(("spec", "feedback"), REFERENCE)
def test_the_exact_mean_and_tail_by_enumeration(spec, feedback):
    steered, chances, totals = Steered(spec, feedback), np.ones(1), np.zeros(1)
    for losses in TABLE:
        weights = steered.weights().ravel()
        parents, arms = np.divmod(np.arange(len(weights)), 3)
        cuts = where_the_coin_tips(spec, feedback, weights, losses[arms])
        branch, stretch = np.nonzero(np.diff(cuts))
        parents, arms, low, high = parents[branch], arms[branch], cuts[branch, stretch], cuts[branch, stretch + 1]
        chances, totals = chances[parents] * weights[branch] * (high - low), totals[parents] + losses[arms]
        steered.keep(parents)
        steered.step(arms, losses, (low + high) / 2)
        _, firsts, same = np.unique(np.column_stack([*steered.arrays(), totals]), True, True, axis=0)
        chances, totals = np.bincount(same.ravel(), chances), totals[firsts]
        steered.keep(firsts)
    found = chances @ totals, chances[totals >= 6.5].sum()
    assert found == pytest.approx(REFERENCE[spec, feedback][3:], abs=6e-10)


@pytest.mark.parametrize(
    ("spec", "feedback"), [("exp4", "bandit"), ("exp3", LABELS), (RESAMPLING, "bandit"), ("thompson", "bandit")]
)
def test_real_draws_and_coins_give_the_exact_mean(spec, feedback):
    experts = arena.expert("mixtures", advice=ADVICE) if spec == "exp4" else 3
    result = arena.run(masters=spec, adversaries=TABLE, feedback=feedback, experts=experts, replicas=40_000)
    mean = REFERENCE[spec.replace("thompson", "exact-thompson"), feedback][3]
    assert result.matches["mean_loss"][0] == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize("spec", ["exp3", "exp3-ix", RESAMPLING, "exp4"])
def test_a_far_tail_agrees_with_the_exact_one(spec):
    experts, best = (arena.expert("mixtures", advice=ADVICE), 3.5) if spec == "exp4" else (3, 3.5)
    scenario = arena.Scenario(masters=spec, adversaries=TABLE, feedback="bandit", experts=experts, replicas=30_000)
    found = arena.estimate_tail(scenario, 6.5 - best, "regret")
    assert found.low <= REFERENCE[spec, "bandit"][4] <= found.high < 1.15 * found.low


def test_polands_form_learns_only_when_it_explores():
    """Each round's estimate is 0 or n x / gamma, and is unbiased."""
    steered = Steered(POLAND, "bandit")
    steered.keep(np.zeros(30_000, int))
    steered.state, steered.round = steered.state + np.array([0.0, 30, 60]), 400
    before, weights, rng = steered.state.copy(), steered.weights()[0], np.random.default_rng(0)
    steered.step(rng.choice(3, 30_000, p=weights), np.ones(3), rng.random(30_000))
    assert np.unique((steered.state - before).round(9)) == pytest.approx([0, 3 / (9 * math.log(3) / 400) ** (1 / 3)])
    assert (steered.state - before).mean(axis=0) == pytest.approx(np.ones(3), abs=0.06)


@given(st.integers(0, 10**6))
def test_ucb1_equals_a_scalar_version(seed):
    table, pulls = np.random.default_rng(seed).integers(3, size=(25, 3)) / 2, [[], [], []]
    for t, played in enumerate(rounds_of(masters="ucb1", adversaries=table, feedback="bandit"), 1):
        scores = [sum(x) / len(x) - math.sqrt(2 * math.log(t - 1) / len(x)) if x else -math.inf for x in pulls]
        arm = scores.index(min(scores))
        assert played.decision.choice[0] == arm
        pulls[arm].append(table[t - 1, arm])


def test_semi_bandit_estimates_have_the_mean_of_a_capped_geometric_count():
    """In round 1 both paths across one cell are equally likely, so an edge's estimate has the mean 1 - 2^-M."""
    scenario = arena.Scenario(
        masters="semi-bandit-fpl",
        adversaries="bernoulli:p=1",
        decisions="grid:rows=1,columns=1",
        feedback="bandit",
        rounds=200,
    )
    match, rng = plan(scenario).matches[0], Rng(np.arange(40_000, dtype=np.uint64), 1)
    state, turn = solo.init(match.master, match.game, rng), arena.Turn(match.game, 1, rng)
    decision = solo.decide(match.master, state, turn)
    played = solo.finish(match.master, state, turn, arena.Offer(), decision, np.ones((40_000, 4)))
    estimates, most = (
        solo.learn(match.master, state, played),
        math.ceil(math.sqrt(400 / (1 + math.log(2))) / 2 / math.e),
    )
    assert (estimates.max(), most) == (3, 3)
    assert estimates.mean(axis=0) == pytest.approx(np.full(4, 1 - 2.0**-most), abs=0.02)


@pytest.mark.parametrize("spec", ["exp3", "exp3-ix:rate=time"])
def test_the_estimates_meet_hedges_inequality_in_every_game(spec):
    bias = {"exp3": 0, "exp3-ix:rate=time": 0.5}[spec]

    def eta(round):
        return math.sqrt(math.log(3) / 3 * (1 / round if bias else 2 / 60))

    def add(memo, tally):
        w, e = tally.last.weights, tally.last.estimates(bias * eta(tally.round))
        return memo + (w * e - eta(tally.round) / 2 * w * e**2).sum(axis=1, keepdims=True) - e

    claim = arena.Bound("b", lambda tally: math.log(3) / eta(tally.round), fold=add, observed=lambda tally: tally.memo)
    game = {"adversaries": "bernoulli:p=[0,1,1]", "feedback": "bandit", "rounds": 60, "replicas": 200}
    found = verdicts(arena.run(masters=spec, bounds=claim, **game))["b"]
    assert (found["verdict"], 0.5 < found["tightness"] <= 1) == ("holds", True)


N, T, LN_N, LN_T = 4, 900, math.log(4), math.log(900)
INVERSE_GAPS = 10 + 5 + 2.5


def neu(c, first, last):
    leading, slope = 120 * (c * LN_N) ** 0.5, 60 * (c / LN_N) ** 0.5 + 1
    by_rates = LN_N / last + c * 1800 * last + (1 + first) * math.log(500) / last
    return [leading + slope * math.log(200), by_rates, leading + slope * 1.693147]


@pytest.mark.parametrize(
    ("spec", "feedback", "values"),
    [
        ("exp3", "bandit", [(2 * N * T * LN_N) ** 0.5] * 2),
        ("exp3:rate=time", "full", [2 * (N * T * LN_N) ** 0.5] * 2),
        ("exp3", PATH, [(2 * 2 * T * LN_N) ** 0.5] * 2),
        ("exp3", LABELS, [T * (2 * LN_N / 450) ** 0.5] * 2 + [8 * T * (math.log(1600) / 529.6679) ** 0.5]),
        ("exp3-gains", "bandit", [2 * (1.718281828 * N * T * LN_N) ** 0.5] * 2),
        ("exp3-p:delta=0.1", "bandit", [5.15 * (N * T * math.log(40)) ** 0.5]),
        ("exp3-p", "bandit", [5.15 * 60 * LN_N**0.5 + 60 / LN_N**0.5 * c for c in (math.log(100), 1)]),
        ("exp3-ix", "bandit", neu(2, (LN_N / 1800) ** 0.5, (LN_N / 1800) ** 0.5)),
        ("exp3-ix:rate=time", "bandit", neu(4, (LN_N / 4) ** 0.5, (LN_N / 3600) ** 0.5)),
        ("exp3-ix", PATH, [4 * ((N + 2 * T) * LN_N) ** 0.5] * 2),
        ("tsallis-inf", "bandit", [241, 241, (4 * LN_T + 12) * INVERSE_GAPS + 4 * LN_T + 20 + 3 + 8]),
        (RV, "bandit", [136 + 56 * LN_T] * 2 + [(LN_T + 3) * INVERSE_GAPS + 112 * LN_T + 20 + 3 + 32]),
        ("bandit-fpl", "bandit", [120 * LN_N**0.5] * 2),
        ("bandit-fpl:rate=time", "bandit", [120 * (2 * LN_N) ** 0.5] * 2),
        ("bandit-fpl:estimator=resampling", "bandit", [180 * (2 + 2 * LN_N) ** 0.5] * 2),
        (POLAND, "bandit", [4 * (3600 * LN_N**0.5) ** (2 / 3)] * 2),
        ("ucb1", "bandit", [8 * LN_T * INVERSE_GAPS + 0.7 * (1 + math.pi**2 / 3)]),
    ],
)
def test_the_value_of_each_bound(spec, feedback, values):
    game = {"adversaries": "bernoulli:p=[0.3,0.2,0.4,0.6]", "feedback": feedback, "rounds": T, "deltas": 0.01}
    bounds = stated_bounds(plan(arena.Scenario(masters=spec, **game)).matches[0])
    tally = type("Final", (), {"round": T})
    assert [bound.allowed(tally) for bound in bounds] == pytest.approx(values, rel=1e-5)


@pytest.mark.parametrize("spec", sorted({spec for spec, _ in REFERENCE} - {"exp4", "exact-thompson"}))
def test_the_smallest_weight_gives_no_overflow(spec):
    steered = Steered(spec, "bandit")
    for arm in (0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 0):
        steered.step(np.array([arm]), np.ones(3), np.array([1e-15]))
        assert steered.weights().sum() == pytest.approx(1)
    assert all(np.isfinite(part).all() for part in steered.arrays())


def test_exp3_has_a_heavy_tail_and_exp3_ix_has_none():
    claim = arena.Bound("Neu's", lambda tally: 1020.9, kind="tail", delta=0.01)
    game = {"adversaries": "exp3-trap", "feedback": "bandit", "replicas": 3000, "deltas": 0.01, "curve_points": 1}
    result = arena.run(masters=["exp3", "exp3-ix"], bounds=claim, **game)
    exp3, ix = verdicts(result, 0), verdicts(result, 1)
    assert (exp3["Neu's"]["verdict"], ix["Neu's"]["verdict"], ix["Exp3-IX"]["verdict"]) == (
        "violated",
        "holds",
        "holds",
    )
    assert exp3["Neu's"]["exceedances"] / 3000 == pytest.approx(0.075673, abs=3 * 0.0048)
    assert ix["Exp3-IX, mean regret"]["observed"] == pytest.approx(-154.903, abs=2.5)
    assert [exp3[name]["verdict"] for name in ("Chernoff-Hoeffding", "Azuma")] == ["not-applicable", "holds"]
    assert not any("with Azuma" in name for name in exp3)
    (bars,) = result.figures["match-0-distribution"].series
    assert (bars.y[bars.x > 1000].sum() / 2, bars.y[(bars.x > 300) & (bars.x < 900)].sum()) == pytest.approx(
        (0.076, 0), abs=0.02
    )


@pytest.mark.parametrize(
    ("spec", "game", "value"),
    [
        ("exp4", {"experts": f"mixtures:advice={ADVICE}"}, (2 * 3 * T * LN_N) ** 0.5),
        ("exp4:rate=time", {"experts": f"mixtures:advice={ADVICE}"}, 2 * (3 * T * LN_N) ** 0.5),
        ("semi-bandit-fpl", {"decisions": "grid"}, 3 * 4 * (2 * 12 * T * (1 + math.log(3))) ** 0.5),
    ],
)
def test_the_value_of_each_bound_in_other_games(spec, game, value):
    scenario = arena.Scenario(masters=spec, adversaries="chaser", feedback="bandit", rounds=T, **game)
    assert stated_bounds(plan(scenario).matches[0])[0].allowed(type("Final", (), {"round": T})) == pytest.approx(value)


@pytest.mark.parametrize(("arms", "delay"), [(3, 30), (5, 1), (4, 0)])
def test_ucb1_tries_the_arms_in_turn_while_it_waits(arms, delay):
    rounds = max(arms, delay + 1)
    played = rounds_of(
        masters="ucb1", adversaries="bernoulli", experts=arms, feedback="bandit", delay=delay, rounds=rounds
    )
    assert [each.decision.choice[0] for each in played] == [t % arms for t in range(rounds)]
