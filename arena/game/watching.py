"""Watching what a master's code looks at.

Code that never takes a random number and never reads its draw does the same on every path with these losses. So
one game in which it does neither proves that its weights ignore its draws there.
"""

from collections.abc import Iterator
from typing import Any

from arena.game.messages import Feedback, unwatched
from arena.kernels.layout import Array

RNG = Feedback._fields.index("rng")


class Watch:
    """It is the tap of the master's Rng, and its feedback passes through `watched`."""

    def __init__(self) -> None:
        self.took_numbers = self.read_its_draw = False

        def reading(value: Any) -> Any:
            self.read_its_draw = True
            return value

        class WatchedFeedback(Feedback):
            __slots__ = ()
            choice = property(lambda self: reading(unwatched(self, "choice")))
            actual = property(lambda self: reading(unwatched(self, "actual")))

            def __iter__(self) -> Iterator[Any]:
                return reading(super().__iter__())

            def __getnewargs__(self) -> tuple[Any, ...]:
                return tuple(tuple.__iter__(self))  # To be saved is not to be read.

            def __getitem__(self, index: Any) -> Any:
                return reading(super().__getitem__(index))

        self.feedback_class = WatchedFeedback

    def watched(self, feedback: Feedback, rng: Any) -> Feedback:
        if feedback.glimpse is not None:  # What it is shown then depends on its draw, or on a coin.
            self.read_its_draw = True
            return feedback._replace(rng=rng)
        return tuple.__new__(self.feedback_class, (*feedback[:RNG], rng, *feedback[RNG + 1 :]))  # A quick _replace.

    def __call__(self, uniforms: Array, rows: slice) -> Array:
        self.took_numbers = True
        return uniforms
