"""Exponential odds, and the two ways of turning them into a choice. Arrays are (experts, replicas)."""

import math

import numpy as np

from arena.kernels.compiler import fused_kernel
from arena.kernels.layout import Array

TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it leaves the nearest integer, biased, in the low mantissa bits.
UNDERFLOW = -708.0


@fused_kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0, within 2 ulp. Unlike the C library's, it vectorises."""
    shifted = x * (1 / math.log(2)) + ROUNDER
    halvings = shifted - ROUNDER
    y = x - halvings * LN2_HIGH - halvings * LN2_LOW
    c, y2 = TAYLOR, y * y
    y4 = y2 * y2
    high = (c[10] + c[11] * y) + (c[12] + c[13] * y) * y2
    middle = (c[6] + c[7] * y) + (c[8] + c[9] * y) * y2
    low = (c[2] + c[3] * y) + (c[4] + c[5] * y) * y2
    series = 1 + (y + (low + (middle + high * y4) * y4) * y2)
    power = np.uint64(np.float64(shifted).view(np.uint64) << np.uint64(52)).view(np.float64)
    return 0.0 if x < UNDERFLOW else series * power


@fused_kernel
def relative_odds(totals: Array, rates: Array, complexities: Array) -> Array:
    """exp(min c - c) for the scores c = rate * total + complexity. An infinite total gets no odds."""
    experts, replicas = totals.shape
    odds, least = np.empty((experts, replicas)), np.full(replicas, np.inf)
    for i in range(experts):
        complexity = complexities[i]
        for r in range(replicas):
            score = rates[r] * totals[i, r] + complexity
            score = np.inf if totals[i, r] == np.inf else score
            odds[i, r] = score
            least[r] = score if score < least[r] else least[r]
    for i in range(experts):
        for r in range(replicas):
            odds[i, r] = _exp(0.0 if odds[i, r] == least[r] else least[r] - odds[i, r])
    return odds


@fused_kernel
def proportions(mass: Array) -> Array:
    """Each replica's mass divided by its sum; equal shares where that is 0."""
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


@fused_kernel
def perturbed_leader(odds: Array, uniforms: Array) -> Array:
    """argmin of c - q with q = -ln(uniform), found as argmax of exp(-c) / uniform to spare the logarithms."""
    experts, replicas = odds.shape
    leader, highest = np.zeros(replicas, np.int64), np.zeros(replicas)
    for i in range(experts):
        for r in range(replicas):
            perturbed, record = odds[i, r] / uniforms[i, r], highest[r]
            leader[r] = max(leader[r], i * (perturbed > record))
            highest[r] = max(perturbed, record)
    return leader


@fused_kernel
def sample(weights: Array, uniforms: Array) -> Array:
    """One expert a replica, with the given probabilities. An expert of weight 0 is never drawn."""
    experts, replicas = weights.shape
    choice, left = np.zeros(replicas, np.int64), uniforms.copy()
    for i in range(experts):
        for r in range(replicas):
            choice[r] = max(choice[r], i * ((left[r] > 0) & (weights[i, r] > 0)))
            left[r] -= weights[i, r]
    return choice
