"""Playing many candidate loss sequences as one block."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from arena.game import solo
from arena.game.facts import Facts, Observations, facts_of
from arena.game.hypotheses import why_not_applicable
from arena.game.messages import Turn
from arena.game.players import Master
from arena.game.rng import Rng, stream_keys
from arena.game.rules import Game
from arena.game.scorecard import Scorecard
from arena.game.scoring import Offer, Round
from arena.game.validation import blaming
from arena.kernels.layout import Array

NOISY_REPEATS = 32


class Claim(NamedTuple):
    """Which of a master's bounds is meant. Names may repeat, and the list may change with the horizon."""

    position: int
    name: str


class Quarry(NamedTuple):
    """The master under attack, and what a first examination showed of it."""

    master: Master
    facts: Facts
    repeats: int = 1
    """Replicas for each candidate: several where its loss is random."""


def quarry_of(master: Master, seen: Observations) -> Quarry:
    facts = facts_of(master, seen)
    noisy = facts.why_no_law or facts.why_hidden_draws or seen.differs_by_choice
    return Quarry(master, facts, NOISY_REPEATS if noisy else 1)


class Outcome(NamedTuple):
    losses: Array
    """(candidates, rounds, experts), as they were played."""
    regret: Array
    pressure: dict[Claim, Array]
    """For each sure bound that applies, how near each candidate came to it. Above 0 is a violation."""


def play_candidates(quarry: Quarry, game: Game, seed: int, candidates: Array, stream: str = "search") -> Outcome:
    """A row that starts with -c stands for "hit the c heaviest experts", whichever they then are.

    The master's random numbers come from the named stream. A run's is "master".
    """
    (master, facts, times), losses = quarry, candidates.copy()
    game, rows = attrs.evolve(game, rounds=candidates.shape[1]), range(times * len(candidates))
    bounds = {
        Claim(position, bound.name): bound
        for position, bound in enumerate(master.bounds(game))
        if bound.kind == "sure" and not why_not_applicable(bound, facts, "oblivious", game)
    }
    card = Scorecard(game, master, "oblivious", list(bounds.values()), rows)
    pressure = {claim: np.full(len(rows), -np.inf) for claim in bounds}
    for played in rounds_against(master, game, stream_keys(seed, stream, range(times)), losses):
        card.add(played)
        for claim, checker in zip(bounds, card.checkers, strict=True):
            if checker.is_due(card.totals) and not checker.is_broken:
                with card.blaming():
                    pressure[claim] = np.fmax(pressure[claim], checker.excess(card.totals, card.last).max(axis=1))
    regret = card.totals.actual_regret if facts.why_no_law else card.totals.expected_regret
    return Outcome(
        losses,
        regret.reshape(-1, times).mean(axis=1),
        {
            claim: near.reshape(-1, times).max(axis=1)
            for (claim, near), checker in zip(pressure.items(), card.checkers, strict=True)
            if not checker.is_broken or near.max() > 0
        },
    )


def rounds_against(master: Master, game: Game, keys: Array, losses: Array) -> Iterator[Round]:
    """Each candidate meets each key. Rows that aim at the heaviest experts are filled in as they are played."""
    times, keys = len(keys), np.tile(keys, len(losses))
    state = solo.init(master, game, Rng(keys, 0))
    for t in range(1, game.rounds + 1):
        with blaming(f"master '{master.label}'", t, range(len(keys))):
            turn = Turn(game, t, Rng(keys, t))
            decision = solo.decide(master, state, turn)
            _aim(losses[:, t - 1], None if decision.weights is None else decision.weights[::times])
            move = np.asfortranarray(np.repeat(losses[:, t - 1], times, axis=0))
            played = solo.finish(master, state, turn, Offer(), decision, move)
            yield played
            state = solo.learn(master, state, played)


def _aim(rows: Array, weights: Array | None) -> None:
    aimed = np.flatnonzero(rows[:, 0] < 0)
    if aimed.size:
        heaviness = np.zeros_like(rows[aimed]) if weights is None else weights[aimed]
        ranks = np.argsort(-heaviness, axis=1, kind="stable").argsort(axis=1)
        rows[aimed] = ranks < -rows[aimed, :1]
