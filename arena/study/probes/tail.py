"""Far tails by importance sampling: the estimate, and the bounds beside it."""

import math
from typing import Any

import numpy as np

from arena.engine.match import Match
from arena.errors import InputError, unknown
from arena.kernels.layout import Array
from arena.study.analysis.inequalities import tail_probabilities, why_no_martingale
from arena.study.plan import plan
from arena.study.probes.tilting import Statistic, choose_ladder, sample
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario

ENOUGH_PATHS = 100
"""The effective number of paths below which the estimate and its interval are not to be trusted."""


def why_not_tiltable(match: Match) -> str | None:
    if match.master.hides_draws:
        return "the master's state depends on draws other than the choice that it plays"
    if match.master.overrides("revise"):
        return "the master chooses after it has seen the losses"
    return "a player's replies cannot be recomputed" if match.recorded else why_no_martingale(match)


def estimate_tail(
    scenario: Scenario, exceed: float, of: Statistic = "deviation", progress: bool = True
) -> dict[str, Any]:
    """P[u - l >= exceed], or P[u - min s >= exceed], with a 95% interval and each bound beside it."""
    if of not in ("deviation", "regret"):
        raise unknown("statistic", of, ("deviation", "regret"))
    if not math.isfinite(exceed):
        raise InputError(f"exceed must be a finite number, not {exceed}.")
    planned = plan(scenario)
    if len(planned.matches) + len(planned.skipped) > 1:
        raise InputError("A far tail is estimated for one master against one adversary.")
    match, replicas = planned.matches[0], scenario.replicas
    if reason := why_not_tiltable(match):
        raise InputError(
            f"Tilting is not valid for '{match.master.label}' against '{match.adversary.label}': {reason}."
        )
    ladder = choose_ladder(match, exceed, of)
    with progress_bar(replicas, progress) as advance:
        paths = sample(match, ladder, replicas, of, advance)
    names = {"master": match.master.label, "adversary": match.adversary.label, "of": of, "exceed": exceed}
    sizes = {
        "experts": match.game.experts,
        "rounds": match.game.rounds,
        "replicas": replicas,
        "seed": match.seed,
    }
    found = _weigh(paths.log_weights(ladder)[paths.values >= exceed - 1e-9 * match.game.scale], replicas)
    found["tilt"] = float(ladder.tilts[ladder.shares.argmax()])
    return names | sizes | found | {"bounds": _bounds(match, exceed, of, paths.expected, paths.allowed)}


def _weigh(log_ratios: Array, replicas: int) -> dict[str, Any]:
    """The estimate from the log weights of the paths that reached the threshold."""
    if not len(log_ratios):
        warning = "No path reached the threshold: the event is impossible, or tilting the master cannot cause it."
        return {
            "probability": 0.0,
            "low": 0.0,
            "high": 1.0,
            "effective_paths": 0.0,
            "reliable": False,
            "warning": warning,
        }
    unit, weights = math.exp(log_ratios.max()), np.exp(log_ratios - log_ratios.max())
    mean, mean_square = weights.sum() / replicas, (weights**2).sum() / replicas
    margin = 1.96 * math.sqrt(max(0, mean_square - mean**2) / max(1, replicas - 1))
    paths = float(replicas * mean**2 / mean_square)
    warning = f"Too few paths carry the weight: in effect {paths:.0f}, and {ENOUGH_PATHS} are needed. Add replicas."
    return {
        "probability": min(1.0, unit * mean),
        "low": min(1.0, max(0.0, unit * (mean - margin))),
        "high": min(1.0, unit * (mean + margin)),
        "log10_probability": min(0.0, (log_ratios.max() + math.log(mean)) / math.log(10)),
        "effective_paths": paths,
        "reliable": paths >= ENOUGH_PATHS,
        "warning": None if paths >= ENOUGH_PATHS else warning,
    }


def _bounds(match: Match, exceed: float, of: Statistic, expected: Array, allowed: Array) -> list[dict[str, Any]]:
    """For the regret, the master's own bound is taken off first, at its largest over the paths."""
    deviation = exceed / match.game.scale - (allowed.max() if of == "regret" else 0)
    limits = tail_probabilities(match, np.nan_to_num(deviation), float(expected.max()))
    if math.isnan(deviation):
        limits = dict.fromkeys(limits, "no sure bound on the regret applies")
    return [
        {"name": name, "probability": None, "reason": limit}
        if isinstance(limit, str)
        else {"name": name, "probability": float(limit), "reason": None}
        for name, limit in limits.items()
    ]
