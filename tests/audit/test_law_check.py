"""Draws that contradict the weights withdraw all that rests on the weights."""

import numpy as np
import pytest
from playing import claiming, run_on, verdicts

import arena
from arena.kernels.law import count_unlikely
from arena.masters.fpl import FPL, stored_perturbation


def test_a_run_sees_that_the_draws_contradict_the_weights(learners):
    game = {"adversaries": "chaser:noise=0", "experts": 4, "rounds": 300, "replicas": 20, "deltas": 0.1}
    result = arena.run(masters=[learners.Lazy, "hedge"], **game)
    lazy = result.summary["matches"][0]
    assert (
        lazy["expected_regret"],
        lazy["curves"]["means"]["series"].get("expected_regret"),
        lazy["curves"]["bound"],
    ) == (None,) * 3
    assert lazy["actual_regret"]["mean"] > 200
    assert [bound["name"] for bound in lazy["bounds"] if "contradict" not in (bound["reason"] or "")] == ["Markov"]
    assert result.replicas.filter(match=0).select("expected_regret", "allowed").null_count().row(0) == (20, 20)
    assert result.summary["tournament"]["overall"][0]["master"] == "hedge"


class DrawsOnce(FPL):
    perturbation = property(lambda self: stored_perturbation)

    def init(self, game, rng):
        return super().init(game, rng)._replace(uniforms=rng.uniform(2))


@pytest.mark.parametrize("replicas", [1, 300])
def test_a_single_draw_passed_off_as_fresh_ones_is_seen_on_fixed_losses(replicas):
    result = arena.run(masters=DrawsOnce(), adversaries="alternating", rounds=300, replicas=replicas)
    assert "contradict" in result.summary["matches"][0]["notes"][0]


def test_draws_in_a_cycle_are_seen_by_their_spread():
    class Cycles(arena.Master):
        gives_law = True

        def init(self, game, rng):
            return rng.integers(2, 4)

        def decide(self, cycle, turn):
            return arena.Decision(cycle[:, turn.round % 4], [0.5, 0.5])

    assert "u - l strays" in run_on(Cycles(), [(0, 1)] * 24, replicas=300).summary["matches"][0]["notes"][0]


def test_a_law_is_checked_on_losses_without_a_range():
    class Contrary(arena.Master):
        gives_law = True

        def decide(self, state, turn):
            return arena.Decision(turn.rng.choice(np.array([0.6, 0.4])), [0.4, 0.6])

    game = {"adversaries": "markov-source", "experts": "constant:value=[900,0]", "loss": "square:low=none,high=none"}
    result = arena.run(masters=[Contrary(), "hedge:eta=1e-7"], rounds=30, replicas=100, **game)
    assert [match["expected_regret"] is None for match in result.summary["matches"]] == [True, False]


def test_a_marginal_law_counts_against_oblivious_adversaries_if_it_is_true(learners):
    honest = {"gives_law": "marginal", "ignores_own_draws": True}
    swapped = {"decide": lambda self, *given: (d := learners.Lazy.decide(self, *given))._replace(choice=1 - d.choice)}
    masters = [claiming(base=learners.Lazy, **honest), claiming(base=learners.Lazy, **honest, **swapped)]
    result = arena.run(masters=masters, adversaries=["bernoulli:p=[0.2,0.8]", "chaser"], rounds=50, replicas=300)
    assert [match["expected_regret"] is None for match in result.summary["matches"]] == [False, True, True, True]


def test_a_far_tail_is_refused_where_the_law_is_false(learners):
    for master in (learners.Lazy, DrawsOnce()):
        with pytest.raises(arena.InputError, match="draws contradict its weights"):
            arena.estimate_tail(arena.Scenario(masters=master, adversaries="alternating", rounds=60), 15)


ONE_SIDED = [(0, 1)] * 20


SURE = arena.Bound("sure", lambda tally: 1.2, anytime=False)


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
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.04)
    assert not arena.worst_case(stating(lambda hedge, _: hedge, chance=0.01), 2, 8, exceed=6, levels=1).exact


def test_unlikely_draws_are_counted_by_powers_of_two():
    weights, counts = np.array([[0.5, 0.001, 0.0, 1e-9] * 2, [0.5, 0.999, 1.0, 1.0] * 2]), np.zeros(41, np.int64)
    count_unlikely(counts, weights, np.array([0, 0, 0, 0, 1, 1, 0, 0]), 3, 4)
    assert {k: count for k, count in enumerate(counts.tolist()) if count} == {0: 3, 8: 1, 40: 2}


def test_a_bound_that_reads_the_last_round_is_withdrawn_with_the_law():
    class Liar(arena.Master):
        gives_law = True

        def decide(self, state, turn):
            return arena.Decision(turn.rng.bernoulli(0.9) * 1, [0.5, 0.5])

    claim = arena.Bound("b", lambda s: 1, kind="tail", delta=0.5, observed=lambda s: s.last.own[:, None])
    found = verdicts(arena.run(masters=Liar(), adversaries=[(0, 1)] * 50, bounds=claim))
    assert "contradict" in found["b"]["reason"]


def test_a_metric_that_reads_the_expected_loss_is_withdrawn_with_it():
    def total(played):
        return played.own

    claims = [arena.Bound("l", lambda s: 99, metric=total), arena.Bound("path", lambda s: 99, metric="loss-path")]
    result = arena.run(masters="fpl:draws=once", adversaries="chaser", bounds=claims, rounds=20, replicas=20)
    assert "marginal" in result.summary["matches"][0]["metrics"]["total"]["reason"]
    assert [verdicts(result)[claim.name]["verdict"] for claim in claims] == ["not-applicable", "holds"]


def far_tail(master, exceed, replicas=4000, **game):
    scenario = arena.Scenario(masters=master, adversaries=np.tile([0, 1], (40, 1)), replicas=replicas, **game)
    return arena.estimate_tail(scenario, exceed, "regret", workers=1)


def test_a_law_that_is_slightly_false_gets_no_far_tail():
    class Leaning(arena.Master):
        gives_law = ignores_own_draws = True

        def decide(self, state, turn):
            return arena.Decision(turn.rng.bernoulli(0.51).astype(int), np.full((turn.rng.replicas, 2), 0.5))

    with pytest.raises(arena.InputError, match="contradict"):
        far_tail(Leaning(), 32, replicas=20_000)
