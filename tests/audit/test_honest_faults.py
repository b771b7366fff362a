"""The faults that an honest author makes, and what each command then withholds."""

# ruff: noqa: NPY002
import random
import threading

import numpy as np
import pytest
from playing import claiming, verdicts

import arena

OWN_GENERATOR = np.random.default_rng(0)
SURE, MEAN = {}, {"kind": "mean"}
TAIL = {"kind": "tail", "delta": 0.1}


def weighing(weights):
    return {"masters": claiming(weights=lambda _, totals, turn: weights(totals, turn))}


def noisy(noise):
    return weighing(lambda totals, turn: arena.softmax(noise(turn) - totals))


def explores(coin):
    return weighing(lambda totals, turn: arena.softmax(totals if coin() < 1e-3 else -totals))


class SharedCoin(arena.Adversary):
    """All replicas follow the coin of the first."""

    def init(self, game, rng):
        return int(rng.integers(2)[0])

    def move(self, best, view):
        return np.arange(2) != best


class TellsLate(arena.Adversary):
    def init(self, game, rng):
        return np.random.randint(2)

    def move(self, number, view):
        return (np.arange(2) != number) * (view.round > 150)


class LargestWeight(arena.Metric):
    has_two_forms = True

    def of_round(self, played):
        return played.weights.max() + 0 * played.own


def above_the_least(played):
    return played.own - played.losses.min()


RANDOM, ELSEWHERE, MIXES = "l is itself random", "from elsewhere than its rng", "mixes the replicas"
# The fault: what it changes in the scenario, the claim's options, and the words of the reason.
OF_MASTERS = {
    "draws in its weights": (noisy(lambda turn: turn.rng.exponential(2)), SURE, RANDOM),
    "draws from a split stream": (noisy(lambda turn: turn.rng.split().exponential(2)), SURE, RANDOM),
    "draws that tell only late": (noisy(lambda turn: turn.rng.exponential(2) * (turn.round > 150)), SURE, RANDOM),
    "a generator of its own": (noisy(lambda turn: OWN_GENERATOR.random((turn.rng.replicas, 2))), SURE, ELSEWHERE),
    "one global draw for all": (weighing(lambda *_: np.eye(2)[np.random.randint(2)]), SURE, ELSEWHERE),
    "rare exploration by np.random": (explores(np.random.rand), SURE, "generator of numpy.random"),
    "rare exploration by random": (explores(random.random), SURE, "generator of random"),
    "learns from the first replica": (weighing(lambda totals, _: arena.softmax(-totals[0])), SURE, MIXES),
    "a maximum without an axis": (weighing(lambda s, _: arena.softmax(-s / (1 + s.max()))), SURE, MIXES),
}
OF_ADVERSARIES = {
    "a generator of its own": ({"adversaries": lambda: np.eye(2)[OWN_GENERATOR.integers(2)]}, MEAN, ELSEWHERE),
    "a global draw that tells late": ({"adversaries": TellsLate()}, MEAN, ELSEWHERE),
    "one coin for all replicas": ({"adversaries": SharedCoin()}, MEAN, MIXES),
}
OF_CLAIMS = {
    "a minimum without an axis": ({}, {"allowed": lambda s: 1 + s.totals.min()}, MIXES),
    "the same, in the last round": ({}, {"allowed": lambda s: 1 + s.totals.min(), "anytime": False}, MIXES),
    "the same, in a tail": ({}, {"allowed": lambda s: 1 + s.totals.min()} | TAIL, MIXES),
    "the same, in a premise": (
        {},
        {"anytime": False, "premise": arena.Premise("it", lambda s: s.best <= s.best.min())},
        MIXES,
    ),
    "the same, in a metric": ({}, {"metric": above_the_least}, MIXES),
    "the same, only on the weights": ({}, {"metric": LargestWeight(), "anytime": False}, MIXES),
}


class LastRoundOnly(arena.Metric):
    takes_stretches = True

    def update(self, total, played):
        return np.tile(total, len(played.wanted)) + played.actual


