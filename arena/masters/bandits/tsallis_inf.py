"""Tsallis-INF (Zimmert and Seldin 2021), which is near the best on adversarial and on stochastic losses alike.

    w_i = 1 / (eta_t (S_i - min S) / 2 + y)^2,    with the y that makes them sum to 1

    importance        eta_t = 2 / sqrt(t)    e_I = x / w_I
    reduced-variance  eta_t = 4 / sqrt(t)    e_i = b_i + [i = I] (x - b_i) / w_i,  b_i = 1/2 if w_i >= 16 / t, else 0

>>> import arena
>>> result = arena.run(masters="tsallis-inf", adversaries="bernoulli:p=[0.2,0.8]", feedback="bandit", rounds=200)
>>> result.verdicts["verdict"].to_list()
['holds', 'holds', 'holds']
"""

import math
from typing import Any, Literal

import attrs

from arena.core.bounds import Bound, Tally, Theorem, only_if_tuned
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.steps import Steps
from arena.core.weighted import tsallis_weights
from arena.kernels.compiler import step
from arena.kernels.layout import Array, picked
from arena.masters.bandits.estimates import OnEstimates, on_pseudo_regret, plus_at_choice, weight_of_choice

SOURCE = "Zimmert and Seldin 2021, Theorem 1"


@step
def weights(first_rate: float, totals: Array, turn: Turn) -> Array:
    eta = first_rate / math.sqrt(turn.round)
    return tsallis_weights(totals, eta / 2, turn.awake)


@step
def add_importance_weighted(first_rate: float, totals: Array, feedback: Feedback) -> Array:
    return plus_at_choice(totals, feedback, feedback.actual / weight_of_choice(feedback))


@step
def add_with_reduced_variance(first_rate: float, totals: Array, feedback: Feedback) -> Array:
    baseline = (feedback.weights >= 16 / feedback.round) / 2
    loss = feedback.actual - picked(baseline, feedback.choice)
    return plus_at_choice(totals + baseline, feedback, loss / weight_of_choice(feedback))


@attrs.frozen
class TsallisINF(OnEstimates):
    """The best of both worlds: regret of order sqrt(n T) on any losses, and ln T on stochastic ones."""

    estimator: Literal["importance", "reduced-variance"] = "importance"
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """eta_t = eta / sqrt(t), in place of 2 or 4, per unit of the game's own loss."""

    def steps(self, game: Game) -> Steps:
        if self.estimator == "importance":
            return Steps(self.eta * game.scale if self.eta else 2.0, weights, add_importance_weighted)
        return Steps(self.eta * game.scale if self.eta else 4.0, weights, add_with_reduced_variance)

    def bounds(self, game: Game) -> list[Bound]:
        n, T, ln_T = game.experts, game.rounds, math.log(game.rounds)
        if self.estimator == "importance":
            allowed, formula = 4 * math.sqrt(n * T) + 1, "4 sqrt(n T) + 1"
            each, rest, by_gaps = 4 * ln_T + 12, 4 * ln_T + 8, "sum (4 ln T + 12) / D_i + 4 ln T + 8"
        else:  # The paper has 10 n ln T, where its proof gives 14 n ln T.
            allowed, formula = 2 * math.sqrt(n * T) + 14 * n * ln_T + 16, "2 sqrt(n T) + 14 n ln T + 16"
            each, rest, by_gaps = ln_T + 3, 28 * n * ln_T + 32, "sum (ln T + 3) / D_i + 28 n ln T + 32"

        def with_gaps(tally: Tally) -> Any:
            inverses = 1 / tally.gaps[tally.gaps > 0]
            return each * inverses.sum() + rest + 2 * inverses.max(initial=0) + 1.5 * math.sqrt(n)

        text = f"max_i E[u - s_i] <= {by_gaps} + 2 / min D + 1.5 sqrt(n)"
        stochastic = Theorem(
            "Tsallis-INF, by gaps", with_gaps, text, SOURCE, "mean", metric="pseudo-regret", assumes="fixed-gaps"
        )
        adversarial = on_pseudo_regret("Tsallis-INF", lambda tally: allowed, formula, SOURCE)
        return only_if_tuned([*adversarial, stochastic], eta=self.eta)
