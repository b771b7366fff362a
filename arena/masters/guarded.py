"""ML-Poly, guarded by the plain mean and the median: the default for tables of forecasts.

1. ML-Poly, in opera's form, forecasts with w_i ~ max(R_i, 0) / (B^2 + V_i), where B is the largest regret so far.
2. AdaHedge mixes that forecast, the mean and the median by their true losses, at eta = ln(3) / (Delta + S).
   Delta sums its mixability gaps, and S is the largest spread of the three losses so far.
3. A round's regrets are scaled down so that none is above 2 B, and its three losses so that their spread is at
   most 2 S. So one wild forecast counts as two bad ones. While B or S is 0, four times the experts' median loss (the
   lower, of two) stands in for it.
4. Let m be the lower median of the experts' mean squared errors, whatever the loss. An expert is set aside, as if
   asleep, while both its mean and its latest squared error are above 100 m. So a column in another unit does no harm,
   and an expert that was wild once returns after its next good round. Steps 1 to 3 do not learn from the round that
   sets it aside, nor from a late outcome of a round in which it took part and raised that of the mean above 100 m.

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

from arena.core.component import between
from arena.core.declarations import declared, replaced_method
from arena.core.game import Game
from arena.core.losses import RealLoss, Square
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster
from arena.kernels.compiler import step
from arena.kernels.guarded import ROUNDS_ASIDE, learned, three_forecasts
from arena.kernels.layout import Array, by_expert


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


class Parameters(NamedTuple):
    slopes: Array | None
    """The loss's, below and above the outcome. None is the square loss."""
    is_relative: bool
    gradient: bool
    hopeless: float
    """How many times the median expert's squared error sets an expert aside."""


class Notes(NamedTuple):
    forecasts: Array
    """Those of ML-Poly, the mean and the median."""
    playing: Array
    """The experts who took part in them."""


@step
def weigh(parameters: Parameters, state: State, turn: Turn) -> tuple[Array, Notes]:
    weights, forecasts, playing = three_forecasts(state[:], by_expert(turn.advice), turn.awake)
    return weights.T, Notes(forecasts, playing)


@step
def learn(parameters: Parameters, state: State, feedback: Feedback) -> State:
    unit_slopes, is_relative, gradient, hopeless = parameters
    advice, awake, outcome, notes = by_expert(feedback.advice), feedback.awake, feedback.outcome, feedback.notes
    slopes = _slopes_at(outcome, unit_slopes, is_relative)
    after = learned(state[:], notes["forecasts"], notes["playing"], advice, awake, outcome, slopes, gradient, hopeless)
    return State(*after)


@step
def _slopes_at(outcomes: Array, slopes: Array | None, is_relative: bool) -> Array | None:
    """Return the loss's slopes below and above each outcome, as (2, replicas)."""
    if slopes is None:
        return None
    return slopes / (np.abs(outcomes) if is_relative else np.ones(len(outcomes)))


@attrs.frozen
class GuardedMLPoly(WeightedMaster):
    """ML-Poly mixed with the mean and the median of the advice. It needs no range, and outlives a wild forecast."""

    set_aside: float | None = attrs.field(default=100.0, validator=between(1))
    """An expert sleeps while its squared errors are this many times the median expert's. With none, nobody does."""
    needs_advice = True

    def refusal(self, game: Game) -> str | None:
        """Return why the game cannot be played, unless its loss is one that the kernels know."""
        is_square = isinstance(game.loss, Square) and not replaced_method(game.loss, Square, ("__call__", "gradient"))
        is_known = is_square or (isinstance(game.loss, RealLoss) and declared(game.loss, "slopes"))
        return None if is_known else "it combines advice under the square, absolute, percentage or pinball loss"

    def init(self, game: Game, rng: Rng) -> State:
        """Return the state before any round."""
        shapes = [(game.experts,), (game.experts,), (3,), (3,), (ROUNDS_ASIDE + 1, game.experts)]
        return State(*(np.zeros((rng.replicas, *shape)) for shape in shapes))

    def steps(self, game: Game) -> Steps:
        slopes, is_relative = getattr(game.loss, "slopes", None) or (None, False)
        hopeless = np.inf if self.set_aside is None else float(self.set_aside)
        return Steps(Parameters(slopes, is_relative, game.gradient, hopeless), weigh, learn)

    def admit(self, state: State, newcomers: int) -> State:
        """Make room in the state for new experts, as if they had slept until now."""
        room = ((0, 0), (0, newcomers))
        standing = np.pad(state.standing, ((0, 0), *room))
        return state._replace(R=np.pad(state.R, room), V=np.pad(state.V, room), standing=standing)

    def rounds_aside(self, state: State) -> Array:
        """Return in how many scored rounds each expert was set aside, as (replicas, experts)."""
        return state.standing[:, ROUNDS_ASIDE]
