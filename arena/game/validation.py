"""Checks on the players' replies. Nothing is clipped or repaired."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from arena.errors import PlayerFault
from arena.game.losses import ZeroOne
from arena.game.messages import Decision, Turn
from arena.game.players import Master
from arena.game.rules import Game
from arena.kernels.forecasts import mix
from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import all_within, first_non_distribution

FLOAT, LARGEST = np.dtype(float), np.finfo(float).max


class Foul(PlayerFault):
    """A bad reply, before the referee has said whose and when."""

    def __init__(self, what: str, row: int | None = None) -> None:
        super().__init__(what)
        self.row = row

    def blame(self, player: str, round: int, replicas: range) -> PlayerFault:
        rows = replicas if self.row is None else replicas[self.row : self.row + 1]
        where = f"replica {rows[0]}" if len(rows) == 1 else f"replicas {rows[0]} to {rows[-1]}"
        return PlayerFault(f"The {player} {self} in round {round}, {where}.")


@contextmanager
def blaming(player: str, round: int, replicas: range) -> Iterator[None]:
    try:
        yield
    except Foul as foul:
        raise foul.blame(player, round, replicas) from None


def as_numbers(reply: Any, shape: tuple[int, ...], what: str, copy: bool = False) -> Array:
    """The reply as floats of the given shape. A reply without the replica axis stands for every replica."""
    if not copy and type(reply) is np.ndarray and reply.dtype is FLOAT and reply.shape == shape:
        return np.asfortranarray(reply)
    given = _as_array(reply, what)
    if given.shape == shape:
        return given.astype(FLOAT, "F", copy=copy)
    if given.shape != shape[1:]:
        raise Foul(f"gave {what} of shape {given.shape}, not {shape},")
    return np.array(np.broadcast_to(given, shape), dtype=float, order="F")


def _as_array(reply: Any, what: str) -> Array:
    try:
        given = np.asarray(reply)
    except ValueError:
        raise Foul(f"gave {what} with rows of different lengths") from None
    if given.dtype.kind not in "biuf":
        raise Foul(f"gave {repr(reply)[:60]} where {what} should be numbers")
    return given


def require(valid: Array, values: Array, what: str, rule: str) -> None:
    if not valid.all():
        place = tuple(np.argwhere(~valid)[0])
        column = f" for expert {place[1]}" if len(place) > 1 and values.shape[1] > 1 else ""
        raise Foul(f"gave the {what} {values[place]:g}{column}, which is not {rule},", int(place[0]))


def require_within(values: Array, interval: tuple[float, float] | None, what: str) -> None:
    low, high = interval or (-LARGEST, LARGEST)
    if not all_within(values.ravel("K"), float(low), float(high)):
        rule = f"in [{low:g}, {high:g}]" if interval else "finite"
        require((values >= low) & (values <= high), values, what, rule)


def _require_index(values: Array, count: int, what: str) -> None:
    valid = (values >= 0) & (values < count) & (values == np.floor(values))
    require(valid, values, what, f"one of 0 to {count - 1}")


def _require_forecast(game: Game, values: Array, what: str, gaps: bool = False) -> None:
    """Predictions and outcomes: labels, or numbers in the domain of the loss."""
    assert game.loss is not None
    if gaps:
        values = np.where(np.isnan(values), (game.loss.domain or (0,))[0], values)
    if game.labels is not None and (what == "outcome" or isinstance(game.loss, ZeroOne)):
        _require_index(values, game.labels, what)
    else:
        require_within(values, game.loss.domain, what)


def checked_context(reply: Any, game: Game, replicas: int) -> Array:
    context = as_numbers(reply, (replicas, game.features), "a context", copy=True)
    require_within(context, None, "feature")
    context.flags.writeable = False
    return context


def checked_advice(reply: Any, game: Game, replicas: int, size: int, may_abstain: bool) -> Array:
    given = _as_array(reply, "advice")
    if size == 1 and given.ndim < 2 and given.size in (1, replicas):
        reply = given.reshape((-1, 1) if given.size > 1 else 1)
    advice = as_numbers(reply, (replicas, size), "advice")
    _require_forecast(game, advice, "advice", may_abstain)
    return advice


def checked_move(reply: Any, game: Game, replicas: int, may_withhold: bool = False) -> Array:
    if game.loss is None:
        losses = as_numbers(reply, (replicas, game.experts), "losses", copy=True)
        require_within(losses, (0.0, 1.0), "loss")
        return losses
    outcome = as_numbers(reply, (replicas,), "outcomes", copy=True)
    _require_forecast(game, outcome, "outcome", may_withhold)
    return outcome


def checked_decision(reply: Any, master: Master, turn: Turn) -> Decision:
    """The decision in full: with the prediction that its choice or its weights come to."""
    if not isinstance(reply, Decision):
        raise Foul(f"gave a {type(reply).__name__}, not an arena.Decision,")
    game, shape = turn.game, (turn.rng.replicas, turn.game.experts)
    choice, weights, prediction, vector, notes = reply
    if (vector is None) != (game.decisions is None):
        raise Foul("gave no vector" if vector is None else "gave a vector in a game without a decision set")
    if vector is not None:
        vector = as_numbers(vector, shape, "a vector")
        require_within(vector, None, "coordinate")
        return Decision(vector=vector, notes=notes)
    if weights is not None:
        weights = _checked_weights(weights, shape, turn.awake)
    elif master.gives_law:
        raise Foul("declares that it gives its law, but gave no weights")
    if prediction is not None:
        if game.loss is None or master.randomised:
            raise Foul("gave a prediction, which takes an advice game and randomised = False,")
        prediction = as_numbers(prediction, shape[:1], "predictions")
        _require_forecast(game, prediction, "prediction")
        return Decision(None, weights, prediction, None, notes)
    if choice is not None:
        choice = _checked_choice(choice, shape, turn.awake)
        if turn.advice is not None:
            prediction = turn.advice[np.arange(len(choice)), choice]
    elif weights is None or master.randomised:
        raise Foul("gave no choice")
    elif turn.advice is not None:
        prediction = weighted_forecast(game, weights, turn.advice)
    return Decision(choice, weights, prediction, None, notes)


def weighted_forecast(game: Game, weights: Array, advice: Array) -> Array:
    if game.loss is None or not game.loss.convex:
        raise Foul("played its weights, which takes a convex loss,")
    return mix(by_expert(weights), by_expert(advice))


def _checked_weights(reply: Any, shape: tuple[int, int], awake: Array | None) -> Array:
    weights = as_numbers(reply, shape, "weights")
    row = first_non_distribution(by_expert(weights))
    if row >= 0:
        shown = np.array2string(weights[row], threshold=8, precision=4)
        raise Foul(f"gave the weights {shown}, which are not probabilities that sum to 1,", row)
    if awake is not None:
        require(awake | (weights == 0), weights, "weight", "0 although that expert is not awake")
    return weights


def _checked_choice(reply: Any, shape: tuple[int, int], awake: Array | None) -> Array:
    choice = reply
    if not (type(reply) is np.ndarray and reply.dtype == np.int64 and reply.shape == shape[:1]):
        numbers = as_numbers(reply, shape[:1], "choices")
        _require_index(numbers, shape[1], "choice")
        choice = numbers.astype(np.int64)
    if not all_within(choice, 0, shape[1] - 1):
        _require_index(choice, shape[1], "choice")
    if awake is not None:
        require(awake[np.arange(len(choice)), choice], choice, "choice", "an expert that is awake")
    return np.ascontiguousarray(choice)
