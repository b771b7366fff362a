"""Decision sets for the linear game, where a decision d costs d . s and the "experts" are coordinates."""

from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np

from arena.core.component import Component, between, positive
from arena.core.losses import Interval
from arena.kernels.layout import Array, zeros


@attrs.frozen
class Oracle(Component):
    """A decision set in R^dimension, known through its arg-min and Kalai and Vempala's constants."""

    argmin: Callable[[Array], Array]
    """From one vector of costs, which may be negative, to the cheapest decision."""
    dimension: int = attrs.field(validator=between(1))
    diameter: float = attrs.field(validator=positive)
    """At least the L1 distance between any two decisions."""
    max_loss: float = attrs.field(validator=positive)
    """At least a decision's loss in a round, and the difference between two decisions' losses, in its game."""
    nonnegative: bool = False
    """Whether every coordinate of every decision is at least 0."""
    batch: bool = False
    """Whether `argmin` takes (replicas, dimension) costs at once."""

    def largest_loss(self, loss_range: Interval | None) -> float:
        return self.max_loss

    def cheapest(self, costs: Array) -> Array:
        """Return the cheapest decision for each replica's costs."""
        costs = costs.copy()
        return np.asarray(self.argmin(costs) if self.batch else [self.argmin(row) for row in costs], float)


@attrs.frozen
class GridPaths(Component):
    """Paths across a grid of rows x columns cells, moving right or down. A coordinate is an edge.

    >>> GridPaths(1, 1).cheapest(np.array([[5.0, 1.0, 1.0, 5.0]]))  # top, bottom, left, right
    array([[0., 1., 1., 0.]])
    """

    rows: int = attrs.field(default=2, validator=between(1))
    columns: int = attrs.field(default=2, validator=between(1))
    nonnegative: ClassVar[bool] = True

    @property
    def dimension(self) -> int:
        return 2 * self.rows * self.columns + self.rows + self.columns

    @property
    def max_loss(self) -> float:
        return self.rows + self.columns

    @property
    def diameter(self) -> float:
        return 2 * self.max_loss

    def largest_loss(self, loss_range: Interval | None) -> float:
        """Return a limit on a path's loss in a round, and on the difference between two paths' losses."""
        low, high = loss_range or (-np.inf, np.inf)
        return self.max_loss * (max(high, 0) - min(low, 0))

    def _graph(self) -> tuple[Array, Array, Array]:
        """Return the nodes, and each edge's tail and head."""
        nodes = np.arange((self.rows + 1) * (self.columns + 1)).reshape(self.rows + 1, -1)
        tails = np.concatenate([nodes[:, :-1].ravel(), nodes[:-1].ravel()])
        return nodes, tails, np.concatenate([nodes[:, 1:].ravel(), nodes[1:].ravel()])

    def are_mixtures(self, vectors: Array) -> Array:
        """Whether each vector is a mixture of paths, that is, a flow of 1 from corner to corner."""
        nodes, tails, heads = self._graph()
        surplus = zeros(len(vectors), nodes.size)
        surplus[:, 0], surplus[:, -1] = 1, -1
        for flow, tail, head in zip(vectors.T, tails, heads, strict=True):
            surplus[:, tail] -= flow
            surplus[:, head] += flow
        return np.maximum(abs(surplus).max(axis=1), -vectors.min(axis=1)) <= 1e-6

    def cheapest(self, costs: Array) -> Array:
        """Return each replica's cheapest path, by dynamic programming: Dijkstra's algorithm forbids negative costs."""
        replicas = len(costs)
        nodes, tails, heads = self._graph()
        distance, arrival = zeros(replicas, nodes.size) + np.inf, zeros(replicas, nodes.size).astype(int)
        distance[:, 0] = 0
        for edge in np.argsort(heads, kind="stable"):
            through = distance[:, tails[edge]] + costs[:, edge]
            arrival[through < distance[:, heads[edge]], heads[edge]] = edge
            distance[:, heads[edge]] = np.minimum(through, distance[:, heads[edge]])
        path, every = zeros(replicas, self.dimension), np.arange(replicas)
        node = np.full(replicas, nodes.size - 1)
        for _ in range(self.rows + self.columns):
            path[every, arrival[every, node]] = 1
            node = tails[arrival[every, node]]
        return path


DecisionSet = Oracle | GridPaths
