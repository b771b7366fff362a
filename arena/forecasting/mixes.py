"""The weights w on the simplex that make the errors E w smallest.

Each column of E is divided by its own size s_k, so that neither the data's unit nor one wild expert
meets the solvers' tolerances. With v_k ~ s_k w_k the simplex becomes v >= 0, c . v = 1, c_k = min(s) / s_k.
"""

from collections.abc import Callable

import numpy as np

from arena.errors import ArenaError

_ROWS_SOLVED_WHOLE, _ROWS_A_PART = 2000, 5000


def least_squares(errors: np.ndarray) -> np.ndarray:
    """Minimise |E w|^2. With E = QR, the v >= 0 that minimises |R v|^2 + (c . v - 1)^2 is a multiple of it.

    >>> least_squares(np.array([[-1.0, 3.0]])).round(9).tolist()
    [0.75, 0.25]
    """
    from scipy.optimize import nnls

    def solve(scaled: np.ndarray, budget: np.ndarray) -> np.ndarray:
        system = np.vstack([scaled / np.sqrt(len(scaled)), budget])
        target = np.zeros(len(system))
        target[-1] = 1
        return nnls(system, target, maxiter=100 * len(budget))[0]

    parts = np.array_split(errors, len(errors) // max(_ROWS_A_PART, 4 * errors.shape[1]) + 1)
    return _without_units(_triangle(np.vstack([*map(_triangle, parts)])), solve)


def _triangle(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def least_pinball(errors: np.ndarray, q: float) -> np.ndarray:
    """Minimise the sum over rows of max(-q e, (1 - q) e), where e = E w.

    >>> least_pinball(np.array([[-1.0, 3.0], [-1.0, 3.0], [1.0, 1.0]]), 0.5).round(9).tolist()
    [0.75, 0.25]
    """
    return _without_units(errors, lambda scaled, budget: _by_few_rows(scaled, budget, q))


def _without_units(errors: np.ndarray, solve: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    sizes = (np.abs(errors) / len(errors)).sum(axis=0)
    if not sizes.all():
        return (np.arange(len(sizes)) == sizes.argmin()).astype(float)
    budget = sizes.min() / sizes
    weights = np.maximum(solve(errors / sizes, budget), 0) * budget
    return weights / weights.sum()


def _by_few_rows(errors: np.ndarray, budget: np.ndarray, q: float) -> np.ndarray:
    """Solve on a sample, then fix the sign of each error that is far from 0 and solve for the other rows.

    Fixing signs can only lower the objective, so a solution that bears out every fixed sign is optimal.
    Rows that contradict theirs are freed, and the program is solved again.
    """
    errors = errors[errors.any(axis=1)]
    rows, experts = errors.shape
    band = int(2 * np.sqrt(rows * experts))
    if rows <= max(_ROWS_SOLVED_WHOLE, 2 * band):
        return _dual_program(errors, np.zeros(experts), budget, q)
    sample = np.random.default_rng(0).choice(rows, rows // 3, replace=False)
    guess = errors @ _by_few_rows(errors[sample], budget, q)
    slopes = np.where(guess > 0, 1 - q, -q)
    nearest = np.argsort(np.abs(guess) / np.abs(errors).sum(axis=1))
    free = np.zeros(rows, dtype=bool)
    free[nearest[:band]] = True
    while True:
        solution = _dual_program(errors[free], np.where(free, 0, slopes) @ errors, budget, q)
        wrong = ~free & (slopes * (errors @ solution) < -1e-13)
        if not wrong.any():
            return solution
        free[nearest[wrong[nearest]][: free.sum()]] = True


def _dual_program(errors: np.ndarray, fixed: np.ndarray, budget: np.ndarray, q: float) -> np.ndarray:
    """Maximise t subject to t c <= fixed + a E and -q <= a <= 1 - q. The multipliers are the solution."""
    from scipy.optimize import linprog

    rows = len(errors)
    result = linprog(
        np.append(np.zeros(rows), -1.0),
        A_ub=np.column_stack([-errors.T, budget]),
        b_ub=fixed,
        bounds=[(-q, 1 - q)] * rows + [(None, None)],
        method="highs-ds",
        options={"presolve": False, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        raise ArenaError(f"The linear program for the best convex mix failed: {result.message}")
    return -result.ineqlin.marginals
