"""The Balanced Winnow update, as in MALLET's `BalancedWinnowTrainer` (Gary Huang).

Weights have a row for each feature, a last row for the bias and a column for each class; all start at 1.

    score[c] = sum over f of x[f] * w[f, c], by rising f, and then + bias[c]

The rival is the best class other than the true class y; the lower number wins a tie. If the rival beats y,
or score[y] / score[rival] - 1 < delta, then for the bias and every feature present

    w[f, y] *= 1 + epsilon        w[f, rival] *= 1 - epsilon

Callers see to it that values lie in [0, LARGEST_VALUE] and that labels are class numbers.

>>> weights = np.ones((1, 3, 2))
>>> block_update(weights, np.array([[2.0, 0.0]]), np.array([1]), 0.5, 0.1)
>>> weights[0].tolist()
[[0.5, 1.5], [1.0, 1.0], [0.5, 1.5]]
>>> block_scores(weights, np.array([[2.0, 1.0]])).tolist()
[[2.5, 5.5]]
"""

import numpy as np

from arena.kernels.compiler import kernel

LARGEST_VALUE = 1e100  # Times the largest weight, this leaves room to add up any row without overflow.
SMALLEST_WEIGHT = 2.0**-960  # A smaller weight causes a rescaling, before it can underflow.
LARGEST_WEIGHT = 2.0**600  # A larger weight causes a rescaling, before a score can overflow.
SPAN_BITS = 700  # After a rescaling, the weights lie in [2^-SPAN_BITS, 2).


@kernel
def _rescale(weights: np.ndarray) -> None:
    """Multiply by the power of two that brings the largest weight into [1, 2), which changes no decision.

    One factor is not enough once weights have drifted more than SPAN_BITS apart, as those of a rare and a
    common feature do under noise. Then wide stretches of exponents that no weight has are narrowed, to 64
    bits at the least: the weights below one stay negligible beside those above, and keep their own ratios.
    What still does not fit is raised to the floor, from where it can be promoted again.
    """
    flat = weights.reshape(-1)
    bits = flat.view(np.uint64)
    occupied = np.zeros(2048, np.bool_)
    for i in range(flat.size):
        occupied[bits[i] >> np.uint64(52)] = True
    exponents = np.flatnonzero(occupied)[::-1]
    factors = np.zeros(2048)
    for widest_gap in (2048, 256, 128, 64):
        target, above = 1023, exponents[0]
        for exponent in exponents:
            target -= min(above - exponent, widest_gap)
            factors[exponent] = 2.0 ** float(target - exponent)
            above = exponent
        if 1023 - target <= SPAN_BITS:
            break
    floor = 2.0 ** float(-SPAN_BITS)
    for i in range(flat.size):
        flat[i] = max(flat[i] * factors[bits[i] >> np.uint64(52)], floor)


@kernel
def _score_row(weights: np.ndarray, columns: np.ndarray, values: np.ndarray, scores: np.ndarray) -> None:
    scores[:] = 0.0
    # Four features at a time overlap their cache misses; the terms are still added from left to right.
    whole = columns.size - columns.size % 4
    for i in range(0, whole, 4):
        f0, f1, f2, f3 = columns[i], columns[i + 1], columns[i + 2], columns[i + 3]
        x0, x1, x2, x3 = values[i], values[i + 1], values[i + 2], values[i + 3]
        for c in range(scores.size):
            partial = scores[c] + x0 * weights[f0, c] + x1 * weights[f1, c]
            scores[c] = partial + x2 * weights[f2, c] + x3 * weights[f3, c]
    for i in range(whole, columns.size):
        for c in range(scores.size):
            scores[c] += values[i] * weights[columns[i], c]
    for c in range(scores.size):
        scores[c] += weights[-1, c]


@kernel
def _update_row(
    weights: np.ndarray, columns: np.ndarray, scores: np.ndarray, label: int, epsilon: float, delta: float
) -> bool:
    rival, best = -1, -np.inf
    for c in range(scores.size):
        if c != label and scores[c] > best:
            rival, best = c, scores[c]
    if rival < 0:
        return False
    mistake = best > scores[label] or (best == scores[label] and rival < label)
    if not (mistake or scores[label] / best - 1 < delta):
        return False
    weights[-1, label] *= 1 + epsilon
    weights[-1, rival] *= 1 - epsilon
    highest, lowest = weights[-1, label], weights[-1, rival]
    for f in columns:
        weights[f, label] *= 1 + epsilon
        weights[f, rival] *= 1 - epsilon
        highest, lowest = max(highest, weights[f, label]), min(lowest, weights[f, rival])
    if lowest < SMALLEST_WEIGHT or highest > LARGEST_WEIGHT:
        _rescale(weights)
    return True


@kernel
def sparse_scores(weights: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the scores, (rows, classes), of a CSR matrix with sorted columns."""
    scores = np.empty((starts.size - 1, weights.shape[1]))
    for row in range(starts.size - 1):
        start, end = starts[row], starts[row + 1]
        _score_row(weights, columns[start:end], values[start:end], scores[row])
    return scores


@kernel
def sparse_pass(
    weights: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    epsilon: float,
    delta: float,
) -> int:
    """Learn in place from a CSR matrix with sorted columns and no stored zero; count the updates."""
    scores = np.empty(weights.shape[1])
    updates = 0
    for row in range(labels.size):
        start, end = starts[row], starts[row + 1]
        present = columns[start:end]
        _score_row(weights, present, values[start:end], scores)
        updates += _update_row(weights, present, scores, labels[row], epsilon, delta)
    return updates


@kernel
def _gather(features: np.ndarray, columns: np.ndarray, values: np.ndarray) -> int:
    """Write the features that are not 0 into `columns` and `values`, and return how many there are."""
    count = 0
    for f in range(features.size):
        columns[count], values[count] = f, features[f]
        count += features[f] != 0
    return count


@kernel
def block_scores(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the scores, (replicas, classes), of one dense row a replica under that replica's weights."""
    columns, values = np.empty(features.shape[1], np.uint32), np.empty(features.shape[1])
    scores = np.empty((weights.shape[0], weights.shape[2]))
    for replica in range(weights.shape[0]):
        count = _gather(features[replica], columns, values)
        _score_row(weights[replica], columns[:count], values[:count], scores[replica])
    return scores


@kernel
def block_update(weights: np.ndarray, features: np.ndarray, labels: np.ndarray, epsilon: float, delta: float) -> None:
    """Learn in place from one dense row a replica. Weights: C-ordered (replicas, features + 1, classes)."""
    columns, values = np.empty(features.shape[1], np.uint32), np.empty(features.shape[1])
    scores = np.empty(weights.shape[2])
    for replica in range(weights.shape[0]):
        count = _gather(features[replica], columns, values)
        _score_row(weights[replica], columns[:count], values[:count], scores)
        _update_row(weights[replica], columns[:count], scores, labels[replica], epsilon, delta)
