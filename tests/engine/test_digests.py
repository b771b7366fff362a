"""Every kind of game, feedback and sight is played as it was in earlier releases.

A digest depends on the last digits of the arithmetic, so it is compared only on the kind of machine that recorded it.
The mean losses are compared everywhere. To record a new scenario: python tests/engine/test_digests.py
"""

import json
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest

import arena
from arena.engine.fusable import why_not_fused
from arena.scenario.plan import plan
from arena.store.environment import processor

RECORDED = Path(__file__).parents[1] / "fixtures/digests.json"
MACHINE = f"{processor()}, NumPy {np.__version__}, numba {numba.__version__}"


class Plain(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round), turn.awake)


class OneReplica(arena.TotalsMaster):
    batch = False

    def weights(self, totals, turn):
        return arena.softmax(-0.3 * totals)


class Stays(arena.Master):
    def init(self, game, rng):
        return rng.integers(game.experts)

    def decide(self, expert, turn):
        return arena.Decision(expert)

    def update(self, expert, feedback):
        return np.where(feedback.rng.uniform() < feedback.actual, (expert + 1) % feedback.game.experts, expert)


class Pricing(arena.Protocol):
    sets = "value"

    def expert_losses(self, turn, offered, value):
        prices = np.arange(turn.game.experts) / turn.game.experts
        return 1 - prices * (prices <= value[:, None])


class Buyer(arena.Adversary):
    sets = "value"

    def move(self, state, view):
        return view.rng.uniform()


def against(master, adversary="small-gap", **more):
    return {"masters": master, "adversaries": adversary, "experts": 10} | more


def advised(master, adversary="markov-source", loss="square", **more):
    return against(master, adversary, experts="constant:value=[0.1,0.4,0.5,0.9]", loss=loss) | more


