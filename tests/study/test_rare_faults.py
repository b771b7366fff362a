"""Faults of users' players that show only in rare draws, in late rounds or beyond the first replica."""

import attrs
import numpy as np
import pytest
from playing import verdicts

import arena
from arena.kernels.law import count_unlikely
from arena.masters import FPL, Hedge

ONE_SIDED = [(0, 1)] * 20
SURE = arena.Bound("sure", lambda tally: 1.2, anytime=False)
PSEUDO = arena.Bound("pseudo", lambda tally: tally.round / 10, kind="mean", metric="pseudo-regret")


class Drawing(arena.Master):
    """Hedge, which explores with a small chance."""

    gives_law = ignores_own_draws = True
    chance = 0.001

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def update(self, totals, feedback):
        return totals + feedback.losses

    def decide(self, totals, turn):
        hedge = arena.softmax(-3 * totals)
        drawn_from = np.where(turn.rng.bernoulli(self.chance, 1), 0.5, hedge)
        return arena.Decision(turn.rng.choice(drawn_from), self.stated(hedge, drawn_from))

    def stated(self, hedge, drawn_from):
        return (1 - self.chance) * hedge + self.chance / 2


def stating(stated, **more):
    return type("Stating", (Drawing,), {"stated": lambda self, *weights: stated(*weights), **more})()


def verdict(master, bound, adversary=ONE_SIDED, **game):
    return verdicts(arena.run(masters=master, adversaries=adversary, bounds=[bound], **game))[bound.name]


def test_exploration_that_is_left_out_of_the_weights_withdraws_them():
    forgetful = stating(lambda hedge, _: hedge)
    assert verdict(Drawing(), SURE)["verdict"] == "holds"
    assert "tiny weight far too often" in verdict(forgetful, SURE)["reason"]
    with pytest.raises(arena.InputError, match="contradict its weights"):
        arena.estimate_tail(arena.Scenario(masters=forgetful, adversaries=ONE_SIDED), 6, "regret")


def test_no_worst_tail_is_exact_on_such_weights(monkeypatch):
    monkeypatch.setattr("arena.study.probes.worst_case.search.GENERATIONS", 2)
    monkeypatch.setattr("arena.study.probes.worst_case.tactics.GENERATIONS", 1)
    assert not arena.worst_case(stating(lambda hedge, _: hedge, chance=0.01), 2, 8, exceed=6, levels=1).exact


def test_unlikely_draws_are_counted_by_powers_of_two():
    weights, counts = np.array([[0.5, 0.001, 0.0, 1e-9] * 2, [0.5, 0.999, 1.0, 1.0] * 2]), np.zeros(41, np.int64)
    count_unlikely(counts, weights, np.array([0, 0, 0, 0, 1, 1, 0, 0]), 3, 4)
    assert {k: count for k, count in enumerate(counts.tolist()) if count} == {0: 3, 8: 1, 40: 2}


def test_a_rare_coin_is_a_hidden_draw():
    coin = stating(lambda _, drawn_from: drawn_from, chance=1e-6)
    assert "is itself random" in verdict(coin, SURE, replicas=4)["reason"]


class Uniform(arena.TotalsMaster):
    def weights(self, totals, turn):
        return np.full(totals.shape, 0.5)


class SharedCoin(arena.Adversary):
    start = 0

    def init(self, game, rng):
        return int(rng.integers(2)[0])

    def move(self, best, view):
        return (np.arange(2) != best) * (view.round > self.start)


@pytest.mark.parametrize("seed", range(6))
def test_replicas_that_share_the_first_ones_coin_are_not_independent(seed):
    found = verdict(Uniform(), PSEUDO, SharedCoin(), rounds=100, replicas=50, seed=seed)
    assert (found["verdict"], "mixes the replicas" in found["reason"]) == ("not-applicable", True)


def test_a_master_that_learns_from_its_neighbour_refutes_no_sure_bound():
    mixing = type("Mixing", (Uniform,), {"weights": lambda self, totals, turn: arena.softmax(-totals[0])})
    assert "mixes the replicas" in verdict(mixing(), SURE, "bernoulli", rounds=50, replicas=50)["reason"]


@pytest.mark.parametrize("base", [Hedge, FPL])
def test_weights_that_would_never_be_called_are_refused(base):
    master = type("Subclass", (base,), {"weights": lambda self, state, turn: [0, 1]})()
    for use in (
        lambda: verdict(master, SURE),
        lambda: arena.Combiner(["a", "b"], master, range=(0, 2)).predict({"a": 1, "b": 2}),
    ):
        with pytest.raises(arena.InputError, match=f"{base.__name__} never calls weights"):
            use()


