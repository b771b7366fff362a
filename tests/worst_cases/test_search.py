import itertools
from pathlib import Path

import attrs
import numpy as np
import pytest
from playing import expected_loss, narrowed, random_losses, run_on, searched, target

import arena
from arena.masters.hedge import Hedge
from arena.worst_cases.play import rounds_on
from arena.worst_cases.solvers import sums

EXACT = [(2, 100, 9.13816784), (3, 100, 11.79593486), (4, 30, 6.86878684)]


def solved(spec, experts, rounds):
    found = narrowed(attrs.evolve(target(spec, arena.Game(experts, rounds)), levels=1), sums).lower
    return found.tightness, found.attack.losses


def regrets_on(spec, sequences):
    match = target(spec, arena.Game(sequences.shape[2], sequences.shape[1])).match
    return sum(played.score.expected for played in rounds_on(match, sequences)) - sequences.sum(axis=1).min(axis=1)


@pytest.mark.parametrize(
    ("experts", "rounds", "regret"),
    [(2, 1, 0.5), (2, 2, 0.82974868), (2, 10, 2.25300576), (3, 10, 3.09301121), *EXACT[1:]],
)
def test_exact_reference_values(experts, rounds, regret):
    value, losses = solved("fpl", experts, rounds)
    assert value == pytest.approx(regret, abs=5e-9)
    assert expected_loss("fpl", losses) - losses.sum(axis=0).min() == pytest.approx(value)


@pytest.mark.parametrize("spec", ["ftl", "hedge:rate=best-loss", "fpl:rate=best-loss,tuning=general,complexities=log"])
def test_the_dynamic_programme_equals_brute_force(spec):
    every = np.array(list(itertools.product((0.0, 1.0), repeat=12))).reshape(-1, 4, 3)
    assert solved(spec, 3, 4)[0] == pytest.approx(regrets_on(spec, every).max())


@pytest.mark.parametrize("spec", ["fpl:rate=self-confident", "adahedge", "infeasible-fpl", "fixed-share"])
def test_stepping_a_master_directly_equals_the_engine(spec):
    losses = random_losses(0, 30, 3)
    stepped = regrets_on(spec, losses[None])[0]
    assert stepped == pytest.approx(run_on(spec, losses).replicas["expected_regret"][0], abs=1e-12)


@pytest.mark.slow
def test_the_command_saves_a_witness_that_replays(cli):
    done = cli("worst-case --master fpl:rate=time,tuning=uniform --experts 2 --rounds 100 --json")
    found = done.json
    assert (done.status, found["exact"], found["violations"]) == (0, False, [])
    assert found["minimax"]["regret"] == pytest.approx(3.979461869, abs=5e-9)
    assert 9.167 < found["regret"] < found["upper"] < 9.17 and "The upper end is proved." in found["note"]
    rounds = cli("replay", found["run"], "--replica 0 --json").json["replicas"][0]["rounds"]
    best = np.sum([entry["losses"] for entry in rounds], axis=0).min()
    assert sum(entry["expected_loss"] for entry in rounds) - best == pytest.approx(found["regret"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "experts", "rounds", "least"), [*(("fpl", n, t, 0.95 * best) for n, t, best in EXACT), ("ftl", 2, 100, 49)]
)
def test_the_search_comes_close(spec, experts, rounds, least):
    assert searched(spec, arena.Game(experts, rounds), share=0.25) >= least


def test_zeros_and_ones_cost_ftl_only_half():
    assert solved("ftl", 2, 100)[0] == pytest.approx(25)


@pytest.mark.slow
def test_other_masters_and_large_games_are_searched(cli):
    assert "from a search" in cli("worst-case --master infeasible-fpl --rounds 3").out
    large = target("fpl", arena.Game(8, 100))
    assert "too many states" in narrowed(large, sums).why_searched


def test_a_subclass_that_remembers_more_has_no_lattice():
    @attrs.frozen
    class Forgetful(Hedge):
        def update(self, state, feedback):
            return super().update(state._replace(totals=0.5 * state.totals), feedback)

    attacked = target(Forgetful(), arena.Game(2, 8))
    assert "own update()" in narrowed(attacked, sums).why_searched


@pytest.mark.slow
def test_a_false_bound_is_refuted_with_a_short_counter_example(cli):
    script = Path(__file__).parents[2] / "scenarios/is_my_bound_true.py"
    done = cli("worst-case --master", f"{script}:HopefulHedge", "--rounds 60 --json")
    (violation,) = done.json["violations"]
    losses = np.array(violation["losses"])
    assert (done.status, len(losses) <= 12) == (1, True)
    assert expected_loss("hedge", losses) - losses.sum(axis=0).min() > 0.72 * np.sqrt(len(losses) * np.log(2))
    assert arena.load(violation["run"]).violated


def test_fair_coins_give_two_experts_the_minimax_regret():
    coins = arena.run(masters="ftl", adversaries="fair-coins", rounds=10, replicas=40_000)
    assert coins.matches["expected_regret"][0] == pytest.approx(315 / 256, abs=0.02)
