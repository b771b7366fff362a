"""Keeping the score of a block: its totals, and a checker for each bound. Runs, searches and far tails all use it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from arena.game.bounds import Bound
from arena.game.checking import Checker, for_formulas
from arena.game.facts import Observations, facts_of
from arena.game.formulas import blaming_formulas
from arena.game.hypotheses import why_not_applicable
from arena.game.messages import Feedback, Sight
from arena.game.players import Master
from arena.game.rules import Game
from arena.game.scoring import Round
from arena.game.totals import Totals
from arena.kernels.layout import Array


class Scorecard:
    """It follows every bound that may apply. Whether one does is known only once the master has been examined."""

    last: Feedback

    def __init__(self, game: Game, master: Master, sight: Sight, bounds: Sequence[Bound], replicas: range) -> None:
        self.game, self.master, self.replicas = game, master, replicas
        self.totals = Totals.start(game, len(replicas))
        self.scaled = self.totals
        """In the master's units, which are those of the bounds."""
        hoped = facts_of(master, Observations())
        self.checkers = [Checker(bound, replicas, why_not_applicable(bound, hoped, sight, game)) for bound in bounds]

    def add(self, played: Round) -> None:
        self.totals = self.totals.add(played.score, played.offer.asleep)
        self.scaled = self.scaled.add(played.seen, played.offer.asleep) if self.game.rescaled else self.totals
        if self.checkers:
            self.last = for_formulas(played.feedback)
            with self.blaming():
                for checker in self.checkers:
                    checker.step(self.scaled, self.last)

    def allowed_against_best(self, position: int) -> Array:
        """What that bound allows each replica now, in the units of the game; NaN where it makes no claim."""
        checker, final = self.checkers[position], self.totals.round == self.game.rounds
        if checker.reason is not None or not (checker.bound.anytime or final):
            return np.full(len(self.replicas), np.nan)
        with self.blaming():
            return checker.allowed_against_best(self.scaled, self.last) * self.game.scale

    def blaming(self) -> AbstractContextManager[None]:
        return blaming_formulas(self.master, self.totals.round, self.replicas)
