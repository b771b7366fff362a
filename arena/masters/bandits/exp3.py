"""Exp3 (Auer, Cesa-Bianchi, Freund and Schapire 2002): Hedge on the estimates e_I = x / w_I.

    static  eta = sqrt(2 ln n / (m T))        time  eta_t = sqrt(ln n / (m t))

For a bandit, m = n. With a feedback graph it is Exp3-SET (Alon et al. 2017): each seen loss is divided by its chance of
being seen, and m is the size of the largest acyclic set. With labels it is the forecaster of Cesa-Bianchi, Lugosi and
Stoltz (2005), and m = 1 / p.

>>> import arena
>>> result = arena.run(masters="exp3", adversaries="bernoulli:p=[0.2,0.8]", feedback="bandit", rounds=200)
>>> result.verdicts["verdict"].to_list()
['holds', 'holds']
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import attrs

from arena.core.bounds import Bound, only_if_tuned
from arena.core.component import positive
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
from arena.rules.feedback.labels import Labels

Rate = Literal["static", "time"]


class Schedule(NamedTuple):
    m: float
    is_static: bool
    eta: float = 0.0
    """The rate of round 1, or 0 for the tuned one."""


@step
def exp3_rate(schedule: Schedule, game: Game, round: int) -> float:
    if schedule.eta:
        return schedule.eta / (1.0 if schedule.is_static else math.sqrt(round))
    return math.sqrt(game.log_experts / schedule.m * (2 / game.rounds if schedule.is_static else 1 / round))


@step
def weights(schedule: Schedule, totals: Array, turn: Turn) -> Array:
    return exponential_weights(totals, exp3_rate(schedule, turn.game, turn.round), turn.awake)


@step
def add_own_estimate(schedule: Schedule, totals: Array, feedback: Feedback) -> Array:
    return plus_at_choice(totals, feedback, feedback.actual / weight_of_choice(feedback))


@step
def add_all_estimates(schedule: Schedule, totals: Array, feedback: Feedback) -> Array:
    return totals + feedback.estimates()


def schedule_for(m: float, rate: Rate, eta: float | None, game: Game) -> Schedule:
    return Schedule(m, rate == "static", float(eta or 0) * game.scale)


def sum_of_rates(schedule: Schedule, game: Game) -> float:
    """Return a limit on the sum of eta_t over the game."""
    return (1 if schedule.is_static else 2) * game.rounds * exp3_rate(schedule, game, game.rounds)


def exp3_bounds(name: str, schedule: Schedule, letter: str, game: Game, source: str) -> list[Bound]:
    m = schedule.m
    if schedule.eta:
        allowed = game.log_experts / exp3_rate(schedule, game, game.rounds) + m * sum_of_rates(schedule, game) / 2
        text = f"ln(n) / eta_T + {letter} T eta_T{' / 2' if schedule.is_static else ''}"
        return on_pseudo_regret(name, lambda tally: allowed, text, source)
    factor, text = (2, f"sqrt(2 {letter} T ln n)") if schedule.is_static else (4, f"2 sqrt({letter} T ln n)")
    return on_pseudo_regret(name, lambda tally: math.sqrt(factor * m * tally.round * game.log_experts), text, source)


@attrs.frozen
class Exp3(OnEstimates):
    """Hedge on importance-weighted losses. With a feedback graph or labels, it uses all that it sees."""

    rate: Rate = "static"
    """static knows the horizon, and time does not."""
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one. With rate=time, eta_t = eta / sqrt(t)."""

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static" and self.eta is None

    def schedule(self, game: Game) -> Schedule:
        return schedule_for(game.variance_factor or game.experts, self.rate, self.eta, game)

    def steps(self, game: Game) -> Steps:
        return Steps(self.schedule(game), weights, add_all_estimates if game.variance_factor else add_own_estimate)

    def bounds(self, game: Game) -> list[Bound]:
        schedule = self.schedule(game)
        if game.variance_factor is None:
            return exp3_bounds("Exp3", schedule, "n", game, f"{SURVEY}, Theorem 3.1")
        if not isinstance(game.feedback, Labels):
            return exp3_bounds("Exp3-SET", schedule, "m", game, "Alon et al. 2017")
        source = "Cesa-Bianchi, Lugosi and Stoltz 2005"
        tails = list(_label_tails(game, game.feedback.p, source)) if self.rate == "static" else []
        tails = only_if_tuned(tails, eta=self.eta)
        return [*exp3_bounds("Label-efficient", schedule, "(1/p)", game, source), *tails]


def _label_tails(game: Game, p: float, source: str) -> Iterator[Bound]:
    formula = "8 T sqrt(ln(4 n / delta) / B), where p T = B - sqrt(2 B ln(4 / delta))"
    for delta in deltas_of(game):
        twice = 2 * math.log(4 / delta)
        root_of_budget = (math.sqrt(twice) + math.sqrt(twice + 4 * p * game.rounds)) / 2
        allowed = 8 * game.rounds * math.sqrt(math.log(4 * game.experts / delta)) / root_of_budget
        yield on_the_tail("Label-efficient, tail", allowed, formula, source, delta)
