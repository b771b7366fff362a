"""An adversary that follows a plan, in which a round may aim at the master."""

from typing import Any, ClassVar

import attrs
import numpy as np

import arena

from .predictor import Predictor, State
from .saved import Saved

NOBODY, LAST_CHOICE, PREDICTED, HEAVIEST, HEAVIER_HALF, DRAWN = range(6)


@attrs.frozen(eq=False)
class Playbook(Saved):
    """A searched adversary. A row holds a round's losses and then an aim, which raises some of them to 1."""

    kind = "playbook"
    aims: ClassVar[tuple[tuple[str, str], ...]] = (
        ("nobody", "oblivious"),
        ("the last choice", "adaptive"),
        ("the predicted choice", "adaptive"),
        ("the heaviest expert", "informed"),
        ("the heavier half", "informed"),
        ("the expert drawn", "clairvoyant"),
    )
    """Whom each aim hits, and the sight that this takes. An aim of -c hits the c heaviest experts."""

    def __attrs_post_init__(self) -> None:
        rows = self.rows
        self.require(rows.ndim == 2 and len(rows) and rows.shape[1] >= 2, "a row holds n losses and an aim")
        self.require(((rows[:, :-1] >= 0) & (rows[:, :-1] <= 1)).all(), "its losses must lie in [0, 1]")
        known = range(-self.natural_experts, len(self.aims))
        self.require(np.isin(rows[:, -1], known).all(), f"an aim is one of {known[0]} to {known[-1]}")

    @property
    def sight(self) -> Any:  # type: ignore[override]
        aims = self.rows[:, -1]
        return self.aims[int(np.where(aims < 0, HEAVIEST, aims).max())][1]

    @property
    def natural_experts(self) -> int:
        return int(self.rows.shape[1] - 1)

    @property
    def natural_rounds(self) -> int:
        return len(self.rows)

    def init(self, game: arena.Game, rng: arena.Rng) -> State | None:
        return Predictor().init(game, rng) if PREDICTED in self.rows[:, -1] else None

    def move(self, state: State | None, view: arena.View) -> arena.Array:
        return self.follow(np.tile(self.rows[view.round - 1], (view.rng.replicas, 1)), state, view)

    def follow(self, rows: arena.Array, state: State | None, view: arena.View) -> arena.Array:
        """The losses, given this round's row for each replica."""
        losses, aims, n = np.array(rows[:, :-1], order="F"), rows[:, -1], view.game.experts
        guess = None if state is None else Predictor().prediction(state)
        for aim, experts in ((LAST_CHOICE, view.last_choice), (PREDICTED, guess), (DRAWN, view.choice)):
            if experts is not None:
                aimed = np.flatnonzero(aims == aim)
                losses[aimed, experts[aimed]] = 1
        counts = np.where(aims == HEAVIEST, 1, np.where(aims == HEAVIER_HALF, (n + 1) // 2, -aims))
        aimed = np.flatnonzero(counts > 0)
        if aimed.size and view.weights is not None:
            ranks = np.argsort(-view.weights[aimed], axis=1, kind="stable").argsort(axis=1)
            losses[aimed] = np.maximum(losses[aimed], ranks < counts[aimed, None])
        return losses

    def update(self, state: State | None, reveal: arena.Reveal) -> State | None:
        return None if state is None else Predictor().update(state, reveal)
