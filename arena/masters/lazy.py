"""Learners that seldom switch. c is the cost of a switch.

    Shrinking Dartboard (Geulen, Vocking and Winkler 2010) keeps its last choice with probability exp(-eta (its loss)),
    and otherwise draws from Hedge's weights, with eta = sqrt(ln n / ((c + 1/8) T)).

    The lazy leader (Kalai and Vempala 2005) draws each p_i once, uniform on [0, 1/e], with e = 1 / sqrt((1 + c) n T).
    It follows argmin_i { p_i + ceil(e (s_i(<t) - p_i)) / e }, which has the law of argmin_i { s_i(<t) + p_i }.

Their weights are the law of the choice given the losses alone. An adversary that sees the past choices defeats both.

>>> import arena
>>> result = arena.run(masters="shrinking-dartboard", adversaries=["drift", "chaser:noise=0"], rounds=100)
>>> result.verdicts.filter(name="With switching costs")["verdict"].to_list()
['holds', 'not-applicable']
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy.special import roots_sh_legendre

from arena.core.bounds import Bound, Formula, Theorem
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.weighted import NEEDS_RANGE, exponential_weights, normalise
from arena.kernels.games import least_with_uniform_noise
from arena.kernels.layout import Array, zeros

MOST_LAZY_EXPERTS = 100


@attrs.frozen
class Lazy(Master):
    c: float = attrs.field(default=1.0, validator=between(0))
    """The cost of a switch that it is tuned for, where a round's losses lie in [0, 1]."""
    needs_horizon = True

    def refusal(self, game: Game) -> str | None:
        return None if game.bounded else NEEDS_RANGE

    def stated(self, game: Game, switches: tuple[Formula, str, str], cost: tuple[float, str]) -> list[Bound]:
        """Each is a formula and its text; that on the switches has a source too."""
        shared: dict[str, Any] = {"kind": "mean", "against": "oblivious"}
        (most_switches, of_switches, source), (most_cost, of_cost) = switches, cost
        metric = f"switching-cost:c={self.c * game.scale!r}".removesuffix(".0")
        return [
            Theorem(
                "With switching costs",
                lambda s: most_cost,
                f"E[u + c switches - min s] <= {of_cost}",
                "derived",
                metric=metric,
                **shared,
            ),
            Theorem("Switches", most_switches, f"E[switches] <= {of_switches}", source, metric="switches", **shared),
        ]


class Dart(NamedTuple):
    totals: Array
    choice: Array
    chance_to_keep: Array


@attrs.frozen
class ShrinkingDartboard(Lazy):
    """Hedge's weights with few switches, against oblivious adversaries."""

    eta: float | None = attrs.field(default=None, validator=positive)
    """Per unit of the game's own loss, in place of the tuned rate."""
    gives_law = "marginal"
    ignores_own_draws = True

    def rate(self, game: Game) -> float:
        return self.eta * game.scale if self.eta else math.sqrt(game.log_experts / ((self.c + 1 / 8) * game.rounds))

    def init(self, game: Game, rng: Rng) -> Dart:
        return Dart(zeros(rng.replicas, game.experts), np.zeros(rng.replicas, int), np.zeros(rng.replicas))

    def decide(self, dart: Dart, turn: Turn) -> Decision:
        weights = exponential_weights(dart.totals, self.rate(turn.game), turn.awake)
        keeps = turn.rng.bernoulli(dart.chance_to_keep) & (weights[np.arange(len(weights)), dart.choice] > 0)
        return Decision(np.where(keeps, dart.choice, turn.rng.choice(weights)), weights)

    def update(self, dart: Dart, feedback: Feedback) -> Dart:
        return Dart(dart.totals + feedback.losses, feedback.choice, np.exp(-self.rate(feedback.game) * feedback.actual))

    def bounds(self, game: Game) -> list[Bound]:
        eta, ln_n = self.rate(game), game.log_experts
        switches = lambda s: np.minimum(eta * s.round, ln_n + eta * s.best), "min(eta T, ln n + eta min s)", "derived"
        return self.stated(
            game, switches, (ln_n / eta + (self.c + 1 / 8) * eta * game.rounds, "ln(n) / eta + (c + 1/8) eta T")
        )


class Grid(NamedTuple):
    totals: Array
    offsets: Array
    """e p, uniform on [0, 1]."""


@attrs.frozen
class LazyLeader(Lazy):
    """Follows the leader of totals that are rounded to a random grid, against oblivious adversaries."""

    e: float | None = attrs.field(default=None, validator=positive)
    """One over the grid's spacing, for losses in [0, 1], in place of its tuned value."""
    gives_law = "marginal"
    ignores_own_draws = True

    def refusal(self, game: Game) -> str | None:
        return (
            super().refusal(game)
            if game.experts <= MOST_LAZY_EXPERTS
            else f"it takes at most {MOST_LAZY_EXPERTS} experts"
        )

    def density(self, game: Game) -> float:
        return self.e or 1 / math.sqrt((1 + self.c) * game.experts * game.rounds)

    def init(self, game: Game, rng: Rng) -> Grid:
        return Grid(zeros(rng.replicas, game.experts), rng.uniform(game.experts))

    def decide(self, grid: Grid, turn: Turn) -> Decision:
        scaled = self.density(turn.game) * (
            grid.totals if turn.awake is None else np.where(turn.awake, grid.totals, np.inf)
        )
        nodes, masses = roots_sh_legendre(turn.game.experts // 2 + 1)
        law = least_with_uniform_noise(np.ascontiguousarray(scaled - scaled.min(axis=1, keepdims=True)), nodes, masses)
        return Decision((grid.offsets + np.ceil(scaled - grid.offsets)).argmin(axis=1), normalise(law, turn.awake))

    def update(self, grid: Grid, feedback: Feedback) -> Grid:
        return Grid(grid.totals + feedback.losses, grid.offsets)

    def bounds(self, game: Game) -> list[Bound]:
        e, size = self.density(game), game.experts * game.rounds
        switches = lambda s: e * size, "e n T", "Kalai and Vempala 2005, Lemma 1.2"
        return self.stated(game, switches, (1 / e + (1 + self.c) * e * size, "1 / e + (1 + c) e n T"))
