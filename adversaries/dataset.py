"""A labelled data set as a stream: the features are the context, and the label is the outcome."""

from typing import Any

import attrs
import numpy as np

import arena


@attrs.frozen(eq=False)
class Dataset(arena.Adversary):
    """Serves the rows of an SVMlight file, or of arrays, in order or shuffled; past the end it starts again."""

    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    rows: Any = None
    """A dense array or a SciPy sparse matrix."""
    labels: Any = attrs.field(default=None, converter=attrs.converters.optional(np.asarray))
    classes: tuple[Any, ...] | None = attrs.field(default=None, converter=arena.as_tuple)
    """The order in which ties are broken. By default that of first appearance."""
    shuffle: bool = False
    """Whether each replica gets its own order."""
    plain_text = ("labels", "classes")
    withheld = ("path",)
    sets = "outcome"

    def __attrs_post_init__(self) -> None:
        from scipy.sparse import csr_array

        rows, labels = self.rows, self.labels
        if rows is None and self.path is not None:
            data = arena.read_svmlight(self.path)
            rows, labels = data.matrix, np.array(data.labels)
        if rows is None or labels is None:
            raise arena.InputError("A data set needs path=FILE, or rows and labels.")
        object.__setattr__(self, "rows", csr_array(rows, dtype=float))
        object.__setattr__(self, "labels", np.array(labels.tolist()))
        if self.rows.shape[0] != len(labels):
            raise arena.InputError(f"There are {self.rows.shape[0]} rows but {len(labels)} labels.")

    @property
    def features(self) -> int:
        return int(self.rows.shape[1])

    @property
    def alphabet(self) -> tuple[Any, ...]:
        return self.classes or tuple(dict.fromkeys(self.labels.tolist()))

    @property
    def natural_rounds(self) -> int:
        return len(self.labels)

    def footprint(self, game: arena.Game) -> int:
        return len(self.labels)

    def init(self, game: arena.Game, rng: arena.Rng) -> Any:
        if self.shuffle:
            return rng.uniform(len(self.labels)).argsort(axis=1)
        return np.broadcast_to(np.arange(len(self.labels)), (rng.replicas, len(self.labels)))

    def served(self, state: Any, round: int) -> arena.Array:
        return state[:, (round - 1) % len(self.labels)]

    def context(self, state: Any, view: arena.View) -> arena.Array:
        return self.rows[self.served(state, view.round)].toarray()

    def move(self, state: Any, view: arena.View) -> arena.Array:
        return view.game.encode(self.labels[self.served(state, view.round)])
