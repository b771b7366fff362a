"""Weighted forecasts and their linearised losses. Arrays are (experts, replicas)."""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

NOISE = 1e-14
"""A difference this small, relative to the forecasts, is rounding. A rule that is free of units would
treat it as news, and its result would then depend on the order of the columns."""


@kernel
def mix(weights: Array, advice: Array) -> Array:
    """Return the weighted mean, which rounding never carries outside the forecasts that have weight."""
    experts, replicas = weights.shape
    forecast = np.empty(replicas)
    for r in range(replicas):
        total, least, most = 0.0, np.inf, -np.inf
        for i in range(experts):
            total += weights[i, r] * advice[i, r]
            if weights[i, r] > 0:
                least, most = min(least, advice[i, r]), max(most, advice[i, r])
        forecast[r] = min(max(total, least), most)
    return forecast


@kernel
def linear_losses(slope: Array, prediction: Array, outcome: Array, weights: Array, advice: Array) -> Array:
    """Return slope * (advice - prediction): each expert's linearised loss less the master's. A hit has slope 0."""
    experts, replicas = advice.shape
    losses = np.empty((experts, replicas))
    for r in range(replicas):
        noise = 0.0  # Of the sum that gave the prediction.
        for i in range(experts):
            noise += NOISE * weights[i, r] * abs(advice[i, r])
        missed = not abs(prediction[r] - outcome[r]) <= noise
        for i in range(experts):
            offset = advice[i, r] - prediction[r]
            losses[i, r] = slope[r] * offset if missed and abs(offset) > noise else 0.0
    return losses


@kernel
def dealt(table: Array, rows: Array, starts: Array, rounds: Array) -> Array:
    """Return each series' row of the table in each round, as (columns, rounds and series); NaN after its end."""
    series = len(starts) - 1
    cells = np.full((table.shape[1], len(rounds)), np.nan)
    for place, round in enumerate(rounds):
        r = place % series
        if 0 < round <= starts[r + 1] - starts[r]:
            for i in range(table.shape[1]):
                cells[i, place] = table[rows[starts[r] + round - 1], i]
    return cells
