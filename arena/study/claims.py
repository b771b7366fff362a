"""The bounds that a match is judged on."""

from collections.abc import Sequence

import attrs
import numpy as np

from arena.errors import InputError
from arena.game.bounds import Bound, Theorem
from arena.game.facts import Facts, Observations, facts_of
from arena.game.formulas import allowed_in_the_mean, blaming_formulas
from arena.game.gaps import given_gaps
from arena.game.match import Match
from arena.game.scorecard import metric_of
from arena.study.analysis.inequalities import tail_bounds
from arena.study.converters import as_metric


def bounds_of(match: Match, facts: Facts | None = None) -> list[Bound]:
    """The master's own bounds, then the inequalities. Without facts, those that are hoped for before play."""
    stated = stated_bounds(match)
    return [*stated, *tail_bounds(match, stated, facts or facts_of(match.master, Observations()))]


def stated_bounds(match: Match) -> list[Bound]:
    """The master's own and then the scenario's, each with its metric built."""
    game, own = match.game, match.master.bounds(match.game)
    if not isinstance(own, Sequence) or not all(isinstance(bound, Bound) for bound in own):
        raise InputError(f"bounds() of the master '{match.master.label}' must return a list of arena.Bound.")
    stated = [
        each if each.metric == "regret" else attrs.evolve(each, metric=as_metric(each.metric))
        for each in (*own, *match.claims)
    ]
    stated = [_unless_out_of_scope(bound, match, position < len(own)) for position, bound in enumerate(stated)]
    stated = [given_gaps(bound, match) if bound.assumes else bound for bound in stated]
    for bound in stated:
        if (metric := metric_of(bound)) and metric.by_expert and bound.kind != "mean":
            raise InputError(f"'{metric.label}' is a mean over games, so the bound '{bound.name}' needs kind='mean'.")
        if bound.kind == "mean":  # Its formula is not needed until the end, so try it now.
            with blaming_formulas(match.master, game.rounds, range(1)):
                allowed_in_the_mean(bound, game, np.ones((1, game.experts)))
    return stated


def _unless_out_of_scope(bound: Bound, match: Match, is_the_masters: bool) -> Bound:
    reason = None
    if isinstance(bound, Theorem):
        reason = match.game.protocol.why_unusual
    if match.game.gradient and (not is_the_masters or metric_of(bound)):
        reason = "with the gradient trick, only a master's own bounds on the linearised regret are checked"
    return attrs.evolve(bound, unmet=bound.unmet or reason) if reason else bound
