"""Counter-based random numbers from SplitMix64 (Steele, Lea and Flood 2014).

Output number c of the generator with state s is mix(s + c * GAMMA), so any output can be read directly.
An output also serves as the state of a child generator: seed, then player, replica, round, index.
"""

import math

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

GAMMA = np.uint64(0x9E3779B97F4A7C15)  # The increment of SplitMix64: 2^64 over the golden ratio.
ONE_BITS = np.uint64(0x3FF0000000000000)  # The bits of 1.0. With a random mantissa they give a number in [1, 2).
JUST_BELOW_ONE = 1 - 2.0**-53  # Subtracted from that number, it leaves one strictly between 0 and 1.


@kernel
def _output(state: np.uint64, counter: int) -> np.uint64:
    z = state + np.uint64(counter + 1) * GAMMA
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def outputs(state: np.uint64, first: int, count: int) -> Array:
    """Return outputs first, first + 1, ... of one generator."""
    out = np.empty(count, np.uint64)
    for r in range(count):
        out[r] = _output(state, first + r)
    return out


@kernel
def _uniform(state: np.uint64, counter: int) -> float:
    """Return a number in (0, 1) by filling a mantissa, which vectorises on every CPU; converting does not."""
    bits = np.uint64(_output(state, counter) >> np.uint64(12) | ONE_BITS)
    return float(bits.view(np.float64) - JUST_BELOW_ONE)


@kernel
def _children(keys: Array, counter: int) -> Array:
    states = np.empty_like(keys)
    for r in range(len(keys)):
        states[r] = _output(keys[r], counter)
    return states


@kernel
def uniforms(keys: Array, counter: int, size: int) -> Array:
    """Return (size, replicas) numbers with 52 random bits each, strictly between 0 and 1."""
    states, out = _children(keys, counter), np.empty((size, len(keys)))
    for i in range(size):
        for r in range(len(keys)):
            out[i, r] = _uniform(states[r], i)
    return out


@kernel
def below(keys: Array, counter: int, limits: Array) -> Array:
    """Whether each number that `uniforms` would give is below its row's limit."""
    states, out = _children(keys, counter), np.empty((len(limits), len(keys)), np.bool_)
    for i in range(len(limits)):
        limit = limits[i]
        for r in range(len(keys)):
            out[i, r] = _uniform(states[r], i) < limit
    return out


@kernel
def betas(first: Array, second: Array, uniforms: Array) -> Array:
    """Draw from Beta(first, second), both at least 1, by the rejection method BA of Cheng (1978).

    Each entry's uniform number makes the first try, and its bits seed the numbers of the test and of any other try.
    """
    draws = np.empty_like(uniforms)
    for i in range(len(draws)):
        for r in range(draws.shape[1]):
            a, b, u = first[i, r], second[i, r], uniforms[i, r]
            spread = 1.0 if min(a, b) == 1 else math.sqrt((a + b - 2) / (2 * a * b - a - b))
            state, tries = np.float64(u).view(np.uint64), 0
            while True:
                v = spread * math.log(u / (1 - u))
                w = a * math.exp(v)
                limit = (a + b) * math.log((a + b) / (b + w)) + (a + 1 / spread) * v - math.log(4)
                if math.log(u * u * _uniform(state, 2 * tries)) <= limit:
                    break
                u, tries = _uniform(state, 2 * tries + 1), tries + 1
            draws[i, r] = w / (b + w)
    return draws
