"""Hedge's learning rates, each with its regret bound under the uniform prior."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import log1p, sqrt

from arena.kernels.layout import Array

Rate = Literal["static", "time", "time-cbl", "doubling", "small-loss", "self-confident", "best-loss"]
BOOK = "Cesa-Bianchi and Lugosi 2006"


class RateInputs(NamedTuple):
    ln_n: float
    t: int
    T: int
    L: float
    totals: Array
    own: Array

    @property
    def best(self) -> Array:
        return self.totals.min(axis=1, keepdims=True)


class Schedule(NamedTuple):
    name: str
    source: str
    eta: Callable[[RateInputs], Any]
    formula: str
    regret: Callable[[RateInputs], Any]


RATES = {
    "static": Schedule(
        "Known horizon",
        f"{BOOK}, Theorem 2.2",
        lambda x: sqrt(8 * x.ln_n / x.T),
        "sqrt(T ln(n) / 2)",
        lambda x: sqrt(x.T * x.ln_n / 2),
    ),
    "time": Schedule(
        "Decreasing rate",
        "Chernov and Zhdanov 2010",
        lambda x: 2 * sqrt(x.ln_n / x.t),
        "sqrt(T ln n)",
        lambda x: sqrt(x.t * x.ln_n),
    ),
    "time-cbl": Schedule(
        "Decreasing rate",
        f"{BOOK}, Theorem 2.3",
        lambda x: sqrt(8 * x.ln_n / x.t),
        "sqrt(2 T ln n) + sqrt(ln(n) / 8)",
        lambda x: sqrt(2 * x.t * x.ln_n) + sqrt(x.ln_n / 8),
    ),
    "doubling": Schedule(
        "Doubling trick",
        f"{BOOK}, Section 2.3",
        lambda x: sqrt(8 * x.ln_n / 2 ** (x.t.bit_length() - 1)),
        "(2 + sqrt 2) sqrt(T ln(n) / 2)",
        lambda x: (2 + sqrt(2)) * sqrt(x.t * x.ln_n / 2),
    ),
    "small-loss": Schedule(
        "Known small loss",
        "Freund and Schapire 1997",
        lambda x: log1p(sqrt(2 * x.ln_n / x.L)),
        "sqrt(2 L ln n) + ln n",
        lambda x: sqrt(2 * x.L * x.ln_n) + x.ln_n,
    ),
    "self-confident": Schedule(
        "Self-confident rate",
        "derived from l - s <= k / eta_T + sum eta_t l_t / 2",
        lambda x: sqrt(x.ln_n / (x.own + 1)),
        "2 sqrt((s + 1) ln n) + 4 ln n",
        lambda x: 2 * sqrt((x.best + 1) * x.ln_n) + 4 * x.ln_n,
    ),
    "best-loss": Schedule(
        "Incrementally adaptive rate",
        "Auer, Cesa-Bianchi and Gentile 2002",
        lambda x: -log1p(-sqrt(2 * x.ln_n / np.maximum(x.best, 32 * x.ln_n))),  # e_t is at most 1/4.
        "2 sqrt(2 s ln n) + 4 ln(n) ln(1 + s) + 10 ln n + 3/10",
        lambda x: 2 * sqrt(2 * x.best * x.ln_n) + (4 * log1p(x.best) + 10) * x.ln_n + 0.3,
    ),
}
