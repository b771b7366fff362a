"""The two steps of masters/guarded.py. Advice and weights are (experts, replicas); the state has a row a replica."""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

POLY, MEAN, MEDIAN = range(3)
REGRET, SPREAD, GAP = range(3)
"""The columns of `sizes`: the largest regret so far, the largest spread so far, and the sum of the gaps."""
State = tuple[Array, Array, Array, Array]
FIRST_SIZE = 4
TIE = 1e-9
NOISE = 1e-13


@kernel
def three_forecasts(state: State, advice: Array, awake: Array | None) -> tuple[Array, Array]:
    """The weights that their mix comes to, and the forecasts of ML-Poly, the mean and the median."""
    R, V, totals, sizes = state
    experts, replicas = advice.shape
    weights, forecasts = np.empty((experts, replicas)), np.empty((replicas, 3))
    parts, values, shares = np.empty((3, experts)), np.empty(experts), np.empty(3)
    for r in range(replicas):
        count = 0
        for i in range(experts):
            parts[MEAN, i] = 1.0 if awake is None else awake[r, i]
            if parts[MEAN, i]:
                _insert(values, count, advice[i, r])
                count += 1
        lower, upper = values[(count - 1) // 2], values[count // 2]
        masses = at_lower = at_upper = 0.0
        for i in range(experts):
            variance = sizes[r, REGRET] ** 2 + V[r, i]
            is_ahead = parts[MEAN, i] and variance > 0 and R[r, i] > TIE * np.sqrt(variance)
            parts[POLY, i] = R[r, i] / variance if is_ahead else 0.0
            masses += parts[POLY, i]
            at_lower += parts[MEAN, i] * (advice[i, r] == lower)
            at_upper += parts[MEAN, i] * (advice[i, r] == upper)
        _share_out(totals[r], sizes[r], shares)
        poly = mean = 0.0
        for i in range(experts):
            x = advice[i, r]
            parts[MEDIAN, i] = parts[MEAN, i] * ((x == lower) / at_lower + (x == upper) / at_upper) / 2
            parts[MEAN, i] /= count
            parts[POLY, i] = parts[POLY, i] / masses if masses else parts[MEAN, i]
            poly += parts[POLY, i] * x
            mean += parts[MEAN, i] * x
            weights[i, r] = shares[0] * parts[0, i] + shares[1] * parts[1, i] + shares[2] * parts[2, i]
        forecasts[r, POLY], forecasts[r, MEAN], forecasts[r, MEDIAN] = poly, mean, (lower + upper) / 2
    return weights, forecasts


@kernel
def learned(
    state: State,
    forecasts: Array,
    advice: Array,
    awake: Array | None,
    outcomes: Array,
    slopes: Array | None,
    gradient: bool,
) -> State:
    """`slopes` are those of the loss below and above each outcome, (2, replicas). None is the square loss."""
    R, V, totals, sizes = state[0].copy(), state[1].copy(), state[2].copy(), state[3].copy()
    experts, replicas = advice.shape
    regrets, ordered, own, shares = np.empty(experts), np.empty(experts), np.empty(3), np.empty(3)
    for r in range(replicas):
        count, is_first = 0, not (sizes[r, REGRET] and sizes[r, SPREAD])
        for i in range(experts if is_first else 0):
            if True if awake is None else awake[r, i]:
                _insert(ordered, count, _loss(advice[i, r] - outcomes[r], slopes, r))
                count += 1
        stand_in = FIRST_SIZE * ordered[(count - 1) // 2] if count else 0.0
        unit = _smallest(advice[:, r])
        for k in range(3):
            is_miss = _differ(forecasts[r, k], outcomes[r], unit)
            own[k] = _loss(forecasts[r, k] - outcomes[r], slopes, r) if is_miss else 0.0
        error = forecasts[r, POLY] - outcomes[r]
        slope = 2 * error if slopes is None else slopes[int(error > 0), r]

        regrets[:] = 0.0
        for i in range(experts):
            if (True if awake is None else awake[r, i]) and _differ(forecasts[r, POLY], advice[i, r], unit):
                if gradient:
                    regrets[i] = slope * (forecasts[r, POLY] - advice[i, r]) if own[POLY] else 0.0
                else:
                    regret = own[POLY] - _loss(advice[i, r] - outcomes[r], slopes, r)
                    regrets[i] = regret if abs(regret) > TIE * own[POLY] else 0.0
        sizes[r, REGRET] = _clip(regrets, sizes[r, REGRET], stand_in)
        for i in range(experts):
            R[r, i] += regrets[i]
            V[r, i] += regrets[i] ** 2

        if own.max() > (1 + TIE) * own.min() and _differ(forecasts[r].max(), forecasts[r].min(), unit):
            own -= own.min()
            spread = _clip(own, sizes[r, SPREAD], stand_in)
            _share_out(totals[r], sizes[r], shares)
            sizes[r, GAP] += _gap(shares, own, sizes[r])
            sizes[r, SPREAD] = spread
            for k in range(3):
                totals[r, k] += own[k]
    return R, V, totals, sizes


@kernel
def both_steps(
    state: State, advice: Array, outcomes: Array, slopes: Array | None, gradient: bool
) -> tuple[Array, State]:
    """The weights in each round of a stretch, and the state after it."""
    weights, replicas = np.empty(advice.shape), len(state[0])
    for start in range(0, len(outcomes), replicas):
        rows = slice(start, start + replicas)
        offered, outcome = advice[:, rows].copy(), outcomes[rows].copy()
        own, forecasts = three_forecasts(state, offered, None)
        for i, r in np.ndindex(own.shape):
            weights[i, start + r] = own[i, r]
        if slopes is None:
            state = learned(state, forecasts, offered, None, outcome, None, gradient)
        else:
            state = learned(state, forecasts, offered, None, outcome, slopes[:, rows].copy(), gradient)
    return weights, state


@kernel
def _loss(error: float, slopes: Array | None, r: int) -> float:
    return error * (error if slopes is None else slopes[int(error > 0), r])


@kernel
def _insert(ordered: Array, count: int, value: float) -> None:
    while count and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value


@kernel
def _smallest(values: Array) -> float:
    """The least size among those that are not 0."""
    least = 0.0
    for value in values:
        if value and (not least or abs(value) < least):
            least = abs(value)
    return least


@kernel
def _differ(first: float, second: float, unit: float) -> bool:
    """By more than rounding, which a rule that is free of units would take for news."""
    return abs(first - second) > NOISE * max(abs(first), abs(second), unit)


@kernel
def _clip(values: Array, largest: float, stand_in: float) -> float:
    """Scale the values down to twice the largest so far, and return the new largest."""
    size, limit = 0.0, 2 * (largest or stand_in)
    for value in values:
        size = max(size, abs(value))
    if 0 < limit < size:
        values *= limit / size
        size = limit
    return max(largest, size)


@kernel
def _temperature(sizes: Array) -> float:
    return float((sizes[GAP] + sizes[SPREAD]) / np.log(3))


@kernel
def _share_out(totals: Array, sizes: Array, shares: Array) -> None:
    temperature, least = _temperature(sizes), totals.min()
    for k in range(3):
        shares[k] = np.exp((least - totals[k]) / temperature) if temperature else 1.0
    shares /= shares.sum()


@kernel
def _gap(shares: Array, losses: Array, sizes: Array) -> float:
    """The mean loss less the mix loss. The least of the losses is 0."""
    temperature, mean, odds = _temperature(sizes), 0.0, 0.0
    for k in range(3):
        mean += shares[k] * losses[k]
        odds += shares[k] * np.exp(-losses[k] / temperature) if temperature else shares[k]
    return float(max(0.0, mean + temperature * np.log(odds)))
