"""The referee's work on every round: validating, scoring and totalling. Arrays are (experts, replicas)."""

import numpy as np

from arena.kernels.compiler import kernel, multiply_add, summing_kernel
from arena.kernels.layout import Array

ROUNDING = 1e-9  # How far a sum of weights may miss 1, or a value may pass its bound, by rounding alone.


@kernel
def all_within(values: Array, low: float, high: float) -> bool:
    """Whether every entry of a flat array lies in [low, high]. NaN does not."""
    inside = 0
    for index in range(len(values)):
        inside += (values[index] >= low) & (values[index] <= high)
    return inside == len(values)


@kernel
def first_non_distribution(weights: Array) -> int:
    """Return the first replica whose weights are negative, NaN, or do not sum to 1; -1 if there is none."""
    experts, replicas = weights.shape
    sums = np.zeros(replicas)
    for i in range(experts):
        for r in range(replicas):
            sums[r] += weights[i, r] if weights[i, r] >= 0 else np.inf
    valid = 0
    for r in range(replicas):
        valid += abs(sums[r] - 1) <= ROUNDING
    return -1 if valid == replicas else int(np.argmin(np.abs(sums - 1) <= ROUNDING))


@kernel
def moments(weights: Array, losses: Array) -> tuple[Array, Array]:
    """Return the mean and variance of the loss under the weights. Weight 0 times an infinite loss is 0."""
    experts, replicas = weights.shape
    mean, variance = np.zeros(replicas), np.zeros(replicas)
    for i in range(experts):
        for r in range(replicas):
            loss = losses[i, r]
            loss = 0.0 if weights[i, r] == 0 else loss
            mean[r] = multiply_add(weights[i, r], loss, mean[r])
            variance[r] = multiply_add(weights[i, r] * loss, loss, variance[r])
    for r in range(replicas):
        variance[r] = max(multiply_add(-mean[r], mean[r], variance[r]), 0.0)
    return mean, variance


@kernel
def pick(values: Array, choice: Array) -> Array:
    """Return each replica's value for its chosen expert."""
    picked = np.empty(len(choice))
    for r in range(len(choice)):
        picked[r] = values[choice[r], r]
    return picked


@kernel
def add_losses(totals: Array, entered: Array, losses: Array, least: Array) -> None:
    """Add the losses to the totals, in place, and write into `least` the least total of an entered expert."""
    experts, replicas = totals.shape
    least[:] = np.inf
    for i in range(experts):
        handicap, row = 0.0 if entered[i] else np.inf, totals[i]
        for r in range(replicas):
            row[r] = total = row[r] + losses[i, r]
            least[r] = min(least[r], total + handicap) + 0.0  # On the 0.0, see odds.py.


@kernel
def add_own_losses(sums: Array, expected: Array, actual: Array, variance: Array) -> None:
    """Add the master's losses to `sums`, in place. Its rows are l, u, v, the least total, and l less that."""
    for row, steps in ((sums[0], expected), (sums[1], actual), (sums[2], variance)):
        for r in range(len(row)):
            row[r] += steps[r]
    write_regrets(sums)


@kernel
def write_regrets(sums: Array) -> None:
    """Fill in the last row of those sums."""
    own, least, regret = sums[0], sums[3], sums[4]
    for r in range(len(own)):
        regret[r] = 0.0 if own[r] == least[r] else own[r] - least[r]


@kernel
def as_floats(bits: Array) -> Array:
    floats = np.empty(len(bits))
    for index in range(len(bits)):
        floats[index] = bits[index]
    return floats


@summing_kernel
def means_and_squares(values: Array, firsts: Array, replicas: int, out: Array) -> None:
    """For the replicas from each of the first columns on, write each row's mean and its sum of squared deviations.

    `out` is (firsts, 2, rows).
    """
    for point in range(len(firsts)):
        for i in range(len(values)):
            row, total, squares = values[i, firsts[point] :], 0.0, 0.0
            for r in range(replicas):
                total += row[r] - row[0]
                squares += (row[r] - row[0]) ** 2
            out[point, 0, i] = row[0] + total / replicas
            out[point, 1, i] = max(0.0, squares - total * total / replicas)


@kernel
def compare(observed: Array, allowed: Array, tightness: float) -> tuple[float, bool]:
    """Return the larger of `tightness` and every observed / allowed, and whether anything exceeds its allowance.

    Both arrays are flat; `allowed` may hold a single number.
    """
    record = min(tightness, 1.0)
    news, record = 0, record - abs(record) * 1e-15  # No rounding may hide a record, or the order would matter.
    for index in range(len(observed)):
        limit = allowed[index] if len(allowed) > 1 else allowed[0]
        news += not observed[index] <= (record * limit if limit > ROUNDING else limit + ROUNDING)
    if not news:
        return tightness, False
    exceeded, step = False, int(len(allowed) > 1)
    for index in range(len(observed)):  # Unlike the count, this does not vectorise.
        seen, limit = observed[index], allowed[index * step]
        if limit > ROUNDING and seen / limit > tightness:
            tightness = seen / limit
        exceeded |= not seen <= limit + ROUNDING
    return tightness, exceeded
