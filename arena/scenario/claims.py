"""The bounds that a match is judged on."""

from collections.abc import Sequence

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.match import Match
from arena.errors import InputError, blame_plugin
from arena.scenario.fields import as_metric
from arena.scoring.assumptions import given_its_assumption
from arena.scoring.facts import Facts, Observations, facts_of
from arena.scoring.formulas import allowed_in_the_mean, blaming_formulas
from arena.scoring.inequalities import tail_bounds
from arena.scoring.scorecard import metric_of


def bounds_of(match: Match, facts: Facts | None = None) -> list[Bound]:
    """Return the stated bounds, then the inequalities. Without facts, assume the best, as before play."""
    stated = stated_bounds(match, facts)
    return [*stated, *tail_bounds(match, stated, facts or facts_of(match.master, Observations()))]


def stated_bounds(match: Match, facts: Facts | None = None) -> list[Bound]:
    """Return the master's own bounds and then the scenario's, each with its metric built."""
    game = match.game
    try:
        own = match.master.bounds(game)
    except Exception as error:
        blame_plugin(error, f"Raised by bounds() of the master '{match.master.label}'.")
        raise
    if not isinstance(own, Sequence) or not all(isinstance(bound, Bound) for bound in own):
        raise InputError(f"bounds() of the master '{match.master.label}' must return a list of arena.Bound.")
    stated = [
        each if each.metric == "regret" else attrs.evolve(each, metric=as_metric(each.metric))
        for each in (*own, *match.claims)
    ]
    stated = [_unless_out_of_scope(bound, match, position < len(own)) for position, bound in enumerate(stated)]
    stated = [given_its_assumption(bound, match) if bound.assumes else bound for bound in stated]
    for bound in stated:
        if (metric := metric_of(bound)) and metric.by_expert and bound.kind != "mean":
            raise InputError(f"'{metric.label}' is a mean over games, so the bound '{bound.name}' needs kind='mean'.")
        if bound.kind == "mean":  # Its formula is not needed until the end, so try it now.
            with blaming_formulas(match.master, game.rounds, range(1)):
                allowed_in_the_mean(bound, game, np.ones((1, game.experts)))
    broken = facts.broken_bounds if facts else {}
    for position, reason in broken.items():
        if int(position) < len(stated):  # A shorter game may have fewer bounds.
            stated[int(position)] = attrs.evolve(stated[int(position)], unmet=reason)
    return stated


def require_tail_bounds(match: Match) -> None:
    """Refuse a delta where only the stated bounds are judged, and none of them is a tail bound at that delta."""
    stated = {bound.delta for bound in stated_bounds(match)}
    if unused := [delta for delta in match.game.deltas if delta not in stated]:
        raise InputError(
            f"'{match.master.label}' states no tail bound at delta {unused[0]:g}, so leave out that delta."
        )


def _unless_out_of_scope(bound: Bound, match: Match, is_the_masters: bool) -> Bound:
    """Return the bound, marked as unmet if this kind of game is outside its scope."""
    reason = None
    if isinstance(bound, Theorem):
        reason = match.game.protocol.why_unusual
    if match.game.gradient and (not is_the_masters or metric_of(bound)):
        reason = "with the gradient trick, only a master's own bounds on the linearised regret are checked"
    return attrs.evolve(bound, unmet=bound.unmet or reason) if reason else bound
