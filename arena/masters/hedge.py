"""Hedge, or exponential weights: w_i is proportional to exp(-k_i - eta_t s_i(<t)).

Weights are recomputed from the totals in every round. The rates are in hedge_rates.py.

>>> import arena
>>> result = arena.run(masters="hedge:rate=time", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.289753
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Premise, Theorem, noted
from arena.core.component import as_tuple, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import Complexities, WeightedMaster, collapse, complexities_for, normalise, odds, softmax
from arena.errors import InputError
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros
from arena.masters.hedge_rates import RATES, Rate, RateInputs, period_of


class State(NamedTuple):
    totals: Array
    own: Array
    period: Array
    """The doubling period that the totals belong to."""
    k: Array


class Parameters(NamedTuple):
    eta: float
    """The fixed rate, if there is one."""
    L: float
    restarts: bool
    """Whether the totals start from 0 in each period of the doubling trick."""
    rate_scale: float


class Notes(NamedTuple):
    rate: Any


@step
def totals_in(parameters: Parameters, state: State, round: int) -> Array:
    """Return the totals that count in this round."""
    return state.totals * (state.period >= period_of(round)) if parameters.restarts else state.totals


@step
def at_a_fixed_rate(parameters: Parameters, state: State, turn: Turn) -> tuple[Array, Notes]:
    return normalise(odds(state.totals, parameters.eta, state.k, turn.awake)), Notes(parameters.eta)


@cache
def scheduled(rate: Callable[[RateInputs], Any]) -> Callable[[Parameters, State, Turn], tuple[Array, Notes]]:
    """Return the step that gives the weights at this rate."""

    @step
    def weights(parameters: Parameters, state: State, turn: Turn) -> tuple[Array, Notes]:
        game, totals = turn.game, totals_in(parameters, state, turn.round)
        inputs = RateInputs(game.log_experts, turn.round, game.rounds, parameters.L, totals, state.own)
        eta = parameters.rate_scale * rate(inputs)
        return normalise(odds(totals, eta, state.k, turn.awake)), Notes(eta)

    return weights


@step
def add_losses(parameters: Parameters, state: State, feedback: Feedback) -> State:
    totals, period = state.totals, state.period
    if parameters.restarts:
        totals, period = totals_in(parameters, state, feedback.round), np.maximum(period, period_of(feedback.round))
    return State(totals + feedback.losses, state.own + feedback.weighted_loss[:, None], period, state.k)


@attrs.frozen
class Hedge(WeightedMaster):
    """Exponential weights, with a fixed rate eta or one of seven schedules."""

    rate: Rate = "time"
    """static knows the horizon; time is 2 sqrt(ln n / t); time-cbl is sqrt(8 ln n / t); the rest follow the loss."""
    eta: float | None = attrs.field(default=None, validator=positive)
    """A fixed rate, per unit of the game's own loss. It takes the place of the schedule."""
    loss_bound: float | None = attrs.field(default=None, validator=positive)
    """L of rate=small-loss. By default the number of rounds."""
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)
    rate_scale: float = attrs.field(default=1.0, validator=positive, kw_only=True)
    """Multiplies the schedule. The schedule's own bound needs 1, and that of any falling rate follows it."""
    ignores_own_draws = True

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.eta is not None and self.rate not in ("time", "static"):
            raise InputError(f"A fixed eta and rate={self.rate} exclude each other.")
        if self.eta is not None and self.rate_scale != 1:
            raise InputError("rate_scale multiplies a schedule, and a fixed eta has none.")
        if self.loss_bound is not None and self.rate != "small-loss":
            raise InputError("loss_bound goes with rate=small-loss.")

    def needs_range(self) -> bool:
        return self.eta is None

    @property
    def needs_horizon(self) -> bool:
        return self.eta is None and self.rate in ("static", "small-loss") and self.loss_bound is None

    def init(self, game: Game, rng: Rng) -> State:
        return self._fresh(game, zeros(rng.replicas, game.experts))

    def steps(self, game: Game) -> Steps:
        eta, L = (self.eta or 0.0) * game.scale, float(self.loss_bound or game.rounds)
        parameters = Parameters(eta, L, restarts=self.rate == "doubling", rate_scale=float(self.rate_scale))
        return Steps(parameters, at_a_fixed_rate if self.eta else scheduled(RATES[self.rate].eta), add_losses)

    def state_from_totals(self, game: Game, totals: Array) -> State | None:
        return None if self.rate in ("doubling", "self-confident") else self._fresh(game, totals)

    def weights_from_totals(self, totals: Array, turn: Turn) -> Array:
        game = turn.game
        if self.eta:
            eta = self.eta * game.scale
        else:
            inputs = self._inputs(game, turn.round, totals, zeros(len(totals), 1))
            eta = self.rate_scale * RATES[self.rate].eta(inputs)
        return softmax(-eta * totals - complexities_for(self.complexities, game))

    def symmetries(self, game: Game) -> list[str]:
        symmetries = []
        if self.rate != "best-loss":
            symmetries.append("shift")
        if isinstance(collapse(complexities_for(self.complexities, game)), float):
            symmetries.append("permutation")
        return symmetries

    def bounds(self, game: Game) -> list[Bound]:
        k = collapse(complexities_for(self.complexities, game))
        general = Theorem(
            "Any falling rate",
            lambda s: k / noted(s, "rate") + s.memo / 8,
            "l - s <= k / eta_T + sum eta_t / 8",
            "Chernov and Zhdanov 2010",
            fold=lambda rates, s: s.running_sum(rates, noted(s, "rate")),
            takes_stretches=True,
        )
        if self.eta is not None:
            return [general, multiplicative_bound(k, self.eta * game.scale)]
        schedule, L = RATES[self.rate], self.loss_bound or game.rounds
        tuned = Theorem(
            schedule.name,
            lambda s: schedule.regret(self._inputs(game, s.round, s.best, s.expected)),
            f"l - s <= {schedule.formula}",
            schedule.source,
            anytime=self.rate not in ("static", "small-loss"),
            premise=Premise(f"min s <= L = {L:g}", lambda s: s.best <= L) if self.rate == "small-loss" else None,
            unmet=None if _is_uniform(k, game) else "it is stated for the uniform prior",
            takes_stretches=True,
        )
        if self.rate_scale != 1:
            tuned = attrs.evolve(tuned, unmet="it is proved for rate_scale=1")
        return [tuned] if self.rate == "doubling" else [tuned, general]

    def _fresh(self, game: Game, totals: Array) -> State:
        column = zeros(len(totals), 1)
        return State(totals, column, column, complexities_for(self.complexities, game))

    def _inputs(self, game: Game, round: int, totals: Array, own: Array) -> RateInputs:
        return RateInputs(game.log_experts, round, game.rounds, self.loss_bound or game.rounds, totals, own)


def _is_uniform(k: Any, game: Game) -> bool:
    return isinstance(k, float) and math.isclose(k, math.log(game.experts))


def multiplicative_bound(k: Any, eta: float) -> Bound:
    """The small-loss bound of a fixed rate, which is also that of randomised Weighted Majority."""
    return Theorem(
        "Fixed rate",
        lambda s: (k + eta * s.rivals(k)) / -math.expm1(-eta) - s.rivals(k),
        "l <= (k + eta s) / (1 - exp(-eta))",
        "Littlestone and Warmuth 1994",
        takes_stretches=True,
    )