OF_DECLARATIONS = {
    "a false takes_stretches": ({}, {"allowed": lambda s: np.max(s.round), "takes_stretches": True}, "takes_stretches"),
    "a fold that adds up a stretch wrongly": (
        {},
        {
            "allowed": lambda s: 999 + s.memo,
            "fold": lambda memo, s: s.running_sum(memo, np.max(s.round) + 0 * s.best),
            "takes_stretches": True,
        },
        "takes_stretches",
    ),
    "a metric that does": ({}, {"metric": LastRoundOnly()}, "takes_stretches"),
}


def rows(**tables):
    return [pytest.param(*row, id=f"{kind}: {name}") for kind in tables for name, row in tables[kind].items()]


def claim(options):
    return arena.Bound("claim", **{"allowed": lambda s: 999} | options)


def scenario_with(fields, **more):
    return arena.Scenario(**{"masters": claiming(), "adversaries": "bernoulli", "rounds": 160} | fields | more)


@pytest.mark.parametrize(
    ("fields", "options", "reason"),
    rows(master=OF_MASTERS, adversary=OF_ADVERSARIES, claim=OF_CLAIMS | OF_DECLARATIONS),
)
def test_a_run_gives_no_verdict(fields, options, reason):
    found = verdicts(arena.run(scenario_with(fields, bounds=claim(options), replicas=50)))["claim"]
    assert (found["verdict"], reason in found["reason"]) == ("not-applicable", True)


@pytest.mark.slow
@pytest.mark.parametrize(("fields", "options", "reason"), rows(master=OF_MASTERS, claim=OF_CLAIMS))
def test_a_worst_case_verifies_nothing(fields, options, reason, short_search):
    (found,) = arena.worst_case(fields.get("masters", claiming()), 2, 8, bounds=claim(options), levels=1).bounds
    assert (found["verdict"], reason in found["reason"]) == ("not-applicable", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "options", "reason"),
    [row for row in rows(master=OF_MASTERS, adversary=OF_ADVERSARIES) if row.values[2] != RANDOM],
)
def test_a_far_tail_is_refused_and_the_check_fails(fields, options, reason):
    with pytest.raises(arena.InputError, match=reason):
        arena.estimate_tail(scenario_with(fields), 10, "regret")
    scenario = scenario_with(fields)
    (player,) = scenario.masters if "masters" in fields else scenario.adversaries
    assert False in [finding.passed for finding in arena.check(player)]


@pytest.mark.parametrize("options", [SURE, MEAN, TAIL, {"metric": "swap"}])
def test_without_a_fault_the_same_claims_are_judged(options):
    assert verdicts(arena.run(scenario_with({}, bounds=claim(options), replicas=200)))["claim"]["verdict"] == "holds"


def test_an_adversarys_own_generator_costs_the_errors_and_leaves_sure_bounds():
    result = arena.run(masters="hedge", adversaries=lambda: np.eye(2)[np.random.randint(2)], rounds=100)
    assert (result.matches["actual_regret_low"][0], verdicts(result)["Decreasing rate"]["verdict"]) == (None, "holds")


def test_a_metric_that_mixes_the_replicas_is_left_out():
    game = {"masters": "hedge", "adversaries": "small-gap", "experts": 3, "rounds": 100}
    assert (
        MIXES
        in arena.run(metrics=above_the_least, **game).summary["matches"][0]["metrics"]["above_the_least"]["reason"]
    )
    with pytest.raises(arena.PlayerFault, match="Reduce with axis=1"):
        arena.run(metrics=lambda played: played.weights.max(), **game)


@pytest.mark.parametrize("replicas", [2, 30])
def test_ties_that_the_last_digit_decides_are_no_mixing(replicas):
    class Matching(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.normalise((totals.mean(axis=1, keepdims=True) > totals).astype(float))

    def behind(played):
        return (played.weights * played.losses).sum(axis=1) > played.losses.mean(axis=1)

    game = {"adversaries": ["greedy", "drift"], "experts": 20, "rounds": 100, "replicas": replicas}
    assert "mixes" not in str(arena.run(masters=[Matching(), "hedge"], metrics=[behind], **game).summary)


def test_nobody_is_blamed_for_the_draws_of_another_thread():
    done = threading.Event()

    def draw():
        while not done.wait(0.001):
            np.random.rand()

    thread = threading.Thread(target=draw)
    thread.start()
    try:
        found = verdicts(arena.run(scenario_with({}, bounds=claim(SURE), replicas=20)))["claim"]
    finally:
        done.set()
        thread.join()
    assert found["verdict"] == "holds"
