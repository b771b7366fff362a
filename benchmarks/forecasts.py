"""`arena.combine` on a long series and on many, and a Combiner's round beside river's EWARegressor."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import arena

NAMES = [f"model {number}" for number in range(20)]
COMBINE = 'arena.combine(source, "y")'
LOOP = """
forecasts = []
for _, own in source.group_by("unique_id"):
    combiner = arena.Combiner()
    for row in own.drop("unique_id", "ds", "cutoff").iter_rows(named=True):
        outcome = row.pop("y")
        forecasts.append(combiner.predict(row))
        combiner.update(outcome)
"""
MEASURED = """
import sys, time
import arena, polars
source = polars.read_parquet(sys.argv[1]) if sys.argv[1].endswith(".parquet") else sys.argv[1]
{work}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), 1024 * int(peak.split()[1]))
"""


def made_up(rows):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(rows, 1))
    return pl.DataFrame(
        np.hstack([truth, truth + rng.normal(size=(rows, 20)) * np.linspace(0.2, 1, 20)]), ["y", *NAMES]
    )


def timed(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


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
    from river import base, ensemble

    class Column(base.Regressor):
        def __init__(self, name):
            self.name = name

        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return x[self.name]

    model = ensemble.EWARegressor([Column(name) for name in NAMES], learning_rate=0.01)
    for forecasts, outcome in rounds:
        model.predict_one(forecasts)
        model.learn_one(forecasts, outcome)


def panel(series, rows=100):
    """statsforecast's layout, with 10 experts."""
    days = np.datetime64("2024-01-01") + np.tile(np.arange(rows), series)
    names = pl.Series(np.arange(series).repeat(rows)).cast(pl.String)
    return made_up(series * rows)[:, :11].with_columns(unique_id="series " + names, ds=days + 1, cutoff=days)


def in_a_process(work, name, folder):
    """CPU seconds and peak bytes, from the start of Python."""
    command = [sys.executable, "-c", MEASURED.format(work=work), name]
    return [*map(float, subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.split())]


def many_series(series=10_000):
    """The loop always starts from the frame, and writes nothing."""
    frame = panel(series)
    with tempfile.TemporaryDirectory() as scratch:
        panel(3).write_parquet(Path(scratch, "compiling.parquet"))
        for work in (COMBINE, LOOP):
            in_a_process(work, "compiling.parquet", scratch)
        frame.write_parquet(Path(scratch, "frame.parquet"))
        frame.write_csv(Path(scratch, "4 decimals.csv"), float_precision=4)
        frame.write_csv(Path(scratch, "17 digits.csv"))
        loop, _ = in_a_process(LOOP, "frame.parquet", scratch)
        print(f"{series:,} series: a loop of Combiners takes {loop:.1f} s")
        for name in ("frame.parquet", "4 decimals.csv", "17 digits.csv"):
            seconds, peak = in_a_process(COMBINE, name, scratch)
            print(f"{name}: {seconds:.1f} s, ratio {loop / seconds:.1f} (target 3); {peak / 1e6:.0f} MB (target 1000)")


def one_series():
    combining(100)
    small, large = combining(10**4), combining(10**5)
    print(f"combine: 10^4 rows {small:.1f} s, 10^5 rows {large:.1f} s: {large / small:.1f} times the time (target 10)")


def live():
    rounds = [(row, row.pop("y")) for row in made_up(5000).to_dicts()]
    ours, theirs = np.median(
        [[timed(loop, rounds) / len(rounds) for loop in (with_combiner, with_river)] for _ in range(9)], axis=0
    )
    print(f"a round: Combiner {ours * 1e6:.1f} us, river {theirs * 1e6:.1f} us: ratio {theirs / ours:.2f} (target 1)")


if __name__ == "__main__":
    for part in (live, one_series, many_series):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
