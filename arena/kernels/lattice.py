"""Steps on the lattice of loss totals, which worst_cases/spaces/lattice.py describes.

Totals and moves are whole numbers of steps, from 0 to `levels` a round.
"""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

TINY = 1e-300  # Smaller probabilities count as 0, since subnormal arithmetic is slow.
GAIN = 1 + 1e-14  # A move must raise a probability by this factor, which is more than rounding does.


@kernel
def successors(
    states: Array, first: int, stop: int, known: int, places: Array, code: Array, moves: Array, shape: Array
) -> tuple[Array, Array, Array, int]:
    """Return the transitions from these states under each move, and the new count of known states.

    A transition is the next state, the rise of the least total, and the move's number in the order of the next
    state's experts. A state not met before is added to `states`.
    """
    levels, shifts, sorts, origin = shape
    n, bits = states.shape[1], 16
    size = (stop - first, len(moves))
    after, rises, turned = np.empty(size, np.int32), np.empty(size, np.int8), np.empty(size, np.uint16)
    pairs = np.empty(n, np.int64)  # A total with its step in the low bits, so that the two are sorted together.
    for state in range(first, stop):
        before = np.int64(states[state, 0])
        for i in range(n):
            before = min(before, states[state, i])
        for move in range(len(moves)):
            least = 1 << 40
            for i in range(n):
                total = states[state, i] + moves[move, i]
                least, pair, j = min(least, total), (total << bits) + moves[move, i], i
                while sorts and j > 0 and pairs[j - 1] > pair:
                    pairs[j] = pairs[j - 1]
                    j -= 1
                pairs[j] = pair
            floor, place, number = least if shifts else 0, origin, 0
            for i in range(n):
                place += ((pairs[i] >> bits) - floor) * code[i]
                number = number * (levels + 1) + (pairs[i] & ((1 << bits) - 1))
            if places[place] == 0:
                for i in range(n):
                    states[known, i] = (pairs[i] >> bits) - floor
                known += 1
                places[place] = known
            row = state - first
            after[row, move], rises[row, move], turned[row, move] = places[place] - 1, least - before, number
    return after, rises, turned, known


@kernel
def push(
    regrets: Array,
    weights: Array,
    bonuses: Array,
    steps: tuple[Array, Array, Array],
    moves: Array,
    levels: int,
    later: Array,
    last_moves: Array,
) -> None:
    """Raise each next state's largest expected regret, in place, and note the move that gave it.

    A move also earns the state's bonus times its spread, which is its largest loss less its least.
    """
    after, rises, turned = steps
    step, losses = 1 / levels, np.ascontiguousarray(moves.T) / levels
    spreads, worth = np.array([(move.max() - move.min()) / levels for move in moves]), np.empty(len(moves))
    for state in range(len(regrets)):
        before, bonus = regrets[state], bonuses[state]
        for move in range(len(moves)):
            worth[move] = before + bonus * spreads[move] - rises[state, move] * step
        for i in range(len(losses)):
            weight = weights[state, i]
            for move in range(len(moves)):
                worth[move] += weight * losses[i, move]
        for move in range(len(moves)):
            to = np.uint32(after[state, move])  # Unsigned, so that no negative index is tested for.
            if worth[move] > later[to]:
                later[to], last_moves[to] = worth[move], turned[state, move]


@kernel
def pull(
    later: Array, weights: Array, after: Array, rises: Array, moves: Array, levels: int, chances: Array, best: Array
) -> None:
    """Fill in the largest chance, and the best move, for each state and each regret in its window.

    A row of chances has a margin of 2 * levels on each side, of zeros below the window and of ones above it.
    """
    width, margin = best.shape[1], 2 * levels
    chance = np.empty(width)
    for state in range(len(weights)):
        chances[state, : margin + width], chances[state, margin + width :] = 0.0, 1.0
        most, choice = chances[state, margin : margin + width], best[state]
        for move in range(len(moves)):
            chance[:] = 0.0
            for i in range(moves.shape[1]):
                start, weight = levels + moves[move, i] - rises[state, move], weights[state, i]
                row = later[after[state, move], start : start + width]
                for k in range(width):
                    chance[k] += weight * row[k]
            for k in range(width):
                if chance[k] > most[k] * GAIN + TINY:
                    most[k], choice[k] = chance[k], move
