"""Loops of matrix games and of their learners. The replica is the last axis."""

import math

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import FEW_REPLICAS, Array

SMALLEST = 1e-100  # A floor for probabilities that are divided by.
LANES = 256  # Replicas handled in one pass, so that they stay in the first-level cache.


@kernel
def mean_losses(table: Array, strategies: Array, lowest: float, highest: float) -> Array:
    """Return table.T @ strategies, kept within the range of the losses, which rounding could pass.

    It adds up in a fixed order: play can be chaotic, so no digit may depend on the block.
    """
    theirs, ours = table.shape
    replicas = strategies.shape[1]
    losses = np.zeros((ours, replicas))
    if replicas < FEW_REPLICAS:
        for r in range(replicas):
            column = np.zeros(ours)
            for j in range(theirs):
                chance, entries = strategies[j, r], table[j]
                for i in range(ours):
                    column[i] += entries[i] * chance
            for i in range(ours):
                losses[i, r] = min(max(column[i], lowest), highest)
        return losses
    for first in range(0, replicas, LANES):
        for i in range(ours):
            row = losses[i, first : first + LANES]
            for j in range(theirs):
                entry, chances = table[j, i], strategies[j, first : first + LANES]
                for r in range(len(row)):
                    row[r] += entry * chances[r]
            for r in range(len(row)):
                row[r] = min(max(row[r], lowest), highest) + 0.0  # On the 0.0, see odds.py.
    return losses


@kernel
def plus_products(sums: Array, first: Array, second: Array) -> Array:
    """Return sums[j, i] + first[i] second[j]."""
    later = np.empty_like(sums)
    for j in range(len(second)):
        for i in range(len(first)):
            for r in range(first.shape[1]):
                later[j, i, r] = sums[j, i, r] + first[i, r] * second[j, r]
    return later


@kernel
def stationary(chains: Array) -> Array:
    """Return the w with w Q = w for each chain Q, by the elimination of Grassmann, Taksar and Heyman (1985).

    `chains[j, i]` is the chance to go from i to j. It never subtracts, so it stays accurate where a chain nearly
    falls apart.
    """
    n, _, replicas = chains.shape
    weights = np.zeros((n, replicas))
    for first in range(0, replicas, LANES // 4):
        q = np.maximum(chains[:, :, first : first + LANES // 4], SMALLEST)
        lanes = q.shape[2]
        w, total = np.zeros((n, lanes)), np.empty(lanes)
        for k in range(n - 1, 0, -1):
            total[:] = 0.0
            for j in range(k):
                for r in range(lanes):
                    total[r] += q[j, k, r]
            for i in range(k):
                for r in range(lanes):
                    q[k, i, r] /= total[r]
                for j in range(k):
                    for r in range(lanes):
                        q[j, i, r] += q[k, i, r] * q[j, k, r]
        w[0] = 1.0
        for k in range(1, n):
            total[:] = 0.0
            for i in range(k):
                for r in range(lanes):
                    w[k, r] += w[i, r] * q[k, i, r]
            for i in range(k + 1):
                for r in range(lanes):
                    total[r] += w[i, r]
            for i in range(k + 1):
                for r in range(lanes):
                    w[i, r] /= total[r]
        for i in range(n):
            for r in range(lanes):
                weights[i, first + r] = w[i, r]
    return weights


@kernel
def least_with_normal_noise(offsets: Array, step: float, reach: float) -> Array:
    """Return P[i is least] for offsets + standard normal noise, by the trapezoid rule. The least offset must be 0."""
    replicas, n = offsets.shape
    weights, hazards = np.zeros((replicas, n)), np.empty(n)
    for r in range(replicas):
        for y in np.arange(-reach, reach, step):
            all_above = step / math.sqrt(2 * math.pi)
            for i in range(n):
                above = math.erfc((y - offsets[r, i]) / math.sqrt(2)) / 2
                hazards[i] = math.exp(-((y - offsets[r, i]) ** 2) / 2) / above
                all_above *= above
            for i in range(n):
                weights[r, i] += all_above * hazards[i]
    return weights


@kernel
def least_with_uniform_noise(offsets: Array, nodes: Array, masses: Array) -> Array:
    """Return P[i is least] for offsets + noise uniform on [0, 1]. Between two offsets it integrates a polynomial."""
    replicas, n = offsets.shape
    weights = np.zeros((replicas, n))
    for r in range(replicas):
        order = np.argsort(offsets[r])
        starts = np.append(np.minimum(offsets[r][order], 1.0), 1.0)
        for piece in range(n):
            width = starts[piece + 1] - starts[piece]
            if not width > 1e-14:
                continue
            for node in range(len(nodes)):
                y, all_above = starts[piece] + width * nodes[node], width * masses[node]
                for j in range(piece + 1):
                    all_above *= 1 + starts[j] - y
                for j in range(piece + 1):
                    weights[r, order[j]] += all_above / max(1 + starts[j] - y, SMALLEST)
    return weights
