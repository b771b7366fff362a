"""Exp3-IX (Neu 2015): Hedge on the estimates e_I = x / (w_I + gamma_t), with gamma_t = eta_t / 2 and Exp3's rates.

The bias keeps one unlucky draw from crushing an arm, which gives bounds that hold with high probability.

With a feedback graph it is the rule of Kocak, Neu, Valko and Munos (2014), which sets its own rate. Where o_i is the
chance that loss i is seen, a seen loss is divided by o_i + eta_t, and

    eta_t = sqrt(ln n / (n + the earlier Q)),    Q_t = sum_i w_i / (o_i + eta_t)

>>> import arena
>>> result = arena.run(masters="exp3-ix", adversaries="chaser", feedback="bandit", rounds=200)
>>> result.violated
False
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, only_if_tuned
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import exponential_weights
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros
from arena.masters.bandits.estimates import (
    OnEstimates,
    deltas_of,
    on_pseudo_regret,
    on_the_tail,
    plus_at_choice,
    weight_of_choice,
)
from arena.masters.bandits.exp3 import Rate, Schedule, exp3_rate, schedule_for, sum_of_rates
from arena.rules.feedback.graph import Graph


class Rates(NamedTuple):
    schedule: Schedule
    bias: float
    """gamma_t / eta_t."""


class State(NamedTuple):
    totals: Array
    q: Array
    """The sum of the earlier Q."""


@step
def weights(rates: Rates, state: State, turn: Turn) -> Array:
    return exponential_weights(state.totals, exp3_rate(rates.schedule, turn.game, turn.round), turn.awake)


@step
def learn(rates: Rates, state: State, feedback: Feedback) -> State:
    schedule, bias = rates
    eta = exp3_rate(schedule, feedback.game, 1 if schedule.is_static else feedback.round)
    estimate = feedback.actual / (weight_of_choice(feedback) + bias * eta)
    return State(plus_at_choice(state.totals, feedback, estimate), state.q)


@step
def rate_on_a_graph(state: State, game: Game) -> Array:
    return np.sqrt(game.log_experts / (game.experts + state.q))


@step
def weights_on_a_graph(_: Any, state: State, turn: Turn) -> Array:
    return exponential_weights(state.totals, rate_on_a_graph(state, turn.game), turn.awake)


@step
def learn_on_a_graph(_: Any, state: State, feedback: Feedback) -> State:
    eta = rate_on_a_graph(state, feedback.game)
    q = (feedback.weights / (feedback.chances + eta)).sum(axis=1, keepdims=True)
    return State(state.totals + feedback.estimates(bias=eta), state.q + q)


@attrs.frozen
class Exp3IX(OnEstimates):
    """Exp3 with implicit exploration, whose regret is small with high probability."""

    rate: Rate = "static"
    """static knows the horizon, and time does not. With a feedback graph, neither is used."""
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one. With rate=time, eta_t = eta / sqrt(t)."""
    gamma: float | None = attrs.field(default=None, validator=between(0), kw_only=True)
    """The implicit exploration, in place of eta / 2. With rate=time, gamma_t = gamma / sqrt(t)."""

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static" and self.eta is None

    def refusal(self, game: Game) -> str | None:
        if isinstance(game.feedback, Graph) and (self.eta, self.gamma) != (None, None):
            return "with a feedback graph it sets its own rates, so leave out eta and gamma"
        return super().refusal(game)

    def rates(self, game: Game) -> Rates:
        schedule = schedule_for(game.experts, self.rate, self.eta, game)
        return Rates(schedule, 0.5 if self.gamma is None else self.gamma / exp3_rate(schedule, game, 1))

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, 1))

    def steps(self, game: Game) -> Steps:
        if isinstance(game.feedback, Graph):
            return Steps((), weights_on_a_graph, learn_on_a_graph)
        return Steps(self.rates(game), weights, learn)

    def bounds(self, game: Game) -> list[Bound]:
        if not isinstance(game.feedback, Graph):
            return list(self._high_probability(game))
        allowed = 4 * math.sqrt((game.experts + game.feedback.variance_factor(game) * game.rounds) * game.log_experts)
        return on_pseudo_regret("Graph Exp3-IX", lambda tally: allowed, "4 sqrt((n + m T) ln n)", "Kocak et al. 2014")

    def _high_probability(self, game: Game) -> Iterator[Bound]:
        n, T, ln_n = game.experts, game.rounds, game.log_experts
        c = 2 if self.rate == "static" else 4
        leading, slope = 2 * math.sqrt(c * n * T * ln_n), math.sqrt(c * n * T / ln_n) + 1
        formula = f"2 sqrt({c} n T ln n) + (sqrt({c} n T / ln n) + 1)"
        tuned = partial(only_if_tuned, eta=self.eta, gamma=self.gamma)
        for delta in deltas_of(game):
            allowed = leading + slope * math.log(2 / delta)
            yield from tuned(
                [on_the_tail("Exp3-IX", allowed, f"{formula} ln(2 / delta)", "Neu 2015, Theorem 1", delta)]
            )
            yield self._by_its_rates(game, delta)
        mean, text = leading + slope * (1 + math.log(2)), f"E[u - min s] <= {formula} (1 + ln 2)"
        source = "its tail bound, integrated"
        yield from tuned([Theorem("Exp3-IX, mean regret", lambda tally: mean, text, source, kind="mean")])

    def _by_its_rates(self, game: Game, delta: float) -> Bound:
        """Return the bound of Neu's proof before it is tuned, which holds for any eta and any gamma above 0."""
        (schedule, bias), n, name = self.rates(game), game.experts, "Exp3-IX, by its rates"
        first, last = (exp3_rate(schedule, game, round) for round in (1, game.rounds))
        times = 1 if schedule.is_static else 2
        text = f"(ln n + (1 + eta_1) ln((n + 1) / delta)) / eta_T + {times} n T eta_T"
        if self.gamma is not None:
            text = (
                "ln(n) / eta_T + (1 + eta_1 / 2 + gamma_1) ln((n + 1) / delta) / (2 gamma_T) "
                f"+ {times} n T (eta_T / 2 + gamma_T)"
            )
        if not bias:
            unproved = on_the_tail(name, math.inf, text, "re-derived from Neu 2015", delta)
            return attrs.evolve(unproved, unmet="it needs a gamma above 0")
        confidence = (1 + (0.5 + bias) * first) * math.log((n + 1) / delta) / (2 * bias * last)
        allowed = game.log_experts / last + confidence + n * (0.5 + bias) * sum_of_rates(schedule, game)
        return on_the_tail(name, allowed, text, "re-derived from Neu 2015", delta)
