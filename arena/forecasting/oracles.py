"""The best that could have been done in hindsight, computed exactly.

Every oracle is scored on the rows on which a combination is scored: those with an outcome and at least
one forecast. It may follow an expert only where that expert is awake, so nobody gains by sleeping through
hard rows. The best expert and the best fixed mix are therefore drawn from the experts who are awake on
all those rows, while a switching sequence may use any expert for as long as it is awake.
"""

from collections.abc import Callable

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from arena.errors import ArenaError, InputError
from arena.kernels.compiler import kernel

MAX_ROWS_TIMES_SWITCHES = 50_000_000
_ROWS_SOLVED_WHOLE = 2000  # A linear program with more rows starts from a sample.
_ROWS_A_PART = 5000  # Least squares are reduced in parts of this size, which stay in the cache.

_NO_ROWS = "No row has both an outcome and a forecast."
_NOBODY_STAYS_AWAKE = "No expert has a forecast on every scored row."


@frozen(eq=False)
class Oracle:
    """A mean loss over `rows` rows; or None, with the reason, where there is no such oracle."""

    rows: int
    mean_loss: float | None = None
    reason: str | None = None


@frozen(eq=False)
class BestExpert(Oracle):
    """`left_out` lists the experts that do not compete, because they sleep on a scored row."""

    expert: int | None = None
    left_out: tuple[int, ...] = ()


@frozen(eq=False)
class BestConvex(Oracle):
    """`weights` has one entry an expert, and 0 for those in `left_out`."""

    weights: np.ndarray | None = None
    left_out: tuple[int, ...] = ()


@frozen(eq=False)
class BestSwitching(Oracle):
    """`mean_losses[m]` is the least with at most m switches, or None if sleep forces more.

    `path` gives each row's expert, -1 where the row is not scored. At each of `switch_rows` a new expert
    takes over; there are as few of them as reach the least loss.
    """

    mean_losses: tuple[float | None, ...] = ()
    path: np.ndarray | None = None
    switch_rows: tuple[int, ...] = ()


def best_expert(losses: ArrayLike) -> BestExpert:
    """Return the best expert: min over k of mean_t losses[t, k]. A loss is NaN where it is not scored.

    >>> best = best_expert([[1, 0], [3, np.nan], [np.nan, np.nan]])
    >>> best.expert, best.mean_loss, best.rows, best.left_out
    (0, 2.0, 2, (1,))
    """
    _, scored = _scored(np.asarray(losses, float))
    awake, left_out = _always_awake(scored)
    if not len(scored) or not awake.size:
        return BestExpert(len(scored), None, _why_none(scored), None, left_out)
    means = np.einsum("t,tk->k", np.full(len(scored), 1 / len(scored)), scored)[awake]
    return BestExpert(len(scored), float(means.min()), None, int(awake[means.argmin()]), left_out)


def best_convex(advice: ArrayLike, outcomes: ArrayLike, loss: str = "square", q: float = 0.5) -> BestConvex:
    """min over the simplex of mean_t loss(p_t, y_t), where p_t = sum_k w_k advice[t, k].

    The losses are (p - y)^2, |p - y|, |p - y| / |y|, and the pinball max(q (y - p), (1 - q) (p - y)).

    >>> best = best_convex([[0, 4], [0, 4]], [1, 1])
    >>> best.weights.round(9).tolist(), round(best.mean_loss, 9)
    ([0.75, 0.25], 0.0)
    """
    forecasts, truth = np.asarray(advice, float), np.asarray(outcomes, float)[:, None]
    rows, errors = _scored(forecasts - truth)
    awake, left_out = _always_awake(errors)
    if not rows.size or not awake.size:
        return BestConvex(len(rows), None, _why_none(errors), None, left_out)
    errors = errors[:, awake] if left_out else errors
    if loss == "percentage":
        errors = errors / np.abs(truth[rows])
    q = q if loss == "pinball" else 0.5
    mix = least_squares(errors) if loss == "square" else least_pinball(errors, q)
    error = errors @ mix
    each = error**2 if loss == "square" else np.abs(error)
    mean = float(np.mean(np.maximum(-q * error, (1 - q) * error) if loss == "pinball" else each))
    weights = np.zeros(forecasts.shape[1])
    weights[awake] = mix
    return BestConvex(len(rows), mean, None, weights, left_out)


