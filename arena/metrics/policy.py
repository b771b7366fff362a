"""Policy regret (Arora, Dekel and Tewari 2012):    u - min_i L_i

L_i is what choosing expert i in every round would have lost, against the same adversary with the same random numbers.
It is computed by playing n copies of the match beside it. Against an oblivious adversary it is the ordinary regret.

>>> import arena
>>> adversary = "reactive:losses=[[0.5,0.7],[0,0.2]]"
>>> result = arena.run(masters="hedge", adversaries=adversary, metrics="policy", rounds=100, replicas=2000)
>>> [round(result.matches[column][0]) for column in ("expected_regret", "expected_policy")]
[3, 26]
"""

from typing import Any

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.match import Match
from arena.core.metric import Metric, Played, RegretMetric
from arena.kernels.layout import Array, picked
from arena.rules.copies import Copies, why_no_copies

MOST_EXPERTS = 1000  # The copies of one replica then have a million losses in each round.
WORKING_ARRAYS = 4  # Of a copy's losses, that a round holds at once.


class PolicyRegret(RegretMetric):
    """The master's loss less what the best fixed choice would have lost, had the adversary reacted to that."""

    takes_stretches = True
    needs_each_round = False

    def in_block(self, match: Match, replicas: range) -> Metric:
        is_oblivious = match.adversary.sight == "oblivious"
        return self if is_oblivious else _AgainstCopies(FixedChoices(match, replicas), label=self.label)

    def update(self, regret: Array, played: Played) -> Array:
        return played.where_wanted(played.regrets).max(axis=1)


class FixedChoices:
    """The totals L_i of one block. Both forms of the metric read them, so each round is played once."""

    def __init__(self, match: Match, replicas: range) -> None:
        self.match, self.replicas = match, replicas
        self.copies: Copies | None = None
        self.totals: Any = 0.0
        self.least: dict[int, Array] = {}
        """min_i L_i after each round of the latest stretch."""

    def least_after(self, rounds: range) -> Array:
        """Return min_i L_i after each of these rounds, which are the next or among the latest."""
        experts = self.match.game.experts
        self.copies = self.copies or Copies(self.match, self.replicas, experts)
        choices, played = np.arange(experts).repeat(len(self.replicas)), max(self.least, default=0)
        if rounds.start > played:
            self.least = {}
        for round in range(played + 1, rounds.stop):
            self.totals = self.totals + picked(self.copies.next_round(choices).score.losses, choices)
            self.least[round] = self.totals.reshape(experts, -1).min(axis=0)
        return np.concatenate([self.least[round] for round in rounds])


@attrs.frozen
class _AgainstCopies(RegretMetric):
    fixed: FixedChoices
    takes_stretches = True

    def refusal(self, game: Game) -> str | None:
        if game.experts > MOST_EXPERTS:
            return f"it plays a copy of the match for each expert, and takes at most {MOST_EXPERTS:,}"
        return why_no_copies(self.fixed.match)

    def footprint(self, game: Game) -> int:
        others = sum(player.footprint(game) for player in self.fixed.match.players[1:])
        return 0 if self.refusal(game) else game.experts * (WORKING_ARRAYS * game.experts + others)

    def init(self, game: Game, replicas: int) -> tuple[Array, Array]:
        return np.zeros(replicas), np.zeros(replicas)

    def update(self, state: tuple[Array, Array], played: Played) -> tuple[Array, Array]:
        rounds = range(int(np.min(played.round)), int(np.max(played.round)) + 1)
        return played.running_sum(state[0], played.own), self.fixed.least_after(rounds)

    def value(self, state: tuple[Array, Array]) -> Array:
        own, least = state
        return own - least
