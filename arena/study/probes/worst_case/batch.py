"""Playing many candidate loss sequences as one block."""

from typing import NamedTuple

import attrs
import numpy as np

from arena.game import solo
from arena.game.checking import Checker
from arena.game.hypotheses import why_not_applicable
from arena.game.messages import Turn
from arena.game.players import Master
from arena.game.rng import Rng, stream_keys
from arena.game.rules import Game
from arena.game.scoring import Offer
from arena.game.tally import Tally
from arena.game.validation import blaming
from arena.kernels.layout import Array

NOISY_REPEATS = 32


class Outcome(NamedTuple):
    losses: Array
    """(candidates, rounds, experts), as they were played."""
    regret: Array
    pressure: dict[str, Array]
    """For each sure bound, how near each candidate came to it. Above 0 is a violation."""


def repeats(master: Master) -> int:
    """Replicas for each candidate: one, unless the master's loss depends on its draws."""
    return NOISY_REPEATS if master.randomised and (master.uses_own_draws or not master.gives_law) else 1


def play_candidates(master: Master, game: Game, seed: int, candidates: Array) -> Outcome:
    """A row that starts with -c stands for "hit the c heaviest experts", whichever they then are."""
    game = attrs.evolve(game, rounds=candidates.shape[1])
    times, losses = repeats(master), candidates.copy()
    keys = np.tile(stream_keys(seed, "master", range(times)), len(losses))
    rows, tally = range(len(keys)), Tally(game, len(keys))
    sure = [bound for bound in master.bounds(game) if bound.kind == "sure"]
    checkers = [Checker(b, rows) for b in sure if not why_not_applicable(b, master, "oblivious", game)]
    pressure = {checker.bound.name: np.full(len(keys), -np.inf) for checker in checkers}
    state = solo.init(master, game, Rng(keys, 0))
    for t in range(1, game.rounds + 1):
        with blaming(f"master '{master.label}'", t, rows):
            turn = Turn(game, t, Rng(keys, t))
            decision = solo.decide(master, state, turn)
            _aim(losses[:, t - 1], None if decision.weights is None else decision.weights[::times])
            move = np.asfortranarray(np.repeat(losses[:, t - 1], times, axis=0))
            played = solo.finish(master, state, turn, Offer(), decision, move)
            tally.add(played.score)
            tally.last = played.feedback
            for checker in checkers:
                checker.fold(tally)
                if checker.is_due(tally):
                    name = checker.bound.name
                    pressure[name] = np.maximum(pressure[name], checker.excess(tally).max(axis=1))
            state = solo.learn(master, state, played)
    regret = tally.regrets()[0].reshape(-1, times).mean(axis=1)
    return Outcome(losses, regret, {name: near.reshape(-1, times).max(axis=1) for name, near in pressure.items()})


def _aim(rows: Array, weights: Array | None) -> None:
    aimed = np.flatnonzero(rows[:, 0] < 0)
    if aimed.size:
        heaviness = np.zeros_like(rows[aimed]) if weights is None else weights[aimed]
        ranks = np.argsort(-heaviness, axis=1, kind="stable").argsort(axis=1)
        rows[aimed] = ranks < -rows[aimed, :1]
