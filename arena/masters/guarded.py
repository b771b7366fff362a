"""ML-Poly, guarded by the plain mean and the median: the default for tables of forecasts.

1. ML-Poly, in opera's form, forecasts with w_i ~ max(R_i, 0) / (B^2 + V_i), where B is the largest regret so far.
2. AdaHedge mixes that forecast, the mean and the median by their true losses, at eta = ln(3) / (Delta + S).
   Delta sums its mixability gaps, and S is the largest spread of the three losses so far.
3. A round's regrets are scaled down so that none is above 2 B, and its three losses so that their spread is at
   most 2 S. So one wild forecast counts as two bad ones. While B or S is 0, four times the experts' median loss (the
   lower, of two) stands in for it.
4. Let m be the lower median of the experts' mean losses. An expert is set aside, as if asleep, while both its mean loss
   and its latest loss are above 100 m. So a column in another unit does no harm, and an expert that was wild once
   returns after its next good round. Steps 1 to 3 do not learn from the round that sets it aside, nor from a late
   outcome of a round in which it took part and raised the loss of the mean above 100 m.

The parts are those of Gaillard, Stoltz and van Erven (2014) and de Rooij et al. (2014). The whole has no proved bound.

>>> import arena
>>> combiner = arena.Combiner(["good", "biased", "flaky"], "guarded-ml-poly")
>>> for flaky in [101, 10_000, *[101] * 20]:
...     forecast = combiner.predict({"good": 100.5, "biased": 110, "flaky": flaky})
...     combiner.update(100)
>>> round(forecast)
101
"""

from typing import NamedTuple

import attrs
import numpy as np

from arena.game.component import between
from arena.game.declarations import is_built_in
from arena.game.losses import RealLoss, Square
from arena.game.messages import Decision, Feedback, Turn
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.weighted import WeightedMaster
from arena.kernels.guarded import ROUNDS_ASIDE, both_steps, learned, three_forecasts
from arena.kernels.layout import Array, by_expert

_FAR = (np.array(-np.inf), np.array(np.inf))


class State(NamedTuple):
    """What the master has learned, with a row for each replica. R and V are ML-Poly's."""

    R: Array
    V: Array
    totals: Array
    """AdaHedge's, of the three forecasts."""
    sizes: Array
    """B, S and Delta."""
    standing: Array
    """What decides who is set aside. kernels/guarded.py names its rows."""


@attrs.frozen
class GuardedMLPoly(WeightedMaster):
    """ML-Poly mixed with the mean and the median of the advice. It needs no range, and outlives a wild forecast."""

    set_aside: float | None = attrs.field(default=100.0, validator=between(1))
    """An expert sleeps while its losses are this many times the median expert's. With none, nobody is set aside."""
    needs_advice = True

    def refusal(self, game: Game) -> str | None:
        """Return why the game cannot be played, unless its loss is one that the kernels know."""
        is_known = isinstance(game.loss, RealLoss) and is_built_in(type(game.loss))
        return None if is_known else "it combines advice under the square, absolute, percentage or pinball loss"

    def init(self, game: Game, rng: Rng) -> State:
        """Return the state before any round."""
        shapes = [(game.experts,), (game.experts,), (3,), (3,), (ROUNDS_ASIDE + 1, game.experts)]
        return State(*(np.zeros((rng.replicas, *shape)) for shape in shapes))

    def decide(self, state: State, turn: Turn) -> Decision:
        """Weigh the experts, and note the three forecasts and who took part in them."""
        weights, forecasts, playing = three_forecasts((*state,), by_expert(turn.advice), turn.awake)
        return self.commit(weights.T, turn, forecasts=forecasts, playing=playing)

    def update(self, state: State, feedback: Feedback) -> State:
        """Learn from one round's outcomes."""
        game, outcome, awake = feedback.game, feedback.outcome, feedback.awake
        forecasts, playing = feedback.notes["forecasts"], feedback.notes["playing"]
        advice, slopes = by_expert(feedback.advice), _slopes(game, outcome)
        after = learned((*state,), forecasts, playing, advice, awake, outcome, slopes, game.gradient, self._hopeless)
        return State(*after)

    def decide_stretch(self, state: State, turn: Turn, outcomes: Array) -> tuple[Decision, State]:
        """Decide and learn for many rounds in one call."""
        advice, slopes = by_expert(turn.advice), _slopes(turn.game, outcomes)
        weights, after = both_steps((*state,), advice, outcomes, slopes, turn.game.gradient, self._hopeless)
        return self.commit(weights.T, turn), State(*after)

    def admit(self, state: State, newcomers: int) -> State:
        """Make room in the state for new experts, as if they had slept until now."""
        room = ((0, 0), (0, newcomers))
        standing = np.pad(state.standing, ((0, 0), *room))
        return state._replace(R=np.pad(state.R, room), V=np.pad(state.V, room), standing=standing)

    def rounds_aside(self, state: State) -> Array:
        """Return in how many scored rounds each expert was set aside, as (replicas, experts)."""
        return state.standing[:, ROUNDS_ASIDE]

    @property
    def _hopeless(self) -> float:
        """Return `set_aside` as the kernels take it."""
        return np.inf if self.set_aside is None else float(self.set_aside)


def _slopes(game: Game, outcomes: Array) -> Array | None:
    """Return the loss's slopes below and above each outcome, or None for the square loss, which has no fixed ones."""
    loss = game.loss_function
    return None if isinstance(loss, Square) else np.array([loss.gradient(far, outcomes) for far in _FAR], float)
