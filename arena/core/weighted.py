"""Bases for masters that are defined by their weights, and the arithmetic that they share."""

import math
from collections.abc import Awaitable
from types import CoroutineType
from typing import Any, ClassVar, Literal, cast

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Law, Master
from arena.core.rng import Rng
from arena.core.steps import Steps, parts_of_reply
from arena.core.validation import as_numbers
from arena.errors import Foul, InputError
from arena.kernels.bandits import inverse_squares
from arena.kernels.compiler import inlined_step
from arena.kernels.layout import Array, by_expert, least, places_of_least, zeros
from arena.kernels.odds import exponential_shares, proportions, relative_odds

NEEDS_RANGE = (
    "it needs bounded losses, and these have no stated range: scale them to [0, 1], state the range of the loss or the "
    "adversary (for forecasts, with --range), or take a master that is free of scale, such as adahedge"
)
Complexities = Literal["uniform", "log"] | tuple[float, ...] | None


@attrs.frozen
class WeightedMaster(Master):
    """A master that follows an expert drawn from its weights, or plays the weights. A new one writes `weights`."""

    play: Literal["draw", "weights"] = attrs.field(default="draw", kw_only=True)
    """Follow one expert, drawn by weight, or play the weights themselves."""
    takes_infinite_losses: ClassVar[bool] = True

    def weights(self, state: Any, turn: Turn) -> Any:
        """Return (replicas, experts) probabilities. Any weight left on a sleeping expert goes to the others."""
        return parts_of_reply(self.reply_by_steps("weights", state, turn))[0]

    @property
    def randomised(self) -> bool:
        return self.play == "draw"

    @property
    def gives_law(self) -> Law:
        return True

    def needs_range(self) -> bool:
        """Whether the rule makes sense only on losses in [0, 1]."""
        return True

    def refusal(self, game: Game) -> str | None:
        if not self.randomised and game.loss is not None and not game.loss.convex:
            return "a weighted forecast takes a convex loss; use play=draw"
        if game.loss is not None and game.loss.may_be_infinite and not self.takes_infinite_losses:
            return "its arithmetic needs finite losses, and the log loss can be infinite"
        return NEEDS_RANGE if self.needs_range() and not game.bounded else None

    def decide(self, state: Any, turn: Turn) -> Decision:
        if type(self).weights is WeightedMaster.weights:
            weights, notes, choice = parts_of_reply(self.reply_by_steps("weights", state, turn))
            if choice is not None:
                raise Foul("gave a choice from its step, though Arena draws for it,", advice="Extend arena.Master.")
            return self.commit(weights, turn, **(notes._asdict() if notes else {}))
        weights = self.weights(state, turn)
        if isinstance(weights, CoroutineType):
            return cast(Decision, self._commit_when_ready(weights, turn))
        return self.commit(weights, turn)

    async def _commit_when_ready(self, weights: Awaitable[Any], turn: Turn) -> Decision:
        return self.commit(await weights, turn)

    def commit(self, weights: Any, turn: Turn, **notes: Any) -> Decision:
        """Return the decision for these weights, with a draw from them if the master is randomised."""
        weights = as_numbers(weights, (turn.rng.replicas, turn.game.experts), "weights")
        if turn.awake is not None and weights[~turn.awake].any():
            weights = normalise(weights, turn.awake)
        return Decision(turn.rng.untapped_choice(weights) if self.randomised else None, weights, notes=notes)


@inlined_step
def add_losses(parameters: Any, totals: Array, feedback: Feedback) -> Array:
    """Return the totals after a round. It is the update of every TotalsMaster."""
    return totals + feedback.losses


class TotalsMaster(WeightedMaster):
    """A master whose state is the experts' loss totals. Its exact worst case can be computed."""

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts) if self.batch else np.zeros(game.experts)

    def update(self, state: Array, feedback: Feedback) -> Array:
        return add_losses(None, state, feedback)

    def completed(self, steps: Steps) -> Steps:
        """Return its steps, with the update that adds up the losses."""
        if steps.update is not None:
            raise InputError(f"{type(self).__name__} has an update among its steps, so extend arena.WeightedMaster.")
        return Steps(steps.parameters, steps.reply, add_losses)

    def state_from_totals(self, game: Game, totals: Array) -> Array | None:
        return totals


@inlined_step
def if_awake(values: Array, awake: Array | None, otherwise: Any) -> Array:
    """Return the values of the awake experts, and `otherwise` for those who sleep."""
    if awake is None:
        return values
    return np.where(awake, values, otherwise)


