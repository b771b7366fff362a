"""The best that could have been done in hindsight, computed exactly.

Every oracle is scored on the rows on which a combination is scored: those with an outcome and at least
one forecast. It may follow an expert only where that expert is awake, so nobody gains by sleeping through
hard rows. The best expert and the best fixed mix are therefore drawn from the experts who are awake on
all those rows, while a switching sequence may use any expert for as long as it is awake.
"""

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike

from arena.errors import InputError, unknown
from arena.forecasting.mixes import least_pinball, least_squares
from arena.kernels.compiler import kernel

LOSSES = ("square", "absolute", "percentage", "pinball")
MAX_ROWS_TIMES_SWITCHES = 50_000_000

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
    """min over k of mean_t losses[t, k]. A loss is NaN where the expert sleeps or the outcome is missing.

    >>> best = best_expert([[1, 0], [3, np.nan], [np.nan, np.nan]])
    >>> best.expert, best.mean_loss, best.rows, best.left_out
    (0, 2.0, 2, (1,))
    """
    _, scored = _scored(_as_table(losses, "loss"))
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
    if loss not in LOSSES:
        raise unknown("loss", loss, LOSSES)
    if loss == "pinball" and not 0 < q < 1:
        raise InputError(f"The pinball loss needs q strictly between 0 and 1, not {q}.")
    forecasts = _as_table(advice, "forecast")
    if np.shape(outcomes) != (len(forecasts),):
        raise InputError(f"Expected {len(forecasts)} outcomes, one a row, not shape {np.shape(outcomes)}.")
    truth = _as_table(np.reshape(outcomes, (-1, 1)), "outcome")
    rows, errors = _scored(forecasts - truth)
    awake, left_out = _always_awake(errors)
    if not rows.size or not awake.size:
        return BestConvex(len(rows), None, _why_none(errors), None, left_out)
    errors = errors[:, awake] if left_out else errors
    if loss == "percentage":
        if not truth[rows].all():
            reason = "An outcome is 0, where the percentage loss is not defined."
            return BestConvex(len(rows), None, reason, None, left_out)
        errors = errors / np.abs(truth[rows])
    q = q if loss == "pinball" else 0.5
    mix = least_squares(errors) if loss == "square" else least_pinball(errors, q)
    error = errors @ mix
    with np.errstate(over="ignore"):
        each = error**2 if loss == "square" else np.abs(error)
    mean = float(np.mean(np.maximum(-q * error, (1 - q) * error) if loss == "pinball" else each))
    if not np.isfinite(mean):
        return BestConvex(len(rows), None, "The loss is too large for a float.", None, left_out)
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
    table = _as_table(losses, "loss")
    rows, scored = _scored(table)
    check_switches(switches, len(rows))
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
    most = MAX_ROWS_TIMES_SWITCHES // max(rows, 50)
    if not isinstance(switches, int | np.integer) or not 0 <= switches <= most:
        raise InputError(f"With {rows:,} rows, switches is a whole number from 0 to {most:,}: not {switches}.")


@kernel
def _switching_table(costs: np.ndarray, switches: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least totals, and for each row and m the best sequence's last expert and where it took over."""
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


def _as_table(values: ArrayLike, what: str) -> np.ndarray:
    table = np.asarray(values, dtype=float)
    if table.ndim != 2 or not table.shape[1]:
        raise InputError(f"Expected one {what} for each row and expert, not shape {table.shape}.")
    if np.isinf(table).any():
        row, column = np.argwhere(np.isinf(table))[0] + 1
        raise InputError(f"The {what} in row {row}, column {column} is infinite.")
    return table


def _scored(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    return rows, table if len(rows) == len(table) else table[rows]


def _always_awake(scored: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    sleeps = np.isnan(scored).any(axis=0)
    return np.flatnonzero(~sleeps), tuple(np.flatnonzero(sleeps).tolist())


def _why_none(scored: np.ndarray) -> str:
    return _NOBODY_STAYS_AWAKE if len(scored) else _NO_ROWS
