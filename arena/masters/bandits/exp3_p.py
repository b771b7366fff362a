"""Exp3 on gains, and Exp3.P (Auer, Cesa-Bianchi, Freund and Schapire 2002). Both mix in uniform exploration:

    w = (1 - gamma) softmax(eta G) + gamma / n,    G_i += ((1 - x) [i = I] + beta) / w_i

    on gains  gamma = sqrt(n ln n / ((e - 1) T))  eta = gamma / n                beta = 0
    Exp3.P    gamma = 1.05 sqrt(n ln n / T)       eta = 0.95 sqrt(ln n / (n T))  beta = sqrt(ln(n / delta) / (n T))

gamma is at most 1.

>>> import arena
>>> arena.run(masters=["exp3-gains", "exp3-p"], adversaries="chaser", feedback="bandit", rounds=200).violated
False
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.steps import Steps
from arena.core.weighted import exponential_weights
from arena.kernels.compiler import step
from arena.kernels.layout import Array
from arena.masters.bandits.estimates import (
    SURVEY,
    OnEstimates,
    deltas_of,
    on_pseudo_regret,
    on_the_tail,
    plus_at_choice,
    weight_of_choice,
)


class Tuning(NamedTuple):
    gamma: float
    eta: float
    beta: float = 0.0


@step
def weights(tuning: Tuning, gains: Array, turn: Turn) -> Array:
    gamma, eta, _ = tuning
    return (1 - gamma) * exponential_weights(-gains, eta, turn.awake) + gamma / turn.game.experts


@step
def add_gains(tuning: Tuning, gains: Array, feedback: Feedback) -> Array:
    if tuning.beta:
        gains += tuning.beta / np.where(feedback.weights > 0, feedback.weights, np.inf)
    return plus_at_choice(gains, feedback, (1 - feedback.actual) / weight_of_choice(feedback))


@attrs.frozen
class Exp3OnGains(OnEstimates):
    """The original Exp3, which estimates gains and explores uniformly."""

    gamma: float | None = attrs.field(default=None, validator=between(0, 1), kw_only=True)
    """The share of uniform exploration, in place of the tuned one."""
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one."""
    needs_horizon = True

    def with_given(self, tuned: Tuning, game: Game) -> Tuning:
        """Return the tuning, with any parameters that were given in the place of its own."""
        gamma = tuned.gamma if self.gamma is None else float(self.gamma)
        return tuned._replace(gamma=gamma, eta=self.eta * game.scale if self.eta else tuned.eta)

    def refusal(self, game: Game) -> str | None:
        return super().refusal(game) if self.tuning(game).eta else "with gamma=0 it needs an eta"

    def tuning(self, game: Game) -> Tuning:
        gamma = min(1.0, math.sqrt(game.experts * game.log_experts / ((math.e - 1) * game.rounds)))
        gamma = gamma if self.gamma is None else self.gamma
        return self.with_given(Tuning(gamma, gamma / game.experts), game)

    def steps(self, game: Game) -> Steps:
        return Steps(self.tuning(game), weights, add_gains)

    def bounds(self, game: Game) -> list[Bound]:
        if (self.gamma, self.eta) != (None, None):
            (gamma, eta, _), n, T = self.tuning(game), game.experts, game.rounds
            by_rates = game.log_experts / eta + (gamma + (math.e - 2) * eta * n) * T
            text, source = "ln(n) / eta + (gamma + (e - 2) eta n) T", "Auer et al. 2002, Theorem 3.1"
            unmet = None if eta * n <= gamma * (1 + 1e-12) else "it needs eta n <= gamma"
            stated = on_pseudo_regret("Exp3 on gains", lambda tally: by_rates, text, source)
            return [attrs.evolve(bound, unmet=unmet) for bound in stated]
        allowed = 2 * math.sqrt((math.e - 1) * game.experts * game.rounds * game.log_experts)
        source = "Auer et al. 2002, Corollary 3.2"
        return on_pseudo_regret("Exp3 on gains", lambda tally: allowed, "2 sqrt((e - 1) n T ln n)", source)


@attrs.frozen
class Exp3P(Exp3OnGains):
    """Exp3 with optimistic gains, whose regret is small with high probability."""

    delta: float | None = attrs.field(default=None, validator=between(0, 1, "()"))
    """The failure probability to tune for. Without one, beta has ln n, and its bound is for every delta."""
    beta: float | None = attrs.field(default=None, validator=between(0, 1), kw_only=True)
    """The bias of the gains, in place of the tuned one."""

    def tuning(self, game: Game) -> Tuning:
        n, T, ln_n = game.experts, game.rounds, game.log_experts
        beta = math.sqrt((ln_n - math.log(self.delta or 1)) / (n * T))
        beta = beta if self.beta is None else float(self.beta)
        tuned = Tuning(min(1.0, 1.05 * math.sqrt(n * ln_n / T)), 0.95 * math.sqrt(ln_n / (n * T)), beta)
        return self.with_given(tuned, game)

    def bounds(self, game: Game) -> list[Bound]:
        if (self.gamma, self.eta, self.beta) != (None, None, None):
            return [self._by_its_rates(game, delta) for delta in ([self.delta] if self.delta else deltas_of(game))]
        if self.delta is None:
            return list(self._for_every_delta(game))
        allowed = 5.15 * math.sqrt(game.experts * game.rounds * (game.log_experts - math.log(self.delta)))
        return [on_the_tail("Exp3.P", allowed, "5.15 sqrt(n T ln(n / delta))", f"{SURVEY}, Theorem 3.2", self.delta)]

    def _by_its_rates(self, game: Game, delta: float) -> Bound:
        (gamma, eta, beta), n, T = self.tuning(game), game.experts, game.rounds
        is_proved = 0 < beta <= 1 and (1 + beta) * eta * n <= gamma <= 0.5
        allowed = math.inf
        if is_proved:
            allowed = (
                (beta * n + gamma + (1 + beta) * eta * n) * T + math.log(n / delta) / beta + game.log_experts / eta
            )
        text = "(beta n + gamma + (1 + beta) eta n) T + ln(n / delta) / beta + ln(n) / eta"
        bound = on_the_tail("Exp3.P, by its rates", allowed, text, f"{SURVEY}, proof of Theorem 3.2", delta)
        return attrs.evolve(
            bound, unmet=None if is_proved else "it needs (1 + beta) eta n <= gamma <= 1/2 and beta > 0"
        )

    def _for_every_delta(self, game: Game) -> Iterator[Bound]:
        size, formula = game.experts * game.rounds, "5.15 sqrt(n T ln n) + sqrt(n T / ln n)"
        leading, slope = 5.15 * math.sqrt(size * game.log_experts), math.sqrt(size / game.log_experts)
        for delta in deltas_of(game):
            allowed = leading + slope * math.log(1 / delta)
            yield on_the_tail("Exp3.P", allowed, f"{formula} ln(1 / delta)", f"{SURVEY}, Theorem 3.2", delta)
        mean, source = f"E[u - min s] <= {formula}", f"{SURVEY}, Theorem 3.3"
        yield Theorem("Exp3.P, mean regret", lambda tally: leading + slope, mean, source, kind="mean")
