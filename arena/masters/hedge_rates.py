"""Hedge's learning rates, each with its regret bound under the uniform prior."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import log1p, sqrt

from arena.kernels.compiler import step
from arena.kernels.layout import Array, least

Rate = Literal["static", "time", "time-cbl", "doubling", "small-loss", "self-confident", "best-loss"]
BOOK = "Cesa-Bianchi and Lugosi 2006"


class RateInputs(NamedTuple):
    """What a rate or a bound may read: ln n, the round, the horizon, a bound on the loss, and the totals so far."""

    ln_n: float
    t: int
    T: int
    L: float
    totals: Array
    own: Array


class Schedule(NamedTuple):
    name: str
    source: str
    eta: Callable[[RateInputs], Any]
    formula: str
    regret: Callable[[RateInputs], Any]


@step
def period_of(t: int) -> int:
    """The period of the doubling trick that round t lies in: 1 for round 1, 2 for rounds 2 and 3, and so on."""
    return math.frexp(t)[1]


RATES = {
    "static": Schedule(
        "Known horizon",
        f"{BOOK}, Theorem 2.2",
        step(lambda x: sqrt(8 * x.ln_n / x.T)),
        "sqrt(T ln(n) / 2)",
        lambda x: sqrt(x.T * x.ln_n / 2),
    ),
    "time": Schedule(
        "Decreasing rate",
        "Chernov and Zhdanov 2010",
        step(lambda x: 2 * sqrt(x.ln_n / x.t)),
        "sqrt(T ln n)",
        lambda x: sqrt(x.t * x.ln_n),
    ),
    "time-cbl": Schedule(
        "Decreasing rate",
        f"{BOOK}, Theorem 2.3",
        step(lambda x: sqrt(8 * x.ln_n / x.t)),
        "sqrt(2 T ln n) + sqrt(ln(n) / 8)",
        lambda x: sqrt(2 * x.t * x.ln_n) + sqrt(x.ln_n / 8),
    ),
    "doubling": Schedule(
        "Doubling trick",
        f"{BOOK}, Section 2.3",
        step(lambda x: sqrt(8 * x.ln_n / (1 << (period_of(x.t) - 1)))),
        "(2 + sqrt 2) sqrt(T ln(n) / 2)",
        lambda x: (2 + sqrt(2)) * sqrt(x.t * x.ln_n / 2),
    ),
    "small-loss": Schedule(
        "Known small loss",
        "Freund and Schapire 1997",
        step(lambda x: log1p(sqrt(2 * x.ln_n / x.L))),
        "sqrt(2 L ln n) + ln n",
        lambda x: sqrt(2 * x.L * x.ln_n) + x.ln_n,
    ),
    "self-confident": Schedule(
        "Self-confident rate",
        "derived from l - s <= k / eta_T + sum eta_t l_t / 2",
        step(lambda x: sqrt(x.ln_n / (x.own + 1))),
        "2 sqrt((s + 1) ln n) + 4 ln n",
        lambda x: 2 * sqrt((least(x.totals) + 1) * x.ln_n) + 4 * x.ln_n,
    ),
    "best-loss": Schedule(
        "Incrementally adaptive rate",
        "Auer, Cesa-Bianchi and Gentile 2002",
        step(lambda x: -log1p(-sqrt(2 * x.ln_n / np.maximum(least(x.totals), 32 * x.ln_n)))),  # e_t is at most 1/4.
        "2 sqrt(2 s ln n) + 4 ln(n) ln(1 + s) + 10 ln n + 3/10",
        lambda x: 2 * sqrt(2 * least(x.totals) * x.ln_n) + (4 * log1p(least(x.totals)) + 10) * x.ln_n + 0.3,
    ),
}