def best_switching(losses: ArrayLike, switches: int) -> BestSwitching:
    """The best sequence of experts with at most m switches, for each m up to `switches`.

    Row by row, C(m, k) becomes losses[t, k] + min(C(m, k), min_j C(m - 1, j)).

    >>> best = best_switching([[0, 1], [0, 1], [1, 0], [1, 0]], 1)
    >>> best.mean_losses, best.path.tolist(), best.switch_rows
    ((0.5, 0.0), [0, 0, 1, 1], (2,))
    """
    table = np.asarray(losses, float)
    rows, scored = _scored(table)
    if not rows.size:
        return BestSwitching(0, None, _NO_ROWS, (None,) * (switches + 1))
    costs = np.ascontiguousarray(np.where(np.isnan(scored), np.inf, scored / len(rows)))
    least, leaders, starts = _switching_table(costs, min(int(switches), len(rows) - 1))
    padded = np.pad(least, (0, switches + 1 - len(least)), mode="edge")
    means = tuple(mean if mean < np.inf else None for mean in padded.tolist())
    if means[-1] is None:
        reason = f"No sequence with at most {switches} switches has a forecast on every scored row."
        return BestSwitching(len(rows), None, reason, means)
    path, end = np.full(len(table), -1), len(rows)
    for m in range(int(least.argmin()), -1, -1):
        if end:
            start = starts[end - 1, m]
            path[rows[start:end]], end = leaders[end - 1, m], start
    switch_rows = rows[1:][np.diff(path[rows]) != 0]
    return BestSwitching(len(rows), means[-1], None, means, path, tuple(switch_rows.tolist()))


def check_switches(switches: int, rows: int) -> None:
    """Refuse a number of switches whose table would be too large."""
    most = MAX_ROWS_TIMES_SWITCHES // max(rows, 50)
    if not isinstance(switches, int | np.integer) or not 0 <= switches <= most:
        raise InputError(f"With {rows:,} rows, switches is a whole number from 0 to {most:,}: not {switches}.")


@kernel
def _switching_table(costs: np.ndarray, switches: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the least totals, and for each row and m the best sequence's last expert and where it took over."""
    rows, experts = costs.shape
    totals = np.zeros((switches + 1, experts))
    since = np.zeros((switches + 1, experts), np.int32)
    least = np.zeros(switches + 1)
    leaders = np.zeros((rows, switches + 1), np.int32)
    starts = np.zeros((rows, switches + 1), np.int32)
    for row in range(rows):
        for m in range(switches, -1, -1):
            leader = 0
            for k in range(experts):
                if m and least[m - 1] < totals[m, k]:
                    totals[m, k], since[m, k] = least[m - 1], row
                totals[m, k] += costs[row, k]
                if totals[m, k] < totals[m, leader]:
                    leader = k
            least[m], leaders[row, m], starts[row, m] = totals[m, leader], leader, since[m, leader]
    return least, leaders, starts


def _scored(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of the rows that have a value, and those rows."""
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    return rows, table if len(rows) == len(table) else table[rows]


def _always_awake(scored: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the experts that have a value in every row, and the others."""
    sleeps = np.isnan(scored).any(axis=0)
    return np.flatnonzero(~sleeps), tuple(np.flatnonzero(sleeps).tolist())


def _why_none(scored: np.ndarray) -> str:
    """Say why there is no best expert or mix."""
    return _NOBODY_STAYS_AWAKE if len(scored) else _NO_ROWS


def least_squares(errors: np.ndarray) -> np.ndarray:
    """Minimise |E w|^2. With E = QR, the v >= 0 that minimises |R v|^2 + (c . v - 1)^2 is a multiple of it.

    >>> least_squares(np.array([[-1.0, 3.0]])).round(9).tolist()
    [0.75, 0.25]
    """
    from scipy.optimize import nnls

    def solve(scaled: np.ndarray, budget: np.ndarray) -> np.ndarray:
        """Solve the least squares with v >= 0."""
        system = np.vstack([scaled / np.sqrt(len(scaled)), budget])
        target = np.zeros(len(system))
        target[-1] = 1
        return nnls(system, target, maxiter=100 * len(budget))[0]

    parts = np.array_split(errors, len(errors) // max(_ROWS_A_PART, 4 * errors.shape[1]) + 1)
    return _without_units(_triangle(np.vstack([*map(_triangle, parts)])), solve)


def _triangle(matrix: np.ndarray) -> np.ndarray:
    """Return R of the matrix's QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def least_pinball(errors: np.ndarray, q: float) -> np.ndarray:
    """Minimise the sum over rows of max(-q e, (1 - q) e), where e = E w.

    >>> least_pinball(np.array([[-1.0, 3.0], [-1.0, 3.0], [1.0, 1.0]]), 0.5).round(9).tolist()
    [0.75, 0.25]
    """
    return _without_units(errors, lambda scaled, budget: _by_few_rows(scaled, budget, q))


def _without_units(errors: np.ndarray, solve: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Solve for weights on the simplex, so that neither the unit nor a wild expert meets the solver's tolerances.

    Each column is divided by its own size s_k. With v_k ~ s_k w_k the simplex becomes v >= 0, c . v = 1, where the
    budget c_k is min(s) / s_k.
    """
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
