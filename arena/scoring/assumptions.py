"""What a bound may assume of the adversary: the gaps between the experts' mean losses, or a short memory.

Such a bound applies only where the adversary declares that, and a test does not refute it. What it declares reaches
the bound's formula, and never the master.
"""

import functools
import math
from contextlib import suppress
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.declarations import declared, takes_stretches
from arena.core.match import Match
from arena.core.rounds import round_column
from arena.errors import InputError, blame_plugin
from arena.kernels.layout import Array
from arena.rules.copies import Copies, why_no_copies

FALSE_ALARM = 1e-9  # The probability of calling true means false.
MOST_MEANS_AT_ONCE = 2**16  # Rounds times experts.
OTHER_CHOICES = 20  # The rounds in which the two copies differ, in the test of a memory.
TESTED_REPLICAS = 8
LONGEST_TESTED_MEMORY = 1000  # Rounds.
SAME_MEAN = 1e-12  # Means in [0, 1] that differ by no more than this are equal.


class Unmet(Exception):
    """The assumption is not known to hold. The message says why."""


@attrs.frozen
class TallyWith:
    """A tally that also has what was assumed, under its name."""

    _tally: Any
    _assumed: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        return self._assumed[name] if name in self._assumed else getattr(self._tally, name)


def given_its_assumption(bound: Bound, match: Match) -> Bound:
    """Return the bound with formulas that can read `gaps` or `memory`, or with the reason why it does not apply."""
    try:
        if bound.assumes == "memory":
            assumed: dict[str, Any] = {"memory": _memory(match)}
        else:
            assumed = {"gaps": _gaps(match, bound.assumes == "fixed-means")}
    except Unmet as why:
        return attrs.evolve(bound, allowed=lambda tally: math.inf, unmet=bound.unmet or str(why))

    def reading_it(formula: Any) -> Any:
        def with_it(*arguments: Any) -> Any:
            *memo, tally = arguments
            return formula(*memo, TallyWith(tally, assumed))

        return functools.wraps(formula)(with_it) if formula else None

    premise = bound.premise._replace(holds=reading_it(bound.premise.holds)) if bound.premise else None
    formulas = {name: reading_it(getattr(bound, name)) for name in ("allowed", "observed", "fold")}
    return attrs.evolve(bound, premise=premise, **formulas)


def _memory(match: Match) -> int:
    if match.adversary.sight == "oblivious":
        return 0
    memory = declared(match.adversary, "remembers")
    if memory is None:
        raise Unmet(
            "it needs an adversary with a short memory, and this one declares none (if it has one, set remembers)"
        )
    if not (isinstance(memory, int | np.integer) and memory >= 0):
        raise InputError(
            f"remembers of '{match.adversary.label}' must be a whole number of rounds, not {memory!r:.40}."
        )
    if reason := why_no_copies(match) or _why_memory_is_longer(match, int(memory)):
        raise Unmet(reason)
    return int(memory)


@functools.lru_cache(4)
def _why_memory_is_longer(match: Match, memory: int) -> str | None:
    """Play two copies whose choices differ only at first. Their losses must agree once that is forgotten."""
    rng, experts = np.random.default_rng(0), match.game.experts
    last = min(match.game.rounds, 2 * OTHER_CHOICES + min(memory, LONGEST_TESTED_MEMORY))
    with suppress(Exception):  # The run itself will meet a fault, and say where.
        copies = Copies(match, range(TESTED_REPLICAS), 2)
        for round in range(1, last + 1):
            first, second = rng.integers(experts, size=(2, TESTED_REPLICAS))
            losses = copies.next_round(np.append(first, second if round <= OTHER_CHOICES else first)).score.losses
            if round > OTHER_CHOICES + memory and not np.allclose(losses[:TESTED_REPLICAS], losses[TESTED_REPLICAS:]):
                return f"the adversary declares a memory of {memory}, but its losses depend on earlier choices"
    return None


