"""The exact law of FPL's choice, by Gauss-Legendre quadrature.

    w_i = a_i * integral over x in [0, 1] of prod_{j != i} (1 - a_j x) dx

with a the odds relative to the leader. The integrand has degree n - 1, so ceil(n / 2) nodes are exact.
Past 40 experts, 20 nodes on [0, min(1, 36 / (sum a - 1))] leave out less than exp(-36).
"""

import math
from functools import cache

import numpy as np

from arena.kernels.compiler import multiply_add, multiply_add_kernel
from arena.kernels.layout import Array

GROUP = 5  # Nodes handled in one pass; the constant lets the compiler unroll them.
LANES = 128  # Replicas handled in one pass, so that the products stay in the first-level cache.
MOST_NODES = 20  # They are exact for up to twice as many experts.
CUTOFF = 36.0  # With more experts, the part of the integral that is left out is below exp(-CUTOFF).


@cache
def quadrature_rule(experts: int) -> tuple[Array, Array]:
    """Return the nodes and their masses for so many experts, in groups."""
    groups = math.ceil(min(experts, 2 * MOST_NODES) / (2 * GROUP))
    nodes, masses = np.polynomial.legendre.leggauss(groups * GROUP)
    return ((nodes + 1) / 2).reshape(groups, GROUP), (masses / 2).reshape(groups, GROUP)


@multiply_add_kernel
def _spans(odds: Array) -> Array:
    """Return the upper end of each replica's integral."""
    experts, replicas = odds.shape
    sums = np.zeros(replicas)
    if experts > 2 * MOST_NODES:
        for i in range(experts):
            for r in range(replicas):
                sums[r] += odds[i, r]
    return CUTOFF / np.maximum(CUTOFF, sums - 1)


@multiply_add_kernel
def integrate(odds: Array, nodes: Array, masses: Array) -> Array:
    """Return P[expert i is the perturbed leader], for odds of shape (experts, replicas) and a quadrature rule."""
    experts, replicas = odds.shape
    weights, spans = np.zeros((experts, replicas)), _spans(odds)
    products = np.empty(GROUP * LANES)
    for first in range(0, replicas, LANES):
        span = spans[first : first + LANES]
        for group in range(len(nodes)):
            x = (nodes[group, 0], nodes[group, 1], nodes[group, 2], nodes[group, 3], nodes[group, 4])
            inverse = (1 / x[0], 1 / x[1], 1 / x[2], 1 / x[3], 1 / x[4])
            for m in range(GROUP):
                for r in range(len(span)):
                    products[m * LANES + r] = masses[group, m] * inverse[m] * span[r]
            for i in range(experts):
                a = odds[i, first : first + LANES]
                for r in range(len(span)):
                    scaled = a[r] * span[r]
                    for m in range(GROUP):
                        products[m * LANES + r] *= 1 - scaled * x[m]
            for i in range(experts):
                a, w = odds[i, first : first + LANES], weights[i, first : first + LANES]
                for r in range(len(span)):
                    # The sum over nodes of product / (1 - a x) = (product / x) / (1 / x - a), as one fraction.
                    scaled = a[r] * span[r]
                    denominator, factor = inverse[0] - scaled, inverse[1] - scaled
                    numerator = multiply_add(products[r], factor, products[LANES + r] * denominator)
                    denominator *= factor
                    for m in range(2, GROUP):
                        factor = inverse[m] - scaled
                        numerator = multiply_add(products[m * LANES + r], denominator, numerator * factor)
                        denominator *= factor
                    w[r] += a[r] * numerator / denominator
    return weights
