"""Follow the Perturbed Leader (Hutter and Poland, JMLR 6, 2005).

    I_t = argmin_i { eta_t s_i(<t) + k_i - q_i },    q_i independent Exp(1)

The rates and their theorems are in fpl_theorems.py, the exact law of I_t in kernels/quadrature.py.

>>> import arena
>>> master = FPL(rate="time", tuning="uniform")
>>> result = arena.run(masters=master, adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 9)
3.108811776
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.component import as_tuple, between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.players import Law, Master
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import Complexities, WeightedMaster, complexities_for, odds
from arena.errors import InputError
from arena.kernels.compiler import step
from arena.kernels.layout import Array, by_expert, zeros
from arena.kernels.odds import perturbed_leader
from arena.kernels.quadrature import integrate, quadrature_rule
from arena.masters import fpl_theorems
from arena.masters.fpl_theorems import Rate, Schedule, Tuned, Tuning


class State(NamedTuple):
    totals: Array
    own: Array
    """l(<t), or u(<t) for the rate on the actual loss."""
    tuned: Tuned
    uniforms: Array | None = None
    """exp(-q), where it is drawn once."""


class Parameters(NamedTuple):
    schedule: Schedule
    nodes: Array
    masses: Array
    """The quadrature rule for the law of the choice."""
    rate_scale: float


class Notes(NamedTuple):
    rate: Any


@step
def follow(parameters: Parameters, totals: Array, eta: Any, uniforms: Array | None, awake: Array | None) -> Any:
    """Return the law of the perturbed leader, the rate, and the leader itself for the perturbation -ln(uniforms)."""
    relative = by_expert(odds(totals, eta, parameters.schedule.k, awake))
    weights = integrate(relative, parameters.nodes, parameters.masses).T
    if uniforms is None:
        return weights, Notes(eta), None
    return weights, Notes(eta), perturbed_leader(relative, by_expert(uniforms))


@step
def fresh_perturbation(state: State, turn: Turn) -> Array | None:
    return turn.rng.uniform(turn.game.experts)


@step
def stored_perturbation(state: State, turn: Turn) -> Array | None:
    return state.uniforms


@step
def no_perturbation(state: State, turn: Turn) -> Array | None:
    return None


@cache
def deciding(rate: Callable[..., Any], perturbation: Callable[..., Any]) -> Callable[[Parameters, State, Turn], Any]:
    """Return the step that decides with this rate and this perturbation."""

    @step
    def decide(parameters: Parameters, state: State, turn: Turn) -> Any:
        eta = parameters.rate_scale * rate(parameters.schedule, turn.round, state.totals, state.own)
        return follow(parameters, state.totals, eta, perturbation(state, turn), turn.awake)

    return decide


@step
def add_expected_loss(parameters: Parameters, state: State, feedback: Feedback) -> State:
    return State(
        state.totals + feedback.losses, state.own + feedback.weighted_loss[:, None], state.tuned, state.uniforms
    )


@step
def add_actual_loss(parameters: Parameters, state: State, feedback: Feedback) -> State:
    return State(state.totals + feedback.losses, state.own + feedback.actual[:, None], state.tuned, state.uniforms)


def law_of_the_leader(totals: Array, eta: Any, k: Array) -> Array:
    """Return the law of the perturbed leader, by the formula of kernels/quadrature.py in plain NumPy."""
    experts = totals.shape[1]
    others = [(np.arange(experts) + offset) % experts for offset in range(1, experts)]
    leads = (eta * (totals[:, other] - totals) + (k[other] - k) for other in others)
    relative = np.exp(reduce(np.minimum, leads, np.zeros(totals.shape)))
    integral = sum(
        math.prod((1 - (node + 1) / 2 * relative[:, other] for other in others), start=mass / 2)
        for node, mass in zip(*_gauss_legendre(math.ceil(experts / 2)), strict=True)
    )
    return relative * integral


_gauss_legendre = cache(np.polynomial.legendre.leggauss)


@attrs.frozen
class FPL(WeightedMaster):
    """Follow the Perturbed Leader, with the rates of Theorems 5 to 8."""

    rate: Rate = "time"
    """static, time, self-confident and best-loss are Theorems 5 to 8; actual-loss is 7 with u in place of l."""
    tuning: Tuning = "uniform"
    """general is part (i) of each theorem, uniform part (ii), and expert is 5(iii)."""
    draws: Literal["fresh", "once"] = "fresh"
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)
    """uniform (ln n), log (1/2 + 2 ln i) or a list. By default those of a countable class, else uniform."""
    loss_bound: float | None = attrs.field(default=None, validator=positive)
    """L of the static rate. By default the number of rounds."""
    complexity_bound: float | None = attrs.field(default=None, validator=positive)
    """K of the uniform tuning. By default the largest complexity."""
    target: int = attrs.field(default=0, validator=between(0))
    """The expert that tuning=expert is tuned for."""
    rate_scale: float = attrs.field(default=1.0, validator=positive, kw_only=True)
    """Multiplies the rate. Theorems 5 to 8 need 1, and the other bounds follow it."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.rate != "static" and (self.tuning == "expert" or self.loss_bound is not None):
            raise InputError("tuning=expert and loss_bound go with rate=static.")

    @property
    def gives_law(self) -> Law:
        return True if self.draws == "fresh" else "marginal"

    @property
    def ignores_own_draws(self) -> bool:
        return self.rate != "actual-loss" or not self.randomised

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static" and self.loss_bound is None

    def tune(self, game: Game) -> Tuned:
        k = complexities_for(self.complexities, game)
        if self.target >= game.experts:
            raise InputError(f"target is {self.target}, but the experts are 0 to {game.experts - 1}.")
        if self.complexity_bound is not None and self.complexity_bound < k.max() - 1e-12:
            raise InputError(f"complexity_bound must be at least the largest complexity, {k.max():g}.")
        cap = k[self.target] if self.tuning == "expert" else self.complexity_bound or k.max()
        return Tuned(k, float(cap) or 1.0, self.loss_bound or game.rounds, self.target)

    def init(self, game: Game, rng: Rng) -> State:
        uniforms = None if self.draws == "fresh" else rng.uniform(game.experts)
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, 1), self.tune(game), uniforms)

    @property
    def perturbation(self) -> Callable[[State, Turn], Array | None]:
        """The step that gives exp(-q)."""
        if not self.randomised:
            return no_perturbation
        return fresh_perturbation if self.draws == "fresh" else stored_perturbation

    def steps(self, game: Game) -> Steps:
        schedule = Schedule.of(self.tuning, self.tune(game))
        parameters = Parameters(schedule, *quadrature_rule(game.experts), float(self.rate_scale))
        decide = deciding(fpl_theorems.rate_of(self.rate, self.tuning), self.perturbation)
        return Steps(parameters, decide, add_actual_loss if self.rate == "actual-loss" else add_expected_loss)

    decide = Master.decide  # The step makes the draw, which is not left to Arena.

    def state_from_totals(self, game: Game, totals: Array) -> State | None:
        if self.rate in ("self-confident", "actual-loss"):
            return None
        uniforms = None if self.draws == "fresh" else np.full_like(totals, 0.5)
        return State(totals, zeros(len(totals), 1), self.tune(game), uniforms)

    def weights_from_totals(self, totals: Array, turn: Turn) -> Array:
        schedule = Schedule.of(self.tuning, self.tune(turn.game))
        eta = fpl_theorems.rate_of(self.rate, self.tuning)(schedule, turn.round, totals, zeros(len(totals), 1))
        return law_of_the_leader(totals, self.rate_scale * eta, schedule.k)

    def symmetries(self, game: Game) -> list[str]:
        symmetries = []
        if self.rate in ("static", "time"):
            symmetries.append("shift")
        if np.ptp(self.tune(game).k) == 0:
            symmetries.append("permutation")
        return symmetries

    def bounds(self, game: Game) -> list[Bound]:
        tuned = self.tune(game)
        regret = fpl_theorems.regret_bound(self.rate, self.tuning, tuned)
        if self.rate_scale != 1:
            regret = attrs.evolve(regret, unmet="it is proved for rate_scale=1")
        if self.draws == "once" and not self.ignores_own_draws:
            regret = attrs.evolve(regret, unmet="nothing is proved for a rate on the actual loss and a single draw")
        lower = fpl_theorems.lower_bound(tuned, game, mixes=not self.randomised and game.loss is not None)
        theorems = [regret, fpl_theorems.master_inequality(tuned), lower]
        if self.draws == "once" and self.randomised:
            return [attrs.evolve(theorem, against="oblivious") for theorem in theorems]
        return theorems