def why_means_are_false(match: Match, mean_totals: Array, replicas: int) -> str | None:
    """Return a reason if the mean totals are further from the stated ones than Hoeffding's inequality allows."""
    game = match.game
    stated = _stated_means(match).total
    allowed = math.sqrt(game.rounds * math.log(2 * game.experts / FALSE_ALARM) / (2 * replicas))
    errors = abs(mean_totals - stated)
    if errors.max() > allowed:
        return f"the losses of expert {errors.argmax()} do not have the means that the adversary states"
    return None


def _gaps(match: Match, needs_fixed_means: bool) -> Array:
    adversary, game = match.adversary, match.game
    lineage = [vars(cls) for cls in type(adversary).__mro__]
    stated_last = next("means" in own for own in lineage if own.keys() & {"means", "move", "steps", "update", "init"})
    is_plain = adversary.sight == "oblivious" and adversary.sets == "losses" and not (game.arms or game.decisions)
    if not (is_plain and game.bounded and adversary.overrides("means") and stated_last):
        raise Unmet("it needs independent rounds with known gaps, and the adversary states no means")
    first, _, gaps_change, means_change = _stated_means(match)
    if round := means_change if needs_fixed_means else gaps_change:
        raise Unmet(f"the {'means' if needs_fixed_means else 'gaps'} must stay fixed, and change in round {round}")
    gaps = np.where(first - first.min() > SAME_MEAN, first - first.min(), 0.0)
    if not needs_fixed_means and (gaps == 0).sum() > 1:
        raise Unmet("it needs a single best expert")
    gaps.setflags(write=False)
    return gaps


class StatedMeans(NamedTuple):
    """What the adversary's means come to over the game, scaled to [0, 1] as the losses are."""

    first: Array
    total: Array
    gaps_change: int | None
    """The first round in which they do."""
    means_change: int | None


@functools.lru_cache(4)
def _stated_means(match: Match) -> StatedMeans:
    game, first = match.game, _means(match, 1)
    lowest, length = game.loss_range[0] if game.loss_range else 0.0, max(1, MOST_MEANS_AT_ONCE // game.experts)
    total = np.zeros(game.experts)
    changes: list[int | None] = [None, None]
    for start in range(1, game.rounds + 1, length):
        rounds = range(start, min(start + length, game.rounds + 1))
        means = _means_at_once(match, rounds) if takes_stretches(match.adversary) else None
        means = np.array([_means(match, round) for round in rounds]) if means is None else means
        total += (means - lowest).sum(axis=0) / game.scale
        change = np.asfortranarray(means - first) / game.scale
        of_gaps = np.ptp(change, axis=1) > SAME_MEAN
        for kind, changed in enumerate((of_gaps, of_gaps | (abs(change[:, 0]) > SAME_MEAN))):
            changes[kind] = changes[kind] or (rounds[changed.argmax()] if changed.any() else None)
    return StatedMeans((first - lowest) / game.scale, total, *changes)


def _means_at_once(match: Match, rounds: range) -> Array | None:
    """Return a row of means for each round from one call, unless that fails or its last row is wrong."""
    with suppress(Exception):  # Asking round by round meets any real fault again.
        stated = match.adversary.means(match.game, round_column(rounds, 1))
        means = np.broadcast_to(np.asarray(stated, float), (len(rounds), match.game.experts))
        if np.isfinite(means).all() and (means[-1] == _means(match, rounds[-1])).all():
            return means
    return None


def _means(match: Match, round: int) -> Array:
    """Return the mean losses that the adversary states for a round."""
    adversary, game = match.adversary, match.game
    try:
        means = np.asarray(adversary.means(game, round), float)
    except Exception as error:
        blame_plugin(error, f"Raised by means() of the adversary '{adversary.label}'.")
        raise
    if means.shape not in ((), (game.experts,)) or not np.isfinite(means).all():
        raise InputError(f"means() of '{adversary.label}' must give a number for each expert, not {means!r:.80}.")
    return np.zeros(game.experts) + means
