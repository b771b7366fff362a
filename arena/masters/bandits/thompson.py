"""Thompson sampling (Agrawal and Goyal 2013): play the arm with the least draw from Beta(1 + ones, 1 + zeros).

A loss x counts as a one with probability x. Its guarantee has no finite constants, so no bound is stated.

    w_i = integral over [0, 1] of f_i(y) prod_{j != i} (1 - F_j(y)) dy

is its law. The integrand is a polynomial of degree below t + n, which Gauss-Legendre quadrature integrates exactly.

>>> import arena
>>> game = {"adversaries": "bernoulli:p=[0.2,0.8]", "feedback": "bandit", "rounds": 200, "replicas": 50}
>>> result = arena.run(masters="thompson", **game)
>>> result.matches["actual_regret"][0] < 10
True
"""

from typing import Any

import attrs
import numpy as np
from scipy.special import betainc, betaln, roots_sh_legendre

from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import NEEDS_RANGE, least_awake, normalise
from arena.kernels.compiler import step
from arena.kernels.layout import Array, by_expert
from arena.kernels.splitmix import betas
from arena.masters.bandits.estimates import OnEstimates
from arena.masters.bandits.ucb1 import Pulls, with_a_pull

MOST_EXACT_ROUNDS = 500


@step
def decide(_: Any, pulls: Pulls, turn: Turn) -> Any:
    ones, zeros = by_expert(pulls.losses), by_expert(pulls.counts - pulls.losses)
    draws = betas(1 + ones, 1 + zeros, by_expert(turn.rng.uniform(turn.game.experts)))
    return None, (), least_awake(draws.T, turn.awake)


@step
def add_a_bit(_: Any, pulls: Pulls, feedback: Feedback) -> Pulls:
    loss = feedback.actual
    is_a_bit = ((loss == 0) | (loss == 1)).all()
    return with_a_pull(pulls, feedback, loss if is_a_bit else feedback.rng.bernoulli(loss) * 1.0)


class Thompson(Master):
    """A Bayesian baseline for independent rounds. It gives no law, and so has no expected regret."""

    def refusal(self, game: Game) -> str | None:
        return None if game.bounded else NEEDS_RANGE

    def init(self, game: Game, rng: Rng) -> Pulls:
        return Pulls.none(game, rng)

    def steps(self, game: Game) -> Steps:
        return Steps((), decide, add_a_bit)


@attrs.frozen
class ExactThompson(OnEstimates):
    """Thompson sampling with its exact law, for short games: a round takes time in proportion to t + n."""

    def refusal(self, game: Game) -> str | None:
        is_short = game.rounds + game.experts <= MOST_EXACT_ROUNDS
        return (
            super().refusal(game) if is_short else f"rounds plus arms must be at most {MOST_EXACT_ROUNDS}; use thompson"
        )

    def footprint(self, game: Game) -> int:
        return 2 * game.experts * (game.rounds + game.experts)

    def init(self, game: Game, rng: Rng) -> Pulls:
        return Pulls.none(game, rng)

    def weights(self, pulls: Pulls, turn: Turn) -> Array:
        y, masses = roots_sh_legendre((turn.round + turn.game.experts) // 2 + 1)
        ones, zeros = pulls.losses[..., None], (pulls.counts - pulls.losses)[..., None]
        density = np.exp(ones * np.log(y) + zeros * np.log1p(-y) - betaln(1 + ones, 1 + zeros))
        above = betainc(1 + zeros, 1 + ones, 1 - y).clip(min=1e-300)
        above = above if turn.awake is None else np.where(turn.awake[..., None], above, 1)
        return normalise((masses * density / above * above.prod(axis=1, keepdims=True)).sum(axis=2), turn.awake)

    def update(self, pulls: Pulls, feedback: Feedback) -> Pulls:
        return add_a_bit((), pulls, feedback)