def test_weights_in_single_precision_are_told_how_far_off_they_are():
    single = type("Single", (Uniform,), {"weights": lambda *_: np.float32([0.1, 0.9])})
    with pytest.raises(arena.PlayerFault, match="The sum is off by 2e-08"):
        verdict(single(), SURE)


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_the_weights_in_feedback_are_those_of_the_draw_though_the_state_has_changed(feedback):
    class Sharing(arena.WeightedMaster):
        def init(self, game, rng):
            return arena.zeros(rng.replicas, 2) + 0.5

        def weights(self, weights, turn):
            return weights

        def update(self, weights, feedback):
            weights = weights if self.label == "in place" else weights.copy()
            weights += 0.05
            weights *= np.exp(-0.3 * feedback.seen_losses * feedback.weights)
            return arena.normalise(weights)

    masters = [Sharing(label="in place"), Sharing(label="copying")]
    first, second = arena.run(
        masters=masters, adversaries="small-gap", feedback=feedback, rounds=200, replicas=3
    ).matches["expected_regret"]
    assert first == pytest.approx(second, rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_metric_that_takes_the_least_of_all_replicas_is_left_out(seed):
    def mixing(played):
        return played.own - played.losses.min()

    result = arena.run(masters="hedge", adversaries="small-gap", experts=3, rounds=100, metrics=[mixing], seed=seed)
    assert "mixes the replicas" in result.summary["matches"][0]["metrics"]["mixing"]["reason"]


def test_a_fault_in_an_added_replica_says_how_to_return_to_the_finished_run():
    slipping = type(
        "Slipping", (arena.Adversary,), {"move": lambda self, _, view: 1 + 1e-9 * view.rng.bernoulli(1e-3, 2)}
    )
    scenario = arena.Scenario(masters="hedge", adversaries=slipping(), rounds=5, replicas=3)
    finished = arena.run(scenario, out="run").replicas
    with pytest.raises(arena.PlayerFault, match=r"(?s)the loss 1\.000000001 .*arena resume run --replicas 3"):
        arena.resume("run", replicas=2000, scenario=scenario)
    assert arena.resume("run", replicas=3, scenario=scenario).replicas.equals(finished)


def test_no_claim_is_judged_on_a_metric_that_mixes_the_replicas_even_if_only_on_the_weights():
    top = type(
        "Top",
        (arena.Metric,),
        {"has_two_forms": True, "of_round": lambda _, played: played.weights.max() + 0 * played.own},
    )
    claim = arena.Bound("top", lambda _: 55, metric=top(), anytime=False)
    found = verdict(Hedge(), claim, "chaser", experts=4, rounds=100, replicas=200)
    assert (found["verdict"], "mixes the replicas" in found["reason"]) == ("not-applicable", True)


@pytest.mark.parametrize("replicas", [2, 30])
def test_ties_that_the_last_digit_decides_are_no_mixing(replicas):
    class Matching(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.normalise((totals.mean(axis=1, keepdims=True) > totals).astype(float))

    def behind(played):
        return (played.weights * played.losses).sum(axis=1) > played.losses.mean(axis=1)

    game = {"adversaries": ["greedy", "drift"], "experts": 20, "rounds": 100, "replicas": replicas}
    assert "mixes" not in str(arena.run(masters=[Matching(), "hedge"], metrics=[behind], **game).summary)


@pytest.mark.parametrize("base", [Hedge, FPL])
def test_a_theorem_on_the_rate_is_set_aside_where_a_subclass_notes_none(base):
    class Subclass(base):
        gives_law = True

        def decide(self, state, turn):
            return self.commit(arena.softmax(-state.totals), turn)

    result = arena.run(masters=Subclass(), adversaries=ONE_SIDED, replicas=5)
    assert "not-applicable" in result.verdicts["verdict"]


def test_a_master_that_rejects_extreme_numbers_does_not_hold_up_its_trial():
    draws = []

    class Rejecting(Drawing):
        batch = False

        def init(self, game, rng):
            return np.zeros(2)

        def decide(self, totals, turn):
            while not 0.48 < (number := turn.rng.uniform()) < 0.52:
                draws.append(number)
            return arena.Decision(int(number > 0.5), [0.5, 0.5])

    arena.run(masters=Rejecting(), adversaries=ONE_SIDED, replicas=1)
    assert len(draws) < 20_000


def test_a_parameter_may_be_named_weights():
    prior = attrs.make_class("Prior", {"weights": attrs.field(default=(0.5, 0.5))}, bases=(Hedge,), frozen=True)
    assert not arena.run(masters=prior(), adversaries=ONE_SIDED, replicas=2).violated
