"""Feedback on a round that has not been scored yet. Many masters read only the losses, and need not wait for that."""

from collections.abc import Callable, Iterator
from typing import Any

from arena.game.messages import Feedback, Turn, unwatched
from arena.game.rng import Rng
from arena.kernels.layout import Array


def _on_demand(field: str) -> Any:
    return property(lambda feedback: getattr(feedback.scored(), field))


class UnscoredFeedback(Feedback):
    """Its master can tell no difference: if it looks at more than the losses, the round is scored there and then."""

    __slots__ = ()
    own, actual, choice, weights = map(_on_demand, ("own", "actual", "choice", "weights"))

    @classmethod
    def of(cls, turn: Turn, losses: Array, notes: Any, rng: Rng, score: Callable[[Feedback], Feedback]) -> Feedback:
        return cls(turn.game, turn.round, losses, [score], None, notes=notes, rng=rng)  # type: ignore[arg-type]

    def scored(self) -> Any:
        """In place of `own` it holds a list: with the function that scores the round, and then with the result."""
        held = unwatched(self, "own")
        if type(held) is not list:  # It is a copy, which was made from the scored fields.
            return Feedback._make(tuple.__iter__(self))
        if callable(held[0]):
            held[0] = held[0](self)
        return held[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.scored())

    def __getitem__(self, index: Any) -> Any:
        return self.scored()[index]

    def __reduce__(self) -> Any:
        return type(self.scored()), tuple(tuple.__iter__(self.scored()))

    def __repr__(self) -> str:
        return repr(self.scored())
