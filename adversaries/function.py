"""A plain function as the adversary.

>>> import arena
>>> result = arena.run(masters="ftl", adversaries=lambda t: [t % 2, 1 - t % 2], rounds=4, replicas=1)
>>> result.replicas["expected_loss"][0]
3.0
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import attrs

import arena

SIGHT_NEEDED = {
    **dict.fromkeys(("t", "round", "rng", "game", "experts"), "oblivious"),
    **dict.fromkeys(("view", "last_choice", "last_prediction"), "adaptive"),
    **dict.fromkeys(("weights", "advice", "prediction"), "informed"),
    "choice": "clairvoyant",
}
"""In the order of the sights."""


@attrs.frozen
class Function(arena.Adversary):
    """A function that is given what its parameters name, such as t, rng or last_choice, and has the sight for that."""

    function: Callable[..., Any]
    sets: Literal["losses", "outcome"] = "losses"  # type: ignore[misc]
    loss_range: tuple[float, float] | None = attrs.field(default=(0.0, 1.0), converter=arena.as_tuple)  # type: ignore[misc]

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if strange := [name for name in self.wanted if name not in SIGHT_NEEDED]:
            raise arena.InputError(
                f"A function that plays the adversary cannot be given '{strange[0]}'. "
                f"Name its parameters from: {', '.join(SIGHT_NEEDED)}."
            )

    @cached_property
    def wanted(self) -> list[str]:
        parameters = arena.parameters_of(self.function)
        return [
            each.name
            for each in parameters
            if each.default is each.empty or (each.default is None and each.name in SIGHT_NEEDED)
        ]

    @property
    def sight(self) -> Any:  # type: ignore[override]
        return next((SIGHT_NEEDED[name] for name in reversed(SIGHT_NEEDED) if name in self.wanted), "oblivious")

    def move(self, state: None, view: arena.View) -> Any:
        offered = view._asdict() | {"t": view.round, "view": view, "experts": view.game.experts}
        return self.function(**{name: offered[name] for name in self.wanted})
