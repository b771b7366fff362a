"""How `arena.combine` scales with rows, and a Combiner's round beside river's EWARegressor."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from river import base, ensemble

import arena

NAMES = [f"model {number}" for number in range(20)]


class Column(base.Regressor):
    def __init__(self, name):
        self.name = name

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.name]


def made_up(rows):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(rows, 1))
    return pl.DataFrame(
        np.hstack([truth, truth + rng.normal(size=(rows, 20)) * np.linspace(0.2, 1, 20)]), ["y", *NAMES]
    )


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def combining(rows):
    with tempfile.TemporaryDirectory() as scratch:
        made_up(rows).write_csv(Path(scratch, "table.csv"))
        return timed(lambda: arena.combine(Path(scratch, "table.csv"), "y", out=Path(scratch, "run"), progress=False))


def with_combiner(rounds):
    combiner = arena.Combiner(NAMES)
    for forecasts, outcome in rounds:
        combiner.predict(forecasts)
        combiner.update(outcome)


def with_river(rounds):
    model = ensemble.EWARegressor([Column(name) for name in NAMES], learning_rate=0.01)
    for forecasts, outcome in rounds:
        model.predict_one(forecasts)
        model.learn_one(forecasts, outcome)


if __name__ == "__main__":
    rounds = [(row, row.pop("y")) for row in made_up(5000).to_dicts()]
    ours, theirs = np.median(
        [[timed(loop, rounds) / len(rounds) for loop in (with_combiner, with_river)] for _ in range(9)], axis=0
    )
    print(f"a round: Combiner {ours * 1e6:.1f} us, river {theirs * 1e6:.1f} us: ratio {theirs / ours:.2f} (target 1)")
    combining(100)
    small, large = combining(10**4), combining(10**5)
    print(f"combine: 10^4 rows {small:.1f} s, 10^5 rows {large:.1f} s: {large / small:.1f} times the time (target 10)")
