"""Playing many candidate loss sequences as one block."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.game.facts import Facts, Observations, facts_of
from arena.game.hypotheses import why_not_applicable
from arena.game.match import Match
from arena.game.messages import View
from arena.game.plain_loop import rounds_of
from arena.game.players import Adversary
from arena.game.rng import stream_keys
from arena.game.rounds import Round
from arena.game.scorecard import Scorecard
from arena.game.seating import Seating
from arena.kernels.layout import Array
from arena.study.plan import stated_bounds

NOISY_REPEATS = 32


class Claim(NamedTuple):
    """Which of a master's bounds is meant. Names may repeat, and the list may change with the horizon."""

    position: int
    name: str


class Target(NamedTuple):
    """The match whose master is under attack, and what a first examination showed of it."""

    match: Match
    facts: Facts
    repeats: int = 1
    """Replicas for each candidate: several where its loss is random."""

    def over(self, rounds: int) -> "Target":
        return self._replace(match=attrs.evolve(self.match, game=attrs.evolve(self.match.game, rounds=rounds)))


def target_of(match: Match, seen: Observations) -> Target:
    facts = facts_of(match.master, seen)
    noisy = facts.why_no_law or facts.why_hidden_draws or seen.differs_by_choice
    return Target(match, facts, NOISY_REPEATS if noisy else 1)


class Outcome(NamedTuple):
    losses: Array
    """(candidates, rounds, experts), as they were played."""
    regret: Array
    pressure: dict[Claim, Array]
    """For each sure bound that applies, how near each candidate came to it. Above 0 is a violation."""


@attrs.frozen(eq=False)
class Candidates(Adversary):
    """Each sequence meets `times` replicas. A row that starts with -c becomes a loss for the c heaviest experts."""

    losses: Array
    times: int
    sight = "informed"

    def move(self, state: Any, view: View) -> Array:
        rows = self.losses[:, view.round - 1]
        if (aimed := np.flatnonzero(rows[:, 0] < 0)).size:
            heaviness = np.zeros_like(rows[aimed]) if view.weights is None else view.weights[aimed * self.times]
            ranks = np.argsort(-heaviness, axis=1, kind="stable").argsort(axis=1)
            rows[aimed] = ranks < -rows[aimed, :1]
        return np.repeat(rows, self.times, axis=0)


def play_candidates(target: Target, seed: int, candidates: Array, stream: str = "search") -> Outcome:
    """The master's random numbers come from the named stream. A run's is "master"."""
    (match, facts, times), losses = target.over(candidates.shape[1]), candidates.copy()
    bounds = {
        Claim(position, bound.name): bound
        for position, bound in enumerate(stated_bounds(match))
        if bound.kind == "sure" and not why_not_applicable(bound, facts, "oblivious", match.game)
    }
    card = Scorecard(attrs.evolve(match, metrics=()), list(bounds.values()), range(times * len(losses)))
    pressure = {claim: np.full(len(card.replicas), -np.inf) for claim in bounds}
    for played in rounds_against(match, stream_keys(seed, stream, range(times)), losses):
        card.add(played)
        for claim, checker in zip(bounds, card.checkers, strict=True):
            if checker.is_due(card.totals) and not checker.is_broken:
                pressure[claim] = np.fmax(pressure[claim], card.excess(checker))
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


def rounds_against(match: Match, keys: Array, losses: Array) -> Iterator[Round]:
    """Each candidate meets each of the master's keys. Rows that aim are filled in as they are played."""
    seating = Seating(attrs.evolve(match, adversary=Candidates(losses, len(keys))), range(len(keys) * len(losses)))
    seating.keys["master"] = np.tile(keys, len(losses))
    return rounds_of(seating)
