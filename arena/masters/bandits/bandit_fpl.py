"""Follow the Perturbed Leader for a bandit: I = argmin_i { eta_t S_i - q_i }, with three ways to estimate the loss.

    exact       e_I = x / w_I, by the exact law w   eta = sqrt(ln n / (n T)), or eta_t = sqrt(ln n / (2 n t))
    resampling  e_I = K x (Neu and Bartok 2016)     eta = sqrt(h / (2 n T)), with h = 1 + ln n
    poland      e_I = n x / gamma_t, when exploring (Poland 2005)

K counts fresh draws until I comes again, up to M = ceil(sqrt(n T / (2 h)) / e). It is geometric, and is drawn as such.

Poland's form explores uniformly with probability gamma_t = min(1, a), where a = (n^2 ln n / t)^(1/3), and learns
only then. Its rate is gamma_t a / n^2. Here I is drawn from the mixture, and after it whether that was exploration,
which has the same joint law.

>>> import arena
>>> arena.run(masters="bandit-fpl:estimator=resampling", adversaries="chaser", feedback="bandit", rounds=200).violated
False
"""

import math
from typing import Literal, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.steps import Steps
from arena.core.weighted import if_awake, normalise, odds
from arena.errors import InputError
from arena.kernels.compiler import step
from arena.kernels.layout import Array, by_expert
from arena.kernels.quadrature import integrate, quadrature_rule
from arena.masters.bandits.estimates import OnEstimates, on_pseudo_regret, plus_at_choice, weight_of_choice


def resampling_tuning(game: Game, ones: float = 1) -> tuple[float, float, int]:
    """h, eta and M, for decisions with at most so many ones."""
    h, size = 1 + math.log(game.experts / ones), game.experts * game.rounds
    return h, math.sqrt(h / (2 * size)), math.ceil(math.sqrt(size / (2 * h)) / (math.e * ones))


class Parameters(NamedTuple):
    eta: float
    """The rate in place of the tuned one, or 0."""
    is_static: bool
    cap: int
    nodes: Array
    masses: Array
    """The quadrature rule for the law of the choice."""


@step
def law(parameters: Parameters, totals: Array, eta: float, awake: Array | None) -> Array:
    relative = by_expert(odds(totals, eta, np.zeros(totals.shape[1]), awake))
    return integrate(relative, parameters.nodes, parameters.masses).T


@step
def rate_of(parameters: Parameters, game: Game, round: int) -> float:
    if parameters.eta:
        return parameters.eta / (1.0 if parameters.is_static else math.sqrt(round))
    return math.sqrt(game.log_experts / (game.experts * (game.rounds if parameters.is_static else 2 * round)))


@step
def weights(parameters: Parameters, totals: Array, turn: Turn) -> Array:
    return law(parameters, totals, rate_of(parameters, turn.game, turn.round), turn.awake)


@step
def add_exact_estimate(parameters: Parameters, totals: Array, feedback: Feedback) -> Array:
    return plus_at_choice(totals, feedback, 1 / weight_of_choice(feedback) * feedback.actual)


@step
def add_resampled_estimate(parameters: Parameters, totals: Array, feedback: Feedback) -> Array:
    misses = np.floor(feedback.rng.exponential() / -np.log1p(-weight_of_choice(feedback).clip(max=1 - 1e-16)))
    return plus_at_choice(totals, feedback, np.minimum(parameters.cap, 1 + misses) * feedback.actual)


@step
def polands_rates(game: Game, round: int) -> tuple[float, float]:
    """Return eta and gamma."""
    a = math.pow(game.experts**2 * game.log_experts / round, 1 / 3)
    return min(1.0, a) * a / game.experts**2, min(1.0, a)


@step
def polands_weights(parameters: Parameters, totals: Array, turn: Turn) -> Array:
    (eta, gamma), uniform = polands_rates(turn.game, turn.round), normalise(np.ones_like(totals), turn.awake)
    return (1 - gamma) * law(parameters, totals, eta, turn.awake) + gamma * uniform


@step
def add_if_exploring(parameters: Parameters, totals: Array, feedback: Feedback) -> Array:
    _, gamma = polands_rates(feedback.game, feedback.round)
    explored = gamma / if_awake(np.ones_like(totals), feedback.awake, 0.0).sum(axis=1)
    factor = feedback.rng.bernoulli(explored / weight_of_choice(feedback)) / explored
    return plus_at_choice(totals, feedback, factor * feedback.actual)


@attrs.frozen
class BanditFPL(OnEstimates):
    """FPL on estimated losses: by exact importance weights, by geometric resampling, or in Poland's form."""

    estimator: Literal["exact", "resampling", "poland"] = "exact"
    rate: Literal["static", "time"] = "static"
    """Of the exact estimator: static knows the horizon, and time does not. The other two have their own rates."""
    cap: int | None = attrs.field(default=None, validator=between(1))
    """M of resampling, in place of its tuned value."""
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one. With rate=time, eta_t = eta / sqrt(t)."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.rate == "time" and self.estimator == "resampling":
            raise InputError("estimator=resampling needs the horizon, so it has no rate=time.")
        if self.cap is not None and self.estimator != "resampling":
            raise InputError("cap goes with estimator=resampling.")
        if self.eta is not None and self.estimator == "poland":
            raise InputError("estimator=poland sets its own rate, so it takes no eta.")

    @property
    def needs_horizon(self) -> bool:
        return self.estimator != "poland" and self.rate != "time"

    def parameters(self, game: Game) -> Parameters:
        _, tuned, most = resampling_tuning(game)
        eta = self.eta * game.scale if self.eta else tuned if self.estimator == "resampling" else 0.0
        return Parameters(eta, self.rate == "static", self.cap or most, *quadrature_rule(game.experts))

    def steps(self, game: Game) -> Steps:
        if self.estimator == "poland":
            return Steps(self.parameters(game), polands_weights, add_if_exploring)
        update = add_exact_estimate if self.estimator == "exact" else add_resampled_estimate
        return Steps(self.parameters(game), weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        size, ln_n = game.experts * game.rounds, game.log_experts
        derived = "derived from the master inequality of Hutter and Poland 2005"
        allowed, formula, source = {
            "poland": (4 * (size * math.sqrt(ln_n)) ** (2 / 3), "4 (n T sqrt(ln n))^(2/3)", "Poland 2005, re-derived"),
            "resampling": (3 * math.sqrt(2 * size * (1 + ln_n)), "3 sqrt(2 n T (1 + ln n))", "Neu and Bartok 2016"),
            "exact": (2 * math.sqrt(size * ln_n), "2 sqrt(n T ln n)", derived),
            "time": (2 * math.sqrt(2 * size * ln_n), "2 sqrt(2 n T ln n)", derived),
        }["time" if (self.estimator, self.rate) == ("exact", "time") else self.estimator]
        *_, most = resampling_tuning(game)
        unmet = f"it needs a cap of at least {most}" if (self.cap or most) < most else None
        if self.eta and self.estimator == "resampling":
            unmet = "it is proved for the tuned eta, and another was given"
        elif self.eta:
            last, times = rate_of(self.parameters(game), game, game.rounds), 1 if self.rate == "static" else 2
            allowed, formula = ln_n / last + times * size * last, f"ln(n) / eta_T + {times} n T eta_T"
        return [
            attrs.evolve(each, unmet=unmet)
            for each in on_pseudo_regret("Bandit FPL", lambda tally: allowed, formula, source)
        ]
