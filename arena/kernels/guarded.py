"""The two steps of masters/guarded.py. Advice and weights are (experts, replicas); the state has a row a replica."""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

POLY, MEAN, MEDIAN = range(3)  # The three forecasts.
REGRET, SPREAD, GAP = range(3)
"""The columns of `sizes`: the largest regret so far, the largest spread so far, and the sum of the gaps."""
TOTAL, COUNT, LATEST, IS_ASIDE, ROUNDS_ASIDE = range(5)
"""The rows of `standing`, which has a column for each expert: the sum of its squared errors, their number, the latest
of them, whether it is set aside now, and in how many scored rounds it was."""
State = tuple[Array, Array, Array, Array, Array]
FIRST_SIZE = 4  # Times the experts' median loss: it stands in for the largest regret until there is one.
TIE = 1e-9  # Losses that differ by a smaller share are equal, so that a change of unit cannot break a tie.
NOISE = 1e-13  # Forecasts that differ by a smaller share differ only by rounding.


@kernel
def three_forecasts(state: State, advice: Array, awake: Array | None) -> tuple[Array, Array, Array]:
    """Return the experts' weights, the forecasts of ML-Poly, the mean and the median, and who took part in them."""
    R, V, totals, sizes, standing = state
    experts, replicas = advice.shape
    weights, forecasts = np.empty((experts, replicas)), np.empty((replicas, 3))
    parts, values, shares = np.empty((3, experts)), np.empty(experts), np.empty(3)
    playing = _taking_part(standing, awake)
    for r in range(replicas):
        count = 0
        for i in range(experts):
            parts[MEAN, i] = playing[r, i]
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
    return weights, forecasts, playing


@kernel
def _taking_part(standing: Array, awake: Array | None) -> Array:
    """Return which experts are awake and not set aside. Where that leaves nobody, all who are awake take part."""
    replicas, _, experts = standing.shape
    playing = np.empty((replicas, experts), np.bool_)
    for r in range(replicas):
        anyone = False
        for i in range(experts):
            playing[r, i] = (True if awake is None else awake[r, i]) and not standing[r, IS_ASIDE, i]
            anyone |= playing[r, i]
        if not anyone:
            for i in range(experts):
                playing[r, i] = True if awake is None else awake[r, i]
    return playing


@kernel
def learned(
    state: State,
    forecasts: Array,
    playing: Array,
    advice: Array,
    awake: Array | None,
    outcomes: Array,
    slopes: Array | None,
    gradient: bool,
    hopeless: float,
) -> State:
    """Return the state after one round's outcomes. `forecasts` and `playing` are from `three_forecasts`.

    `slopes` are those of the loss below and above each outcome, (2, replicas); None is the square loss.
    """
    R, V, totals, sizes, standing = state[0].copy(), state[1].copy(), state[2].copy(), state[3].copy(), state[4].copy()
    experts, replicas = advice.shape
    regrets, ordered, own, shares = np.empty(experts), np.empty(experts), np.empty(3), np.empty(3)
    losses = np.empty(experts)
    for r in range(replicas):
        for i in range(experts):
            if True if awake is None else awake[r, i]:
                losses[i] = _loss(advice[i, r] - outcomes[r], slopes, r)
                standing[r, LATEST, i] = (advice[i, r] - outcomes[r]) ** 2
                standing[r, TOTAL, i] += standing[r, LATEST, i]
                standing[r, COUNT, i] += 1
                standing[r, ROUNDS_ASIDE, i] += not playing[r, i]
        if _set_aside(standing, playing, r, hopeless, (forecasts[r, MEAN] - outcomes[r]) ** 2, ordered):
            continue  # The size of this round's regrets would freeze the rates.

        count = 0
        if not (sizes[r, REGRET] and sizes[r, SPREAD]):
            for i in range(experts):
                if playing[r, i]:
                    _insert(ordered, count, losses[i])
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
            if playing[r, i] and _differ(forecasts[r, POLY], advice[i, r], unit):
                if gradient:
                    regrets[i] = slope * (forecasts[r, POLY] - advice[i, r]) if own[POLY] else 0.0
                else:
                    regret = own[POLY] - losses[i]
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
    return R, V, totals, sizes, standing


@kernel
def _set_aside(standing: Array, playing: Array, r: int, hopeless: float, of_mean: float, scratch: Array) -> bool:
    """Mark the experts that are hopeless in replica r, and return whether one of them has spoiled this round.

    It has if it took part and is set aside only now or, where the outcome came late, if it made `of_mean`, the
    squared error of the mean, hopeless too.
    """
    count, least, worst = 0, np.inf, 0.0
    for i in range(len(scratch)):
        if standing[r, COUNT, i]:
            scratch[count] = standing[r, TOTAL, i] / standing[r, COUNT, i]
            least, worst = min(least, scratch[count]), max(worst, scratch[count])
            count += 1
    limit = np.inf
    if worst > hopeless * least:  # Otherwise nobody is that far above the median, and sorting can be spared.
        for place in range(count):
            _insert(scratch, place, scratch[place])
        limit = hopeless * (1 + TIE) * scratch[(count - 1) // 2]
    has_spoiled_the_round = False
    for i in range(len(scratch)):
        is_aside = standing[r, LATEST, i] > limit and standing[r, TOTAL, i] / standing[r, COUNT, i] > limit
        has_spoiled_the_round |= is_aside and playing[r, i] and (of_mean > limit or not standing[r, IS_ASIDE, i])
        standing[r, IS_ASIDE, i] = is_aside
    return has_spoiled_the_round


@kernel
def _loss(error: float, slopes: Array | None, r: int) -> float:
    """Return the loss of an error, which is a forecast less its outcome."""
    return error * (error if slopes is None else slopes[int(error > 0), r])


@kernel
def _insert(ordered: Array, count: int, value: float) -> None:
    """Put a value in its place among the first `count` of `ordered`, which are sorted."""
    while count and ordered[count - 1] > value:
        ordered[count] = ordered[count - 1]
        count -= 1
    ordered[count] = value


@kernel
def _smallest(values: Array) -> float:
    """Return the least size among the values that are not 0."""
    least = 0.0
    for value in values:
        if value and (not least or abs(value) < least):
            least = abs(value)
    return least


@kernel
def _differ(first: float, second: float, unit: float) -> bool:
    """Whether two numbers differ by more than rounding, which a rule that is free of units would take for news."""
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
    """Return the inverse of AdaHedge's rate."""
    return float((sizes[GAP] + sizes[SPREAD]) / np.log(3))


@kernel
def _share_out(totals: Array, sizes: Array, shares: Array) -> None:
    """Write AdaHedge's weights of the three forecasts into `shares`."""
    temperature, least = _temperature(sizes), totals.min()
    for k in range(3):
        shares[k] = np.exp((least - totals[k]) / temperature) if temperature else 1.0
    shares /= shares.sum()


@kernel
def _gap(shares: Array, losses: Array, sizes: Array) -> float:
    """Return the mixability gap: the mean loss less the mix loss. The least of the losses must be 0."""
    temperature, mean, odds = _temperature(sizes), 0.0, 0.0
    for k in range(3):
        mean += shares[k] * losses[k]
        odds += shares[k] * np.exp(-losses[k] / temperature) if temperature else shares[k]
    return float(max(0.0, mean + temperature * np.log(odds)))
