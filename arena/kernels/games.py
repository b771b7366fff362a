"""Loops of matrix games and of their learners. The replica is the last axis."""

import math

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

SMALLEST = 1e-100  # A floor for probabilities that are divided by.


@kernel
def times(matrix: Array, vectors: Array) -> Array:
    """Return matrix @ vectors, summed in a fixed order: play can be chaotic, so no digit may depend on the block."""
    product = np.zeros((len(matrix), vectors.shape[1]))
    for i in range(len(matrix)):
        row = product[i]
        for j in range(len(vectors)):
            entry, vector = matrix[i, j], vectors[j]
            for r in range(len(row)):
                row[r] += entry * vector[r]
    return product


@kernel
def stationary(chains: Array) -> Array:
    """Return the w with w Q = w for each chain Q, by the elimination of Grassmann, Taksar and Heyman (1985).

    It never subtracts, so it stays accurate where a chain nearly falls apart. Here the replica is the first axis.
    """
    replicas, n, _ = chains.shape
    weights = np.empty((replicas, n))
    for r in range(replicas):
        q, w = np.maximum(chains[r], SMALLEST), weights[r]
        for k in range(n - 1, 0, -1):
            leaving = q[k, :k].sum()
            for i in range(k):
                q[i, k] /= leaving
                for j in range(k):
                    q[i, j] += q[i, k] * q[k, j]
        w[0] = 1.0
        for k in range(1, n):
            w[k] = 0.0
            for i in range(k):
                w[k] += w[i] * q[i, k]
            w[: k + 1] /= w[: k + 1].sum()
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
