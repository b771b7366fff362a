"""Any master in batches (Arora, Dekel and Tewari 2012), for a small policy regret against adversaries with a memory.

Each choice is kept for tau rounds. The inner master plays J = ceil(T / tau) rounds, each with a batch's mean losses.
If it learns from its own loss alone and has the pseudo-regret R(J), and the losses depend on the last m choices,

    E[policy regret] <= tau R(J) + m J + tau

>>> import arena
>>> game = {"adversaries": "reactive", "feedback": "bandit", "rounds": 8000, "replicas": 1}
>>> (match,) = arena.run(masters="batched:master=(exp3),size=20", **game).summary["matches"]
>>> round(match["bounds"][0]["allowed"], 2)
1086.04
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, MeanTally, Theorem
from arena.core.component import between
from arena.core.declarations import declared
from arena.core.game import Game
from arena.core.messages import SIGHTS, Decision, Feedback, Turn
from arena.core.players import Law, Master
from arena.core.rng import Rng
from arena.core.rounds import Offer
from arena.errors import Foul
from arena.kernels.layout import Array, chosen, zeros
from arena.masters.bandits.exp3 import Exp3
from arena.rules import solo
from arena.rules.feedback.bandit import Bandit
from arena.rules.kinds import with_protocol


class State(NamedTuple):
    game: Game
    """The inner master's."""
    inner: Any
    heard: int
    """The rounds so far, of all batches."""
    decision: Decision
    """The inner master's, for this batch."""
    totals: Array
    """Of the losses that were seen in this batch."""


@attrs.frozen
class Batched(Master):
    """Keeps each choice of another master for a batch of rounds, and teaches it the batch's mean losses."""

    master: Master = attrs.Factory(Exp3)
    size: int | None = attrs.field(default=None, validator=between(1))
    """tau, the rounds of a batch. By default T^(1/3), rounded."""

    @property
    def randomised(self) -> bool:
        return self.master.randomised

    @property
    def gives_law(self) -> Law:
        """Within a batch the choice is known, so its law has all the weight there. A marginal law cannot say that."""
        law = declared(self.master, "gives_law")
        return False if law in (None, "marginal") else law

    @property
    def needs_horizon(self) -> bool:
        return self.size is None or self.master.needs_horizon

    def tau(self, game: Game) -> int:
        return self.size or round(math.cbrt(game.rounds))

    def inner_game(self, game: Game) -> Game:
        """Return the game of losses that the inner master plays, in the units of the outer one."""
        batches, losses = math.ceil(game.rounds / self.tau(game)), (0.0, game.scale) if game.bounded else None
        same: dict[str, Any] = {"feedback": game.feedback, "complexities": game.complexities, "deltas": game.deltas}
        return with_protocol(Game(game.experts, batches, stated_range=losses, **same))

    def refusal(self, game: Game) -> str | None:
        inner = self.master
        if inner.recorded or inner.is_async or inner.overrides("close") or inner.overrides("revise"):
            return "its inner master must run in this process, with plain methods, and decide before it sees a round"
        if inner.needs_advice or inner.plays_vectors or game.arms:
            return "its inner master must choose among experts by their losses alone"
        if game.longest_delay or game.entry is not None or game.feedback.tosses_coin:
            return "it must hear of every round at once, and be able to keep any choice"
        return inner.refusal(self.inner_game(game))

    def footprint(self, game: Game) -> int:
        return self.master.footprint(self.inner_game(game))

    def init(self, game: Game, rng: Rng) -> State:
        inner_game = self.inner_game(game)
        return State(
            inner_game, solo.init(self.master, inner_game, rng), 0, Decision(), zeros(rng.replicas, game.experts)
        )

    def decide(self, state: State, turn: Turn) -> Decision:
        if turn.awake is not None:
            raise Foul("cannot keep its choice where experts sleep,")
        batches, within = divmod(state.heard, self.tau(turn.game))
        if not within:
            return solo.decide(self.master, state.inner, Turn(state.game, batches + 1, turn.rng))
        choice, weights = state.decision.choice, state.decision.weights
        if choice is not None and weights is not None and self.randomised:
            weights = 1.0 * chosen(choice, turn.game.experts)
        return Decision(choice, weights)

    def update(self, state: State, feedback: Feedback) -> State:
        game, inner, heard, decision, totals = state
        tau = self.tau(feedback.game)
        if heard % tau == 0:
            decision = Decision(feedback.choice, feedback.weights, notes=feedback.notes)
        heard, totals = heard + 1, totals + feedback.seen_losses
        if heard % tau == 0:
            turn, losses = Turn(game, heard // tau, feedback.rng.split()), totals / tau
            losses = losses.clip(0, 1) * game.scale if game.bounded else losses
            inner = solo.learn(self.master, inner, solo.finish(self.master, inner, turn, Offer(), decision, losses))
            totals = np.zeros_like(totals)
        return State(game, inner, heard, decision, totals)

    def bounds(self, game: Game) -> list[Bound]:
        tau, inner_game = self.tau(game), self.inner_game(game)
        R, J = _pseudo_regret(self.master, inner_game), inner_game.rounds
        unmet = None if isinstance(game.feedback, Bandit) else "it needs bandit feedback"
        if R is None and unmet is None:
            unmet = (
                "the inner master states no bound on its mean regret, as one number and against adaptive adversaries"
            )
        return [
            Theorem(
                "Policy regret",
                lambda tally: tau * (R or 0) + tally.memory * J + tau,
                "E[policy regret] <= tau R(J) + m J + tau, with J = ceil(T / tau)",
                "after Arora, Dekel and Tewari 2012",
                kind="mean",
                metric="policy",
                assumes="memory",
                against="adaptive",
                survives={"hidden-draws"},
                unmet=unmet,
            )
        ]


def _pseudo_regret(master: Master, game: Game) -> float | None:
    """Return the least number that the master's bounds put on its pseudo-regret against all adaptive adversaries."""
    ends, found = MeanTally(game, np.outer([0.0, game.rounds], np.ones(game.experts))), []
    for bound in master.bounds(game):
        is_general = not (bound.unmet or bound.assumes) and SIGHTS.index(bound.against) >= SIGHTS.index("adaptive")
        if is_general and bound.kind == "mean" and bound.metric in ("regret", "pseudo-regret"):
            allowed = np.asarray(bound.allowed(ends))  # type: ignore[arg-type]
            found += [float(allowed.max())] if np.ptp(allowed) == 0 else []
    return min(found, default=None)
