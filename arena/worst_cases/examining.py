"""Checking a question, and examining its master before any solver relies on it."""

from contextlib import suppress
from numbers import Integral, Real
from typing import Any, cast

import attrs
import numpy as np

from arena.audit.examination import examine, examined_at_once, needs_law_check, observations
from arena.audit.experiments import audit
from arena.core.match import Match
from arena.errors import InputError
from arena.kernels.memory import keep_freed_memory
from arena.memory import require_memory
from arena.rules import solo
from arena.scenario.claims import require_tail_bounds, stated_bounds
from arena.scenario.compatibility import refusal
from arena.scenario.limits import replica_memory
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario
from arena.scoring.facts import Observations
from arena.scoring.inequalities import headline
from arena.worst_cases.attacks import Attack
from arena.worst_cases.questions import require_measurable
from arena.worst_cases.solvers.search import MOST_SEQUENCE_CELLS, sizes
from arena.worst_cases.spaces.totals import why_no_totals
from arena.worst_cases.target import Target, target_of, why_no_worst_case
from arena.worst_cases.witnesses import FRESH_REPLICAS

MOST_LEVELS = 100  # Steps between the losses 0 and 1. The moves of a round grow as a power of it.
LARGEST_THRESHOLD = 1e308  # Near the largest float, which a Python integer can pass.
EXAMINED_BLOCKS = 20  # The most blocks in which a master's own draws are examined behind one expert.
EXAMINED_ROUNDS = 400  # Over all those blocks, so that a long game takes fewer.
BRIEF_ROUNDS = 6  # Of a brief examination.


def require_question(exceed: Any, levels: Any) -> None:
    """Raise InputError for a threshold or a grid that no question can have."""
    if not (levels is None or (isinstance(levels, Integral) and 1 <= int(levels) <= MOST_LEVELS)):
        raise InputError(f"levels must be a whole number from 1 to {MOST_LEVELS}, not {levels!r:.80}.")
    if not (exceed is None or (isinstance(exceed, Real) and abs(cast(float, exceed)) < LARGEST_THRESHOLD)):
        raise InputError(f"exceed must be a finite number, not {exceed!r:.80}.")


def checked_match(base: Scenario, exceed: Any, levels: Any) -> Match:
    """Return the match of a question, or raise InputError. Its adversary only serves to examine the master."""
    require_question(exceed, levels)
    if len(base.masters) > 1 or len(base.metrics) > 1:
        raise InputError("A worst case is sought for one master and one metric at a time.")
    match, metric = plan(base).matches[0], next(iter(base.metrics), None)
    if exceed is not None and metric is not None and metric.by_expert:
        raise InputError(f"'{metric.label}' is a mean over games, so a single game has no value of it.")
    if reason := why_no_worst_case(metric):
        raise InputError(f"There is no worst case, since {reason}.")
    if match.recorded:
        raise InputError(f"The search plays thousands of games at once, which '{match.master.label}' cannot.")
    if match.game.experts * match.game.rounds > MOST_SEQUENCE_CELLS:
        raise InputError(f"The search takes at most {MOST_SEQUENCE_CELLS:,} rounds times experts.")
    solo.require_synchronous(match.master)
    if headline(match, stated_bounds(match)) is None:  # Otherwise each delta adds that bound with Azuma's inequality.
        require_tail_bounds(match)
    keep_freed_memory()
    return match


def examined(base: Scenario, match: Match, **asked: Any) -> tuple[Target, Observations]:
    """Examine the master. Return it as a target, and what was seen of it."""
    findings = [examine(match)]
    seen = observations(findings).with_those_of(_behind_one_expert(base, match))
    target = target_of(match, seen, next(iter(base.metrics), None), **asked)
    require_measurable(target, next(iter(findings[0]["metrics"]), None))
    population, times, _ = sizes(target, target.repeats)
    rows = max(population * times, FRESH_REPLICAS if target.repeats > 1 else 1)
    books = 32 * population * match.game.experts * match.game.rounds
    require_memory(books + rows * replica_memory(match), "Use fewer experts or rounds.")
    return target, seen


def briefly_examined(match: Match, **asked: Any) -> Target | None:
    """Return a learner of the totals as a target, after a short game. For any other master, return None.

    The lattice itself compares such a learner's weights with real play, in every round.
    """
    hoped = target_of(match, Observations(), **asked)
    brief = attrs.evolve(match, game=attrs.evolve(match.game, rounds=min(BRIEF_ROUNDS, match.game.rounds)))
    if not why_no_totals(hoped):
        with suppress(Exception):  # Nobody asked for a shorter game, so the master may refuse it or fail at it.
            if refusal(brief) is None:
                # Only a first block is audited, and that would test the bounds too, which nobody has asked about.
                seen = audit(brief, range(examined_at_once(brief)), bounds=()).seen
                return target_of(match, seen.with_those_of(observations([examine(brief, first=1)])), **asked)
    return None


def _behind_one_expert(base: Scenario, match: Match) -> Observations:
    """Examine a master's own draws where one expert leads. That tests its smallest weights, which the solvers trust."""
    if not needs_law_check(match):
        return Observations()
    rounds, at_once = match.game.rounds, examined_at_once(match)
    losses = np.tile(np.arange(match.game.experts) > 0, (rounds, 1)).astype(float)
    one_sided = plan(attrs.evolve(base, adversaries=Attack.of_losses(losses).adversary())).matches[0]
    blocks = min(EXAMINED_BLOCKS, 1 + EXAMINED_ROUNDS // rounds)
    return observations([examine(one_sided, block * at_once) for block in range(blocks)])
