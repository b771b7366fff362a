"""FPL with a rate for each expert (Hutter and Poland 2005, on expert-dependent rates).

    I_t = argmin_i { s_i(<t) + (k_i - q_i) / eta_ti },    eta_ti = sqrt(k_i / t) or sqrt(k_i / (s_i(<t) + 1))

No regret bound is known for it; the paper conjectures one. Only the infeasible form has a bound, and
that needs the term in the least complexity: r - s <= sqrt(T (k + 4)) is false when some k is small.

>>> import arena
>>> result = arena.run(masters="per-expert-fpl", adversaries="alternating", rounds=20, replicas=5)
>>> result.summary["matches"][0]["bounds"]
[]
"""

from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Hindsight, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import NEEDS_RANGE, Complexities, complexities_for, least_awake
from arena.kernels.compiler import step
from arena.kernels.layout import Array, as_row, zeros


class State(NamedTuple):
    totals: Array
    k: Array


@step
def perturbed_leader(by_time: bool, state: State, totals: Array, turn: Turn) -> Array:
    k = as_row(state.k)
    eta = np.sqrt(k / turn.round) if by_time else np.sqrt(k / (state.totals + 1))
    return least_awake(totals + (k - turn.rng.exponential(turn.game.experts)) / eta, turn.awake)


@step
def decide(by_time: bool, state: State, turn: Turn) -> Any:
    return None, (), perturbed_leader(by_time, state, state.totals, turn)


@step
def add_losses(by_time: bool, state: State, feedback: Feedback) -> State:
    return State(state.totals + feedback.losses, state.k)


@attrs.frozen
class PerExpertFPL(Master):
    """FPL with expert-dependent rates. It claims no bound and gives no law."""

    rate: Literal["time", "loss"] = "time"
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)

    def refusal(self, game: Game) -> str | None:
        return None if game.bounded else NEEDS_RANGE

    def positive_complexities(self, game: Game) -> Array:
        k = complexities_for(self.complexities, game)
        return np.where(k > 0, k, 1.0)  # Only a lone expert can have k = 0, and any rate serves for it.

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), self.positive_complexities(game))

    def steps(self, game: Game) -> Steps:
        return Steps(self.rate == "time", decide, add_losses)


@attrs.frozen
class InfeasiblePerExpertFPL(PerExpertFPL):
    """Expert-dependent rates with sight of the current round: the only form with a bound."""

    def revise(self, state: State, hindsight: Hindsight) -> Decision:
        return Decision(perturbed_leader(self.rate == "time", state, state.totals + hindsight.losses, hindsight.turn))

    def bounds(self, game: Game) -> list[Bound]:
        k = self.positive_complexities(game)
        return [
            Theorem(
                "Expert-dependent rates",
                lambda s: np.sqrt(s.round * k) + np.sqrt(s.round / k.min()),
                "E max_i [u - s_i - sqrt(T k_i)] <= sqrt(T / min k)",
                "Hutter and Poland 2005",
                kind="mean",
                unmet=None if self.rate == "time" else "it is stated for rate=time",
            )
        ]
