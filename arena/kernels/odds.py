"""Exponential odds, and the two ways of turning them into a choice. Arrays are (experts, replicas).

A running minimum or maximum has 0.0 added: without that, LLVM emits a masked store, which is slow on AMD.
"""

import math

import numpy as np

from arena.kernels.compiler import multiply_add_kernel
from arena.kernels.layout import Array

PADE = (1.0, 1 / 2, 5 / 44, 1 / 66, 1 / 792, 1 / 15840, 1 / 665280)  # Coefficients of the (6, 6) approximant of exp.
LN2_HIGH = 0.6931471803691238  # The leading bits of ln 2, so that its whole multiples are exact.
LN2_LOW = 1.9082149292705877e-10  # The rest of ln 2.
ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves the nearest integer, biased, in the low mantissa bits.
UNDERFLOW = -708.0  # Below it exp(x) is about to be subnormal, and counts as 0.
HUGE = 1e308  # Stands in for an infinite score, since inf - inf is NaN.
LANES = 512  # Replicas handled in one pass, so that they stay in the first-level cache.


@multiply_add_kernel
def _exp(x: float) -> float:
    """Return exp(x) for x <= 0 within 2 ulp, as a power of 2 times a Pade approximant. Unlike C's, it vectorises."""
    shifted = x * (1 / math.log(2)) + ROUNDER
    halvings = shifted - ROUNDER
    y = x - halvings * LN2_HIGH - halvings * LN2_LOW
    c, y2 = PADE, y * y
    even, odd = c[0] + y2 * (c[2] + y2 * (c[4] + y2 * c[6])), y * (c[1] + y2 * (c[3] + y2 * c[5]))
    power = np.uint64(np.float64(shifted).view(np.uint64) << np.uint64(52)).view(np.float64)
    return 0.0 if x < UNDERFLOW else (1 + 2 * odd / (even - odd)) * power


@multiply_add_kernel
def relative_odds(totals: Array, rates: Array, complexities: Array) -> Array:
    """Return exp(min c - c) for the scores c = rate * total + complexity, with one rate above 0, or one a replica.

    An infinite total gets no odds, unless all are infinite.
    """
    experts, replicas = totals.shape
    odds, least = np.empty((experts, replicas)), np.empty(min(LANES, replicas))
    each = rates if len(rates) > 1 else np.full(len(least), rates[0])
    for first in range(0, replicas, LANES):
        rate = each[first:] if len(rates) > 1 else each
        least[:] = HUGE
        for i in range(experts):
            complexity, total = complexities[i], totals[i, first : first + LANES]
            for r in range(len(total)):
                least[r] = min(least[r], rate[r] * total[r] + complexity) + 0.0
        for i in range(experts):
            complexity, total = complexities[i], totals[i, first : first + LANES]
            row = odds[i, first : first + LANES]
            for r in range(len(total)):
                row[r] = _exp(least[r] - min(rate[r] * total[r] + complexity, HUGE))
    return odds


@multiply_add_kernel
def exponential_shares(totals: Array, rates: Array) -> Array:
    """Return the proportions of the relative odds without complexities, for finite totals."""
    experts, replicas = totals.shape
    shares = np.empty((experts, replicas))
    least, sums = np.empty(min(LANES, replicas)), np.empty(min(LANES, replicas))
    each = rates if len(rates) > 1 else np.full(replicas, rates[0])
    for first in range(0, replicas, LANES):
        rate = each[first : first + LANES]
        least[:], sums[:] = HUGE, 0.0
        for i in range(experts):
            total = totals[i, first : first + LANES]
            for r in range(len(rate)):
                least[r] = min(least[r], total[r]) + 0.0
        for i in range(experts):
            total, share = totals[i, first : first + LANES], shares[i, first : first + LANES]
            for r in range(len(rate)):
                share[r] = odds = _exp(rate[r] * (least[r] - total[r]))
                sums[r] += odds
        for r in range(len(rate)):
            sums[r] = 1 / sums[r]
        for i in range(experts):
            share = shares[i, first : first + LANES]
            for r in range(len(rate)):
                share[r] *= sums[r]
    return shares


@multiply_add_kernel
def proportions(mass: Array) -> Array:
    """Return each replica's mass divided by its sum; equal shares where that is 0."""
    experts, replicas = mass.shape
    sums, shares = np.zeros(replicas), np.empty((experts, replicas))
    for i in range(experts):
        for r in range(replicas):
            sums[r] += mass[i, r]
    for i in range(experts):
        for r in range(replicas):
            share = mass[i, r] / sums[r]
            shares[i, r] = 1 / experts if sums[r] == 0 else share
    return shares


@multiply_add_kernel
def perturbed_leader(odds: Array, uniforms: Array) -> Array:
    """Return the argmin of c - q with q = -ln(uniform), as the argmax of exp(-c) / uniform to spare logarithms."""
    experts, replicas = odds.shape
    leaders, highest = np.zeros(replicas, np.int64), np.empty(min(LANES, replicas))
    for first in range(0, replicas, LANES):
        leader = leaders[first : first + LANES]
        highest[:] = 0.0
        for i in range(experts):
            a, uniform = odds[i, first : first + LANES], uniforms[i, first : first + LANES]
            for r in range(len(leader)):
                perturbed = a[r] / uniform[r]
                leader[r] = max(leader[r], i * (perturbed > highest[r]))
                highest[r] = max(perturbed, highest[r]) + 0.0
    return leaders


@multiply_add_kernel
def sample(weights: Array, uniforms: Array) -> Array:
    """Draw one expert a replica, with the given probabilities. An expert of weight 0 is never drawn."""
    experts, replicas = weights.shape
    choice, left = np.zeros(replicas), uniforms.copy()
    for i in range(experts):
        for r in range(replicas):
            choice[r] = max(choice[r], float(i) if min(left[r], weights[i, r]) > 0 else 0.0) + 0.0
            left[r] -= weights[i, r]
    return choice.astype(np.int64)
