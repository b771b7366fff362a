"""The optimal learners for a known horizon, which look their weights up in the solved game of core/optimal.py.

For two experts the one for the regret is Cover's (1965). Between whole gaps it interpolates its weights. With two
experts the interpolated value is convex too, so the guarantee holds for all losses. With more, it is proved only for
0/1 losses. The one for a tail rounds its margins up.

>>> import arena
>>> result = arena.run(masters="minimax", adversaries="alternating", rounds=10, replicas=1)
>>> round(256 * result.replicas["expected_regret"][0], 6)
315.0
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Premise, Tally, Theorem
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.optimal import OptimalPlay, Recursion, table_of
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.layout import Array, zeros
from arena.kernels.scoring import ROUNDING

SOURCE = "the solved game"


class State(NamedTuple):
    totals: Array
    actual: Array
    """u, as a column. It is kept only for a tail."""


@attrs.frozen
class Minimax(WeightedMaster):
    """The learner with the least worst-case regret, or with the least chance that its regret reaches `exceed`."""

    exceed: float | None = attrs.field(default=None, validator=positive)
    """The actual regret to avoid, on losses scaled to [0, 1]."""
    needs_horizon = True

    @property
    def ignores_own_draws(self) -> bool:
        return self.exceed is None or not self.randomised

    def refusal(self, game: Game) -> str | None:
        too_large = OptimalPlay.refusal(game.experts, game.rounds) or self._recursion(game).refusal()
        return super().refusal(game) or too_large

    def footprint(self, game: Game) -> int:
        return 3 * game.experts**2

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, 1))

    def weights(self, state: State, turn: Turn) -> Array:
        game = turn.game
        for_the_mean = OptimalPlay(game.experts, game.rounds).weights(turn.round, state.totals)
        if self.exceed is None:
            return for_the_mean
        recursion = self._recursion(game)
        margins = np.ceil(recursion.start + 1 - (state.actual - state.totals) - ROUNDING)
        chances, for_the_tail = table_of(recursion).strategy(turn.round, margins - 1)
        # Once the game is won, any weights on the safe experts keep it so. Once it is lost, only the mean is left.
        weights = np.where(chances[:, None] == 0, normalise(for_the_mean, for_the_tail > 0), for_the_tail)
        return np.where(margins.min(axis=1, keepdims=True) <= 0, for_the_mean, weights)

    def update(self, state: State, feedback: Feedback) -> State:
        actual = state.actual if self.exceed is None else state.actual + feedback.actual[:, None]
        return State(state.totals + feedback.losses, actual)

    def state_from_totals(self, game: Game, totals: Array) -> State | None:
        return State(totals, zeros(len(totals), 1)) if self.exceed is None else None

    def symmetries(self, game: Game) -> list[str]:
        return ["shift", "permutation"]

    def bounds(self, game: Game) -> list[Bound]:
        recursion = self._recursion(game)
        value = table_of(recursion).value
        stated: dict[str, Any] = {"source": SOURCE, "anytime": False, "takes_stretches": True}
        if self.exceed is not None or game.experts > 2:
            stated |= {"fold": _count_fractions, "premise": Premise("every loss is 0 or 1", lambda s: s.memo == 0)}
        if self.exceed is None:
            return [Theorem("Minimax regret", lambda s: value, "l - s <= V(n, T)", **stated)]
        if not self.randomised:
            stated["unmet"] = "it is about a master that draws"
        stated |= {"kind": "tail", "delta": value} if value else {"observed": lambda s: s.actual - s.best}
        formula = f"P[u - s >= {self.exceed:g}] <= {value:.6g}"
        return [Theorem("Least tail", lambda s: recursion.start, formula, **stated)]

    def _recursion(self, game: Game) -> Recursion:
        return Recursion(game.experts, game.rounds, self.exceed)


def _count_fractions(count: Any, tally: Tally) -> Any:
    """Count the rounds in which some loss is neither 0 nor 1."""
    return tally.running_sum(count, (tally.last.losses % 1 != 0).any(axis=1, keepdims=True).astype(float))
