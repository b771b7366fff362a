"""Ways to play a game in a test without a run folder."""

import attrs
import numpy as np

import arena
from adversaries.table import Table
from arena.audit.examination import examine, observations
from arena.engine.referee import play
from arena.scenario.plan import plan
from arena.worst_cases import solving
from arena.worst_cases.solvers import search
from arena.worst_cases.target import target_of

SIX_ROUNDS = [(0.5, 0), (0, 1), (1, 0), (0, 1), (1, 0), (0, 1)]


def transcript(match, replicas):
    rounds = []
    play(match, replicas, lambda report: rounds.append(report.played))
    return rounds


def exchanged(played):
    """A row for each replica. A block has a mask of the awake only if somebody in it sleeps, so that is left out."""
    parts = [part for part in played.exchanged() if part is not played.offer.awake]
    return np.column_stack([part.reshape(len(part), -1) for part in parts])


def rounds_of(replicas=1, **scenario):
    return transcript(plan(arena.Scenario(**scenario)).matches[0], range(replicas))


def on_table(master, losses, replicas=1, **scenario):
    return rounds_of(replicas, masters=master, adversaries=Table(losses=losses), **scenario)


def weights_on(master, losses):
    return np.array([played.decision.weights[0] for played in on_table(master, losses)])


def expected_loss(master, losses):
    return sum(played.score.expected[0] for played in on_table(master, losses))


def target(spec, game):
    scenario = arena.Scenario(masters=spec, adversaries="fair-coins", experts=game.experts, rounds=game.rounds)
    match = plan(scenario).matches[0]
    return target_of(
        match, observations([examine(plan(attrs.evolve(scenario, rounds=min(game.rounds, 20))).matches[0])])
    )


def narrowed(attacked, solver, bound=None):
    """The bracket of a bound, or of the worst fixed sequence, after this solver alone."""
    bracket = solving.worst_mean(attacked, "oblivious") if bound is None else solving.posed(attacked, bound)
    solver.narrow(attacked, [bracket])
    return bracket


def searched(spec, game, share):
    """The largest regret that the search alone finds."""
    return narrowed(attrs.evolve(target(spec, game), effort=share), search).lower.tightness


def run_on(master, losses, replicas=1, **scenario):
    return arena.run(masters=master, adversaries=Table(losses=losses), replicas=replicas, **scenario)


def verdicts(result, match=0):
    return {bound["name"]: bound for bound in result.summary["matches"][match]["bounds"]}


def random_losses(seed, rounds, experts):
    """A mix of 0/1 and real losses."""
    rng = np.random.default_rng(seed)
    return np.where(
        rng.random((rounds, 1)) < 0.5, rng.integers(2, size=(rounds, experts)), rng.random((rounds, experts))
    )


def claiming(*bounds, base=None, **methods):
    methods = methods if base else {"weights": lambda self, totals, turn: arena.softmax(-totals, turn.awake)} | methods
    return type("Claimant", (base or arena.TotalsMaster,), {"bounds": lambda self, game: list(bounds), **methods})()


def only_verdict(master, **game):
    game = {"adversaries": "bernoulli", "rounds": 20, "replicas": 50} | game
    (verdict,) = arena.run(masters=master, **game).summary["matches"][0]["bounds"]
    return verdict