HEDGE_RATES = ("static", "time", "time-cbl", "doubling", "small-loss", "self-confident", "best-loss")
FPL_RATES = ("static", "time", "self-confident", "best-loss", "actual-loss")
RIVALS = (
    *("ftl", "adahedge", "flipflop", "adanormalhedge", "fixed-share", "ml-poly", "ml-prod", "boa", "coin-betting"),
    *("tsallis-ftrl", "randomised-weighted-majority", "optimistic-hedge", "regret-matching", "regret-matching-plus"),
    *("blum-mansour", "per-expert-fpl"),
)
BANDITS = ("exp3-gains", "exp3-p", "tsallis-inf", "tsallis-inf:estimator=reduced-variance", "ucb1")
OBLIVIOUS = ("late-bloomer", "late-switch", "phases", "hidden-best", "multi-scale-walk", "switching")
OUTCOMES = "recorded:outcomes=" + "0110100" * 30
SCENARIOS = {
    **{f"hedge, {rate}": against(f"hedge:rate={rate}") for rate in HEDGE_RATES},
    **{f"fpl, {rate}": against(f"fpl:rate={rate}", "chaser") for rate in FPL_RATES},
    **{f"{master}, drift": against(master, "drift") for master in RIVALS},
    **{f"{master}, arms": against(master, "drift", feedback="bandit") for master in BANDITS},
    **{f"hedge, {adversary}": against("hedge", adversary) for adversary in OBLIVIOUS},
    "adahedge, one replica": against("adahedge", "gaussian", replicas=1),
    "adahedge, random delay": against("adahedge", "gaussian", delay=(0, 20)),
    "exp3-ix, random delay": against("exp3-ix:rate=time", feedback="bandit", delay=(0, 20)),
    "hedge, predictor": against("hedge", "predictor"),
    "self-play, payoffs": {"game": "chicken", "players": ["regret-matching", "optimistic-hedge"]},
    "hedge, fixed rate and priors": against("hedge:eta=0.3,complexities=log", "drift"),
    "hedge, weights": against("hedge:play=weights", "chaser"),
    "hedge, adaptive": against("hedge", "chaser:noise=0.2"),
    "hedge, one replica": against("hedge", replicas=1),
    "hedge, wide": against("hedge", "chaser", replicas=1500, rounds=40),
    "hedge, unbounded": against("hedge:eta=0.1", "gaussian"),
    "fpl, oblivious": against("fpl", "fair-coins", rounds=2000),
    "fpl, general": against("fpl:rate=best-loss,tuning=general,complexities=log"),
    "fpl, general by time": against("fpl:tuning=general", rounds=2000, replicas=1),
    "fpl, one draw": against("fpl:draws=once", "threshold-tracker", experts=2),
    "fpl, weights": against("fpl:play=weights"),
    "fpl, many experts": against("fpl", experts=60),
    "infeasible": against("infeasible-fpl"),
    "gumbel": against("gumbel-fpl", "chaser"),
    "hierarchy": against("hierarchy"),
    "adahedge": against("adahedge", "gaussian"),
    "squint": against("squint", "switching"),
    "ftl": against("ftl", "alternating", experts=2),
    "lazy": against("shrinking-dartboard", "predictor"),
    "informed": against("hedge", "greedy"),
    "clairvoyant": against("fpl", "clairvoyant"),
    "simulator": against("hedge", "simulator"),
    **{f"{master}, bandit": against(master, feedback="bandit") for master in ("exp3", "exp3-ix", "ucb1", "thompson")},
    "exp3, adaptive": against("exp3:rate=time", "chaser", feedback="bandit"),
    "exp3-ix, adaptive": against("exp3-ix:rate=time", "chaser", feedback="bandit"),
    "exp3, full feedback": against("exp3"),
    "exp3-p": against("exp3-p", "adaptive-exp3-trap", feedback="bandit", experts=2),
    "bandit-fpl": against("bandit-fpl", feedback="bandit"),
    "exp3, graph": against("exp3", feedback="graph:shape=path"),
    "exp3-ix, graph": against("exp3-ix", feedback="graph:shape=path"),
    "labels": against("exp3", feedback="labels:p=0.5"),
    "arms": against("exp4", "chaser", feedback="bandit", experts="mixtures:advice=[[1,0,0],[0.2,0.3,0.5]]"),
    "fixed delay": against("hedge", delay=3),
    "random delay": against("hedge:rate=doubling", "chaser", delay=(0, 5)),
    "bandit, random delay": against("exp3", feedback="bandit", delay=(1, 4)),
    "sleep": against("fpl", deadline=1, latency=1),
    "bandit, sleep": against("exp3-ix", feedback="bandit", deadline=2, latency=1),
    "entry": against("fpl:tuning=general", experts=arena.Countable(enters=lambda i: i**2)),
    "advice": advised("hedge", OUTCOMES),
    "advice, weights": advised("fpl:play=weights", OUTCOMES),
    "advice, rescaled": advised("hedge", OUTCOMES, "square:low=0,high=3"),
    "advice, learning experts": against("weighted-majority", "habit-learner", experts=["markov", "markov:order=2"]),
    "advice, informed": advised("hedge:play=weights", "opposer"),
    "advice, log loss": advised("bayes", loss="log"),
    "advice, bandit": advised("exp3", OUTCOMES, feedback="bandit"),
    "gradient": advised("ml-poly:play=weights", OUTCOMES, gradient=True),
    "context": against("winnow", "sparse-concept:irrelevant=3", experts=["winnow", "perceptron"]),
    "decisions": against("kalai-vempala", "chaser", decisions="grid", experts=None),
    "semi-bandit": against("semi-bandit-fpl", "bernoulli", decisions="grid", experts=None, feedback="bandit"),
    "self-play": {"game": "weighted-rps", "players": ["hedge", "fpl"]},
    "self-play, draws": {"game": "shapley", "players": "exp3", "feed": "draws", "feedback": "bandit"},
    "self-play, alternating": {"game": "weighted-rps", "players": "regret-matching-plus", "alternate": True},
    "metrics": against("hedge", "chaser", metrics=["swap", "interval", "switches"]),
    "own master": against(Plain()),
    "own master, adaptive": against(Plain(), "chaser"),
    "own master, one replica at a time": against(OneReplica(), "chaser"),
    "own master, no law": against(Stays(), "predictor"),
    "own game": against("hedge", Buyer(), game=Pricing()),
    "own function": against("fpl", lambda rng, experts: rng.uniform(experts)),
}


def played(name, **options):
    scenario = arena.Scenario(**{"rounds": 200, "replicas": 5, "seed": 7} | SCENARIOS[name])
    with tempfile.TemporaryDirectory() as folder:
        summary = arena.run(scenario, out=folder, progress=False, workers=1, **options).summary
    return {"digest": summary["digest"], "losses": [match["mean_loss"] for match in summary["matches"]]}


def assert_as_recorded(name, **options):
    recorded, found = json.loads(RECORDED.read_text()), played(name, **options)
    assert found["losses"] == pytest.approx(recorded[name]["losses"], rel=1e-9)
    assert found["digest"] == recorded[name]["digest"] or recorded["machine"] != MACHINE


@pytest.mark.parametrize("name", SCENARIOS)
def test_play_is_unchanged(name):
    assert_as_recorded(name)


def match_of(name):
    return plan(arena.Scenario(**{"rounds": 200} | SCENARIOS[name])).matches[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SCENARIOS if why_not_fused(match_of(name)) is None])
def test_fused_play_is_the_same(name):
    assert_as_recorded(name, engine="fused")


if __name__ == "__main__":
    known = json.loads(RECORDED.read_text()) if RECORDED.exists() else {"machine": MACHINE}
    RECORDED.write_text(json.dumps(known | {name: played(name) for name in SCENARIOS if name not in known}, indent=1))
