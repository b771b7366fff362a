"""Feedback graphs (Mannor and Shamir 2011): a choice reveals its own loss and those of the experts it points to."""

from functools import lru_cache
from typing import Any, Literal

import attrs
import numpy as np

from arena.core.component import as_tuple, between
from arena.core.game import FeedbackModel, Game
from arena.core.messages import require_choice
from arena.errors import InputError
from arena.kernels.layout import Array

MOST_VERTICES = 3000  # Experts in a graph, which is built as a dense matrix.
MOST_FOR_EXACT_SIZE = 18  # Experts. The exact acyclic size takes a table of all their subsets.
SHAPES = {
    "empty": lambda i, j, n, size: i == j,
    "complete": lambda i, j, n, size: i + j >= 0,
    "path": lambda i, j, n, size: abs(i - j) <= 1,
    "cycle": lambda i, j, n, size: (abs(i - j) <= 1) | (abs(i - j) == n - 1),
    "star": lambda i, j, n, size: (i == j) | (i * j == 0),
    "cliques": lambda i, j, n, size: i // size == j // size,
    "order": lambda i, j, n, size: i <= j,
}


@attrs.frozen
class Graph(FeedbackModel):
    """The master sees the losses of its choice and of that expert's neighbours."""

    shape: Literal["empty", "complete", "path", "cycle", "star", "cliques", "order"] = "empty"
    """The star's centre is expert 0. In the order, an expert reveals those with higher numbers."""
    size: int = attrs.field(default=2, validator=between(1))
    """Of each clique."""
    edges: tuple[tuple[int, ...], ...] = attrs.field(default=(), converter=as_tuple)
    """Pairs of experts, such as [[0,1],[1,2]], which are added to the shape."""
    directed: bool = False
    """Whether the first of a pair reveals the second, and not the other way round too."""
    shows = "only the losses of the choice and its neighbours"

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        for edge in self.edges if isinstance(self.edges, tuple) else [self.edges]:
            if not (isinstance(edge, tuple) and len(edge) == 2 and all(type(end) is int and end >= 0 for end in edge)):
                raise InputError(f"An edge is a pair of experts' numbers, as in edges=[[0,1]], not {edge!r:.80}.")

    def refusal(self, game: Game) -> str | None:
        if game.decisions or game.arms:
            return "a feedback graph is between experts that the master follows"
        if game.experts > MOST_VERTICES:
            return f"a feedback graph takes at most {MOST_VERTICES:,} experts"
        if any(max(edge) >= game.experts for edge in self.edges):
            return f"an edge names an expert past the last, {game.experts - 1}"
        return None

    def seen(self, game: Game, choice: Array | None, coin: Array | None) -> Array:
        return np.asfortranarray(_reveals(self, game.experts)[require_choice(choice)])

    def chances(self, game: Game, weights: Array) -> Array:
        return np.asarray(_revealed_by(self, game.experts) @ weights.T).T

    def variance_factor(self, game: Game) -> float:
        return _acyclic_size(self, game.experts)

    def hides_losses(self, game: Game) -> bool:
        return not _reveals(self, game.experts).all()


@lru_cache(4)
def _reveals(graph: Graph, experts: int) -> Array:
    """Return the adjacency matrix: entry (i, j) says whether choosing i reveals the loss of j."""
    numbers = np.arange(experts)
    reveals = SHAPES[graph.shape](numbers[:, None], numbers, experts, graph.size)
    for tail, head in graph.edges:
        reveals[tail, head] = True
        reveals[head, tail] |= not graph.directed
    return reveals


@lru_cache(4)
def _revealed_by(graph: Graph, experts: int) -> Any:
    """Return the transposed adjacency matrix. It is sparse: a dense product's last digits depend on the block."""
    from scipy.sparse import csr_array

    return csr_array(_reveals(graph, experts).T, dtype=float)


@lru_cache(4)
def _acyclic_size(graph: Graph, experts: int) -> int:
    """Return the most experts among which no edges form a cycle. For a large graph, an upper limit on that."""
    reveals = _reveals(graph, experts)
    if experts > MOST_FOR_EXACT_SIZE:
        return _cliques_that_cover(reveals & reveals.T)
    subsets, bits = np.arange(2**experts), 1 << np.arange(experts)
    acyclic, size = subsets == 0, 0
    while acyclic.any():  # An acyclic set stays so when it gains an expert that points to none of its members.
        members, acyclic, size = subsets[acyclic], np.zeros_like(acyclic), size + 1
        for bit, pointed_to in zip(bits, reveals @ bits, strict=True):
            acyclic[members[members & pointed_to == 0] | bit] = True
    return size - 1


def _cliques_that_cover(mutual: Array) -> int:
    """Count the cliques of a greedy cover. An acyclic set has at most one expert from each."""
    left, count = np.ones(len(mutual), bool), 0
    while left.any():
        joinable, count = left.copy(), count + 1
        while joinable.any():
            member = joinable.argmax()
            left[member] = False
            joinable &= mutual[member] & left
    return count
