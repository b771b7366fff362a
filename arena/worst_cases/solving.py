"""Posing bounds and questions as brackets, and narrowing those with each solver in turn."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import attrs

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.messages import Sight
from arena.core.metric import Metric, Played
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.facts import why_no_expected_loss
from arena.scoring.scorecard import metric_of
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.solvers import beams, on_bins, on_the_tree, polish, search, sums, switching, tails
from arena.worst_cases.spaces.totals import why_no_totals
from arena.worst_cases.target import Claim, Target

PROVERS = (sums, tails, on_the_tree)
"""The solvers that can give both ends, in the order in which they are tried."""
FINDERS = (on_bins, beams, search, switching, polish)
"""Those that only find adversaries, which are tried afterwards."""
TAIL_DELTA = 0.5  # Of the bound that stands for the question of a tail.


def narrow(target: Target, brackets: Sequence[Bracket], solvers: Sequence[ModuleType] = (*PROVERS, *FINDERS)) -> None:
    """Narrow the brackets as far as the solvers can."""
    for solver in solvers:
        if unsettled := [bracket for bracket in brackets if not bracket.is_settled]:
            solver.narrow(target, unsettled)
    if any(bracket.is_contradicted for bracket in brackets):  # Every proof rests on the same declarations.
        for bracket in brackets:
            bracket.withdraw()
        narrow(target, brackets, FINDERS)


def broken_by_a_search(target: Target) -> list[Claim]:
    """Return the sure claims that the search alone breaks."""
    brackets = [posed(target, bound, claim) for claim, bound in target.claims.items() if bound.kind == "sure"]
    narrow(target, [each for each in brackets if each], [search])
    return [each.claim for each in brackets if each and each.claim and each.is_decided]


def posed(target: Target, bound: Bound, claim: Claim | None = None, sight: Sight | None = None) -> Bracket | None:
    """Return the open bracket of a bound, or None if it applies against no adversary."""
    sight = sight or target.strongest_sight(bound)
    if sight is None:
        return None
    facts = target.facts
    if sight == "adaptive" and not (why_no_expected_loss(facts, "informed") or facts.why_hidden_draws):
        sight = "informed"  # The weights follow from the past, so an adaptive adversary can work them out.
    if bound.kind != "sure" and _is_certain(target, bound, sight):
        as_sure = attrs.evolve(bound, kind="sure", delta=None, anytime=bound.is_anytime)
        return Bracket(target, bound, as_sure, sight, claim)
    return Bracket(target, bound, bound, sight, claim)


def _is_certain(target: Target, bound: Bound, sight: Sight) -> bool:
    """Whether the losses alone decide a mean or tail bound, so that the worst adversary is a fixed sequence.

    Without draws, u = l. With them E u = E l, and l follows from the losses if the master ignores its draws.
    """
    facts, metric = target.facts, metric_of(bound)
    if target.repeats > 1 or (metric is not None and metric.by_expert):
        return False
    if not facts.randomised:
        return True
    if bound.kind != "mean" or why_no_expected_loss(facts, sight):
        return False
    if metric is None:
        return not (facts.why_own_draws and why_no_totals(target))
    return isinstance(metric, OnTheWeights) and not facts.why_own_draws


def worst_mean(target: Target, sight: Sight | None = None) -> Bracket:
    """Return the question of the largest mean of the target's metric, by default against any fair adversary."""
    metric = target.metric
    if metric is not None and metric.has_two_forms and not metric.by_expert and target.form == "expected":
        metric = OnTheWeights(metric, label=metric.label)
    return _question(target, 1, sight, kind="mean", metric=metric or "regret")


def worst_tail(target: Target, exceed: float) -> Bracket:
    """Return the question of the largest probability that the target's metric reaches `exceed`."""
    return _question(
        target, just_below(exceed, target.game), None, kind="tail", delta=TAIL_DELTA, metric=target.metric or "regret"
    )


def just_below(threshold: float, game: Game) -> float:
    """Return a number that a value exceeds by more than rounding if it reaches the threshold."""
    return threshold - 2 * ROUNDING * game.rounds


def _question(target: Target, allowed: float, sight: Sight | None, **kind: Any) -> Bracket:
    bound = Bound("", lambda _: allowed, anytime=False, survives=tuple(target.game.departures), **kind)  # type: ignore[arg-type]
    bracket = posed(target, bound, None, sight or target.strongest_sight(bound) or "adaptive")
    assert bracket is not None
    return bracket


@attrs.frozen
class OnTheWeights(Metric):
    """A metric that has two forms, in the one on the weights alone."""

    whole: Metric
    has_two_forms = False

    def init(self, game: Game, replicas: int) -> Any:
        return self.whole.init(game, replicas)

    def update(self, state: Any, played: Played) -> Any:
        return self.whole.update(state, played)

    def value(self, state: Any) -> Array:
        return self.whole.value(state)

    def footprint(self, game: Game) -> int:
        return self.whole.footprint(game)
