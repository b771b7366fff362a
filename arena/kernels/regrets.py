"""The recursions of the regrets, over a stretch of rounds.

Arrays end in the axis of the replicas, or of a stretch's rows.
"""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import FEW_REPLICAS, Array

LANES = 2048  # Replicas handled in one pass, so that their losses stay in the cache.


@kernel
def best_intervals(ending_now: Array, largest: Array, own: Array, losses: Array) -> Array:
    """Step Kadane's recursion, in place, and return the largest regret of any interval after each row."""
    experts, replicas = ending_now.shape
    found = np.empty(len(own))
    for first in range(0, len(own), replicas):
        paid = own[first:]
        for i in range(experts):
            regret, loss = ending_now[i], losses[i, first:]
            for r in range(replicas):
                regret[r] = now = np.maximum(regret[r] + paid[r] - loss[r], 0.0) + 0.0
                largest[r] = np.maximum(largest[r], now) + 0.0  # On the 0.0, see odds.py.
        for r in range(replicas):
            found[first + r] = largest[r]
    return found


@kernel
def swap_savings(savings: Array, weights: Array, losses: Array, wanted: Array) -> Array:
    """Add w_i (s_i - s_j) to the savings (j, i, replica), in place. Return the most for each i.

    That is worked out only after the rounds that are `wanted`. Adding x - x to a maximum carries a NaN into it.
    """
    experts, _, replicas = savings.shape
    most = np.full((experts, wanted.sum() * replicas), -np.inf)
    if replicas < FEW_REPLICAS:  # The inner loop is then over the experts.
        for r in range(replicas):
            table, weight, filled = savings[:, :, r].copy(), weights[:, r::replicas].T.copy(), r
            for number, loss in enumerate(losses[:, r::replicas].T.copy()):
                for j in range(experts):
                    for i in range(experts):
                        table[j, i] += weight[number, i] * (loss[i] - loss[j])
                if wanted[number]:
                    largest = np.zeros(experts)
                    for j in range(experts):
                        for i in range(experts):
                            largest[i] = max(largest[i], table[j, i]) + (table[j, i] - table[j, i])
                    for i in range(experts):
                        most[i, filled] = largest[i]
                    filled += replicas
            for j in range(experts):
                for i in range(experts):
                    savings[j, i, r] = table[j, i]
        return most
    for start in range(0, replicas, LANES):
        lanes, filled = min(LANES, replicas - start), start
        for number in range(len(wanted)):
            first = number * replicas + start
            for i in range(experts):
                weight, own, largest = weights[i, first:], losses[i, first:], most[i, filled:]
                for j in range(experts):
                    saved, other = savings[j, i, start:], losses[j, first:]
                    if wanted[number]:
                        for r in range(lanes):
                            saved[r] = total = saved[r] + weight[r] * (own[r] - other[r])
                            largest[r] = max(largest[r], total) + (total - total)
                    else:
                        for r in range(lanes):
                            saved[r] += weight[r] * (own[r] - other[r])
            filled += replicas * wanted[number]
    return most


@kernel
def best_sequences(least: Array, losses: Array, switches_count: bool) -> Array:
    """Step the least losses (expert, switches, replica), in place, and return the least of all after each row."""
    experts, levels, replicas = least.shape
    found, switched = np.full(losses.shape[1], np.inf), np.empty(replicas)
    for first in range(0, len(found), replicas):
        for k in range(levels - 1, -1, -1):
            switched[:] = np.inf
            for i in range(experts if k or not switches_count else 0):
                for r in range(replicas):
                    switched[r] = min(switched[r], least[i, max(k - 1, 0), r]) + 0.0
            for i in range(experts):
                for r in range(replicas):
                    least[i, k, r] = min(least[i, k, r], switched[r]) + losses[i, np.uintp(first + r)]
        for i in range(experts):
            for r in range(replicas):
                row = np.uintp(first + r)
                found[row] = min(found[row], least[i, levels - 1, r]) + 0.0
    return found