@inlined_step
def normalise(mass: Array, awake: Array | None = None) -> Array:
    """Return weights proportional to the mass of the awake experts; equal weights where they have none."""
    if hasattr(mass, "holds_intervals"):  # They cannot enter a kernel. numba leaves this branch out.
        return mass.normalised()  # type: ignore[attr-defined]
    if mass.ndim == 1:
        return _normalise_rows(mass[None], None if awake is None else awake[None])[0]
    return _normalise_rows(mass, awake)


@inlined_step
def _normalise_rows(mass: Array, awake: Array | None) -> Array:
    if awake is None:
        return proportions(by_expert(mass)).T
    usable = np.where(awake, mass, 0.0)
    return proportions(by_expert(np.where(usable.any(axis=1, keepdims=True), usable, awake))).T


@inlined_step
def odds(totals: Array, rate: Any, complexities: Array, awake: Array | None = None) -> Array:
    """Return exp(-rate * total - complexity), relative to the awake leader, so that it never underflows for all."""
    rates = np.asarray(rate, np.float64).ravel()
    if awake is None:
        return relative_odds(by_expert(totals), rates, complexities).T
    return relative_odds(by_expert(np.where(awake, totals, np.inf)), rates, complexities).T * awake


@inlined_step
def softmax(logits: Array, awake: Array | None = None) -> Array:
    """Return weights proportional to exp(logit) among the awake experts.

    >>> softmax(np.array([[-1000.0, -1001.0]])).round(6)
    array([[0.731059, 0.268941]])
    """
    if hasattr(logits, "holds_intervals"):
        return logits.softmax()  # type: ignore[attr-defined]
    if logits.ndim == 1:
        return normalise(odds(-logits[None], 1.0, np.zeros(len(logits)), awake))[0]
    return normalise(odds(-logits, 1.0, np.zeros(logits.shape[1]), awake))


@inlined_step
def exponential_weights(totals: Array, rate: Any, awake: Array | None = None) -> Array:
    """Return Hedge's weights under the uniform prior, for finite totals."""
    return exponential_shares(by_expert(if_awake(totals, awake, np.inf)), np.asarray(rate, np.float64).ravel()).T


@inlined_step
def tsallis_weights(totals: Array, rate: float, awake: Array | None = None) -> Array:
    """Return 1 / (rate (total - least total) + y)^2 for the awake experts, with the y that makes them sum to 1."""
    usable = if_awake(totals, awake, np.inf)
    return normalise(inverse_squares(by_expert(rate * (usable - least(usable)))).T)


@inlined_step
def least_awake(scores: Array, awake: Array | None) -> Array:
    """Return each replica's awake expert with the least score, the lowest on a tie."""
    return places_of_least(by_expert(if_awake(scores, awake, np.inf)))


def complexities_for(stated: Complexities, game: Game) -> Array:
    """Return the complexities k_i: as stated, else those of the game's countable class, else ln n."""
    if stated is None and game.complexities is not None:
        k = game.complexities
    elif stated in (None, "uniform"):
        return np.full(game.experts, math.log(game.experts))
    elif stated == "log":
        return 0.5 + 2 * np.log(np.arange(1, game.experts + 1))
    else:
        k = as_complexities(stated)
    if k.shape != (game.experts,):
        raise InputError(f"There are {game.experts} experts but {k.size} complexities.")
    return k


def as_complexities(values: Any) -> Array:
    """Return the values as an array k, or raise InputError unless k >= 0 and the sum of exp(-k) is at most 1."""
    try:
        k = np.array(values, dtype=float, ndmin=1)
    except ValueError:
        raise InputError(f"Complexities are 'uniform', 'log' or a list of numbers, not {values!r}.") from None
    if not (np.isfinite(k) & (k >= 0)).all():
        raise InputError("Complexities must be finite and at least 0.")
    total = np.exp(-k).sum()
    if total > 1 + 1e-12:
        raise InputError(
            f"The sum of exp(-k) over the complexities is {total:.6g}, and the bounds need at most 1. "
            f"Add ln({total:.6g}) = {math.ceil(math.log(total) * 1e6) / 1e6:g} to every complexity."
        )
    return k


def collapse(k: Array) -> Any:
    """Return equal complexities as one number, so that a bound is checked against the best expert alone."""
    return float(k[0]) if (k == k[0]).all() else k
