"""The best sequence, improved over real losses by L-BFGS-B.

One batch of games gives the whole gradient: each replica moves one loss a little towards the inside of the cube.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from arena.core.rng import stream_keys
from arena.kernels.layout import Array
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.play import Sequences, affordable_replicas, score
from arena.worst_cases.solvers.search import note_sure
from arena.worst_cases.target import Target

MOST_GRADIENTS = 60
FEWEST_GRADIENTS = 3  # With fewer, it is not worth starting.
MOST_CELLS = 4 * 10**7  # Replicas times rounds times experts, over all gradients.
NUDGE = 1e-7  # Of a loss, for its derivative.


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Polish the best sequence for each bound on the last round, and try the result on every sure bound."""
    sure = [bracket for bracket in brackets if bracket.bound.kind == "sure"]
    replicas = affordable_replicas(target, MOST_CELLS * target.effort)
    gradients = int(min(MOST_GRADIENTS * target.effort, replicas / (target.game.rounds * target.game.experts)))
    if target.levels or target.repeats > 1 or gradients < FEWEST_GRADIENTS:
        return
    keys = stream_keys(target.match.seed, "master", range(1))
    for bracket in sure:
        start = bracket.computed
        if start is None or bracket.bound.is_anytime or bracket.is_decided or not np.isfinite(start.tightness):
            continue
        polished = _polished(bracket, start.attack.rows[:, :-1], keys, gradients)[None]
        every = score(target, [each.bound for each in sure], "oblivious", Sequences(polished), keys, 1)
        for each, scores in zip(sure, every, strict=True):
            if scores is not None:
                note_sure(each, polished, scores, target.match.seed)


def _polished(bracket: Bracket, losses: Array, keys: Array, gradients: int) -> Array:
    from scipy.optimize import minimize  # It takes longer to import than most questions take to solve.

    tried = [(-np.inf, losses)]

    def negated(flat: Array) -> tuple[float, Array]:
        nudges, sequences = np.where(flat > 0.5, -NUDGE, NUDGE), np.tile(flat.clip(0, 1), (len(flat) + 1, 1))
        sequences[np.diag_indices(len(flat))] += nudges
        sequences = sequences.reshape(-1, *losses.shape)
        (scores,) = score(bracket.target, [bracket.bound], "oblivious", Sequences(sequences), keys, len(sequences))
        if scores is None or not np.isfinite(scores.tightness).all() or len(tried) > gradients:
            raise StopIteration
        values = scores.tightness
        tried.append((values[-1], sequences[-1].copy()))
        return -values[-1], (values[-1] - values[:-1]) / nudges

    with suppress(StopIteration):
        minimize(negated, losses.ravel(), jac=True, method="L-BFGS-B", bounds=[(0, 1)] * losses.size)
    return max(tried, key=lambda pair: pair[0])[1]
