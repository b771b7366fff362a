"""One round of optimal play, as a matrix game in each state. core/optimal.py describes the states.

A game's `payoffs` have a row for each expert and a column for each move. The learner mixes the rows and pays.
"""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

SLACK = 1e-14  # What the simplex method takes for rounding, on payoffs that are scaled to at most 1.
TINY = 1e-300  # Smaller probabilities count as 0, since subnormal arithmetic is slow.
MOST_PIVOTS = 1000  # In one game. It takes about two for each expert.


@kernel
def solve_states(
    states: Array, moves: Array, later: Array, cap: int, places: Array, is_tail: bool
) -> tuple[Array, Array, Array, Array]:
    """Return each state's value, the learner's weights, the n moves that the adversary mixes, and their chances.

    `later` has the values one round on, where no entry of a state exceeds `cap`.
    """
    count, n = states.shape
    values, weights = np.empty(count), np.empty((count, n))
    mixed, chances = np.empty((count, n), np.int64), np.empty((count, n))
    payoffs, tableau = np.empty((n, len(moves))), np.empty((n + 1, len(moves) + 1))
    after, names, scales = np.empty(n, np.int64), np.empty(n + len(moves), np.int64), np.empty(n)
    for row in range(count):
        for move in range(len(moves)):
            for i in range(n):  # An insertion sort.
                entry, j = states[row, i] + moves[move, i], i
                while j > 0 and after[j - 1] > entry:
                    after[j] = after[j - 1]
                    j -= 1
                after[j] = entry
            rise = after[0]
            if is_tail:
                for i in range(n):
                    loss = moves[move, i]
                    payoffs[i, move] = 1.0 if after[0] < loss else later[_place(after, loss, cap, places)]
            else:  # With 1 added, no payoff is negative.
                to_come = 1 + later[_place(after, rise, cap, places)] - rise
                for i in range(n):
                    payoffs[i, move] = moves[move, i] + to_come
        value = _solve(payoffs, tableau, names, scales, weights[row], mixed[row], chances[row])
        values[row] = min(value, 1.0) if is_tail else value - 1
    return values, weights, mixed, chances


@kernel
def _place(entries: Array, less: int, cap: int, places: Array) -> int:
    """Return the number of the state that these sorted entries give, when each is lowered and then held at `cap`."""
    place = 0
    for k in range(len(entries)):
        place += places[k, min(entries[k] - less, cap)]
    return place


@kernel
def _solve(
    payoffs: Array, tableau: Array, names: Array, scales: Array, weights: Array, mixed: Array, chances: Array
) -> float:
    """Fill in both players' strategies, and return the most that the learner then pays.

    The weights are proportional to the y >= 0 with the largest sum under y . payoffs <= 1. Each expert's row is scaled
    by its largest entry, so that a far tail keeps its digits. Experts that never pay share all the weight.
    """
    n, m = payoffs.shape
    least = np.inf
    for i in range(n):
        largest = 0.0
        for move in range(m):
            largest = max(largest, payoffs[i, move])
        scales[i], least = largest, min(least, largest)
        weights[i], mixed[i], chances[i] = 0.0, 0, 0.0
    if least < TINY:
        weights[:] = (scales < TINY) / (scales < TINY).sum()
        chances[0] = 1.0
        return 0.0

    for i in range(n):
        factor = 1 / scales[i]
        for move in range(m):
            tableau[i, move] = payoffs[i, move] * factor
        tableau[i, m] = -least * factor
    for move in range(m):
        tableau[n, move] = 1.0
    tableau[n, m] = 0.0
    _simplex(tableau, names)

    total = 0.0
    for move in range(m):
        expert = names[n + move]
        if expert < n:
            weights[expert] = max(0.0, tableau[n, move]) * (least / scales[expert])
            total += weights[expert]
    for i in range(n):
        weights[i] /= total
        if names[i] >= n:
            mixed[i], chances[i] = names[i] - n, max(0.0, tableau[i, m]) / tableau[n, m]
    value = 0.0
    for move in range(m):
        paid = 0.0
        for i in range(n):
            paid += weights[i] * payoffs[i, move]
        value = max(value, paid)
    return value


@kernel
def _simplex(tableau: Array, names: Array) -> None:
    """Pivot a condensed tableau to its optimum. Its last row has the right sides, and its last column the costs.

    `names` then has the variable of each row and of each column: an expert, or n plus a move for that move's slack.
    """
    n, m = tableau.shape[0] - 1, tableau.shape[1] - 1
    for name in range(n + m):
        names[name] = name
    for _ in range(MOST_PIVOTS):
        entering = 0
        for i in range(n):
            if tableau[i, m] < tableau[entering, m]:
                entering = i
        if tableau[entering, m] > -SLACK:
            return
        leaving, steepest = 0, 0.0
        for move in range(m):  # With the slack, the largest pivot wins a tie, and ties are the rule here.
            slope = tableau[entering, move] / (max(tableau[n, move], 0.0) + SLACK)
            if slope > steepest:
                leaving, steepest = move, slope
        inverse = 1 / tableau[entering, leaving]
        tableau[n, leaving] = max(tableau[n, leaving], 0.0)
        for i in range(n + 1):
            if i != entering:
                factor = tableau[i, leaving] * inverse
                for move in range(m + 1):
                    tableau[i, move] -= factor * tableau[entering, move]
                tableau[i, leaving] = factor
        for move in range(m + 1):
            tableau[entering, move] *= -inverse
        tableau[entering, leaving] = inverse
        names[entering], names[n + leaving] = names[n + leaving], names[entering]
    raise ArithmeticError("The simplex method did not end.")
