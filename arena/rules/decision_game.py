"""The linear game: the master plays a vector d from a decision set, and loses d . s where the adversary sets s.

The losses may have any range and either sign. The master sees them as they are, since a shift would change the game.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.core.decisions import GridPaths
from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.players import Master
from arena.core.rounds import Offer, Score
from arena.core.validation import as_numbers, checked_notes, require, require_within
from arena.errors import Foul
from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import moments
from arena.rules.loss_game import LossGame

SMALLEST_COORDINATE = 1e-9  # Under partial feedback, so that no master sees a loss by using next to none of it.


class DecisionGame(LossGame):
    """The master plays a vector from a decision set."""

    has_experts = False
    has_usual_rules = True

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if match.adversary.sets != self.sets:
            return super().refusal(match)
        return None if match.master.plays_vectors else ("master", "it picks experts, and this game has a decision set")

    def notes(self, game: Game) -> Iterator[str]:
        yield from super().notes(game)
        yield "Regret is against the best fixed decision."

    def checked_decision(self, reply: Any, master: Master, turn: Turn) -> Decision:
        if not isinstance(reply, Decision):
            raise Foul(f"gave a {type(reply).__name__}, not an arena.Decision,")
        if reply.vector is None:
            raise Foul("gave no vector")
        vector = as_numbers(reply.vector, (turn.rng.replicas, turn.game.experts), "a vector", copy=True)
        require_within(vector, None, "coordinate")
        decisions = turn.game.decisions
        if isinstance(decisions, GridPaths):
            valid = decisions.are_mixtures(vector)
            if not valid.all():
                row = int(valid.argmin())
                raise Foul("gave a vector that is no path across the grid, nor a mixture of paths,", row)
        if turn.game.hides_losses:  # Every coordinate that is used is shown.
            least = 1 if isinstance(decisions, GridPaths) else SMALLEST_COORDINATE
            require((vector == 0) | (abs(vector) >= least), vector, "coordinate", f"0 or of size at least {least:g}")
        return Decision(vector=vector, notes=checked_notes(reply.notes))

    def shown_choice(self, decision: Decision) -> Array | None:
        return decision.vector

    def score(
        self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array, losses: Array
    ) -> Score:
        loss = moments(by_expert(np.asarray(decision.vector)), by_expert(losses))[0]
        return Score(losses, loss, loss, np.zeros(len(loss)))

    def rivals(self, game: Game, totals: Array) -> Array:
        """Return the best decision's total, as a single column."""
        return (game.decision_set.cheapest(totals) * totals).sum(axis=1, keepdims=True)

    def total_range(self, game: Game) -> Interval:
        most = game.rounds * game.decision_set.largest_loss(game.loss_range)
        is_signed = not (game.decision_set.nonnegative and game.loss_range and game.loss_range[0] >= 0)
        return -most if is_signed else 0.0, most
