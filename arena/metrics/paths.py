"""How far the weights and the losses move from round to round."""

from typing import Literal, NamedTuple

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.metric import Metric, Played, RegretMetric
from arena.kernels.layout import Array, zeros


class Path(NamedTuple):
    last: Array
    length: Array


class PathLength(Metric):
    """The base of the metrics that add up how far a vector moves in each round."""

    def init(self, game: Game, replicas: int) -> Path:
        return Path(zeros(replicas, game.experts), np.zeros(replicas))

    def value(self, path: Path) -> Array:
        return path.length


class Switches(PathLength):
    """Half the distance that the weights travel, sum |w_t - w_(t-1)|_1 / 2. On draws, the number of switches."""

    has_two_forms = True
    takes_stretches = True

    def of_step(self, distance: Array) -> Array:
        """Return a round's term, for the L1 distance that the weights moved in it."""
        return distance / 2

    def update(self, path: Path, played: Played) -> Path:
        weights = played.weights.copy(order="F")
        before = played.previous(path.last, weights)
        step = before.any(axis=1) * self.of_step(abs(weights - before).sum(axis=1))
        return Path(weights, played.running_sum(path.length, step))

    def range(self, game: Game) -> Interval:
        return 0.0, (game.rounds - 1) * float(self.of_step(np.array(2.0)))


class WeightPath(Switches):
    """W = sum |w_t - w_(t-1)|_1 ^ 2."""

    def of_step(self, distance: Array) -> Array:
        return distance**2


@attrs.frozen
class SwitchingCost(RegretMetric):
    """The regret plus c for each switch."""

    c: float = attrs.field(default=1.0, validator=between(0))
    takes_stretches = True

    def init(self, game: Game, replicas: int) -> tuple[Path, Array]:
        return Switches().init(game, replicas), np.zeros(replicas)

    def update(self, state: tuple[Path, Array], played: Played) -> tuple[Path, Array]:
        return Switches().update(state[0], played), played.regrets.max(axis=1)

    def value(self, state: tuple[Path, Array]) -> Array:
        path, regret = state
        return regret + self.c * path.length

    def range(self, game: Game) -> Interval | None:
        regret = super().range(game)
        return None if regret is None else (regret[0], regret[1] + self.c * game.rounds)


@attrs.frozen
class LossPath(PathLength):
    """With d = s_t - s_(t-1) and s_0 = 0: P = sum max_i d_i^2, or with norm=span, H = sum (max d - min d)^2."""

    norm: Literal["max", "span"] = "max"
    takes_stretches = True

    def update(self, path: Path, played: Played) -> Path:
        step = played.losses - played.previous(path.last, played.losses)
        size = abs(step).max(axis=1) if self.norm == "max" else np.ptp(step, axis=1)
        return Path(played.losses, played.running_sum(path.length, size**2))

    def range(self, game: Game) -> Interval | None:
        if game.loss_range is None:
            return None
        return (0.0, game.rounds * (4 * max(map(abs, game.loss_range))) ** 2)
