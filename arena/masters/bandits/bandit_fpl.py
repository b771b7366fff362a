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
from typing import Literal

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.component import between
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.weighted import odds
from arena.errors import InputError
from arena.kernels.layout import Array, by_expert
from arena.kernels.quadrature import leader_probabilities
from arena.masters.bandits.estimates import OnEstimates, on_pseudo_regret, plus_at_choice, weight_of_choice


def resampling_tuning(game: Game, ones: float = 1) -> tuple[float, float, int]:
    """h, eta and M, for decisions with at most so many ones."""
    h, size = 1 + math.log(game.experts / ones), game.experts * game.rounds
    return h, math.sqrt(h / (2 * size)), math.ceil(math.sqrt(size / (2 * h)) / (math.e * ones))


@attrs.frozen
class BanditFPL(OnEstimates):
    """FPL on estimated losses: by exact importance weights, by geometric resampling, or in Poland's form."""

    estimator: Literal["exact", "resampling", "poland"] = "exact"
    rate: Literal["static", "time"] = "static"
    """Of the exact estimator: static knows the horizon, and time does not. The other two have their own rates."""
    cap: int | None = attrs.field(default=None, validator=between(1))
    """M of resampling, in place of its tuned value."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.rate == "time" and self.estimator == "resampling":
            raise InputError("estimator=resampling needs the horizon, so it has no rate=time.")
        if self.cap is not None and self.estimator != "resampling":
            raise InputError("cap goes with estimator=resampling.")

    @property
    def needs_horizon(self) -> bool:
        return self.estimator != "poland" and self.rate != "time"

    def eta_and_gamma(self, game: Game, round: int) -> tuple[float, float]:
        n, ln_n = game.experts, game.log_experts
        if self.estimator == "poland":
            a = (n**2 * ln_n / round) ** (1 / 3)
            return min(1, a) * a / n**2, min(1, a)
        if self.estimator == "resampling":
            _, eta, _ = resampling_tuning(game)
            return eta, 0
        return math.sqrt(ln_n / (n * (2 * round if self.rate == "time" else game.rounds))), 0

    def weights(self, totals: Array, turn: Turn) -> Array:
        (eta, gamma), n = self.eta_and_gamma(turn.game, turn.round), turn.game.experts
        law = leader_probabilities(by_expert(odds(totals, eta, np.zeros(n), turn.awake))).T
        if not gamma:
            return law
        return (1 - gamma) * law + gamma * (
            1 / n if turn.awake is None else turn.awake / turn.awake.sum(1, keepdims=True)
        )

    def update(self, totals: Array, feedback: Feedback) -> Array:
        game, weight = feedback.game, weight_of_choice(feedback)
        if self.estimator == "poland":
            _, gamma = self.eta_and_gamma(game, feedback.round)
            explored = gamma / (game.experts if feedback.awake is None else feedback.awake.sum(axis=1))
            factor = feedback.rng.bernoulli(explored / weight) / explored
        elif self.estimator == "resampling":
            *_, most = resampling_tuning(game)
            misses = np.floor(feedback.rng.exponential() / -np.log1p(-weight.clip(max=1 - 1e-16)))
            factor = np.minimum(self.cap or most, 1 + misses)
        else:
            factor = 1 / weight
        return plus_at_choice(totals, feedback, factor * feedback.actual)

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
        return [
            attrs.evolve(each, unmet=unmet)
            for each in on_pseudo_regret("Bandit FPL", lambda tally: allowed, formula, source)
        ]
