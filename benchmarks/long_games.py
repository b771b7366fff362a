"""Long games with few replicas, beside a NumPy script or an earlier release, as ratios from one run.

    python benchmarks/long_games.py [--release PYTHON] [--share S] [--repeats N] [ROW ...]

Each time is the CPU time of a whole process on one core, with the default logging, checks and report. The two sides
take turns, and the least time of each counts. The scripts are in ../shared/baselines. PYTHON is an interpreter with
release 102b934 installed; without it those rows are left out. A share below 1 shortens the games, so that start-up
weighs more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from games import BASELINES, ONE_CORE

OWN_MASTER = """
import numpy as np

import arena


class Own(arena.WeightedMaster):
    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def weights(self, totals, turn):
        odds = np.exp((totals.min(axis=1, keepdims=True) - totals) / np.sqrt(turn.round))
        return odds / odds.sum(axis=1, keepdims=True)

    def update(self, totals, feedback):
        return totals + feedback.losses
"""
RUN = "run --experts 10 --rounds {rounds} --replicas {replicas} --workers 1"
HEDGE = f"{RUN} --master hedge --adversary small-gap"
BANDIT = f"{RUN} --master exp3-ix --feedback bandit --adversary bernoulli:p=[0.4{',0.5' * 9}]"


class Row(NamedTuple):
    command: str
    rounds: int
    replicas: int
    script: str | None
    """None where the yardstick is the release."""
    target: float


ROWS = {
    "hedge-1": Row(HEDGE, 300_000, 1, "numpy_hedge.py", 1),
    "hedge-100": Row(HEDGE, 100_000, 100, "numpy_hedge.py", 1),
    "exp3-ix-1": Row(BANDIT, 300_000, 1, "numpy_bandit.py", 1),
    "exp3-ix-100": Row(BANDIT, 100_000, 100, "numpy_bandit.py", 1),
    "own-master": Row(f"{RUN} --master own.py:Own --adversary small-gap", 100_000, 100, None, 3),
    "fpl-chaser": Row(f"{RUN} --master fpl --adversary chaser", 100_000, 100, None, 1.7),
    "combine": Row("combine table.csv --outcome y", 100_000, 1, None, 4),
}


def seconds(command, folder):
    before = os.times()
    subprocess.run(
        list(map(str, command)),
        cwd=folder,
        stdout=subprocess.DEVNULL,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, ONE_CORE),
    )
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def arena(python, row):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "own.py").write_text(OWN_MASTER)
        if row.command.startswith("combine"):
            values = np.random.default_rng(0).normal(size=(row.rounds, 21))
            values[:, 1:] += values[:, :1]
            header = ",".join(["y", *(f"model {number}" for number in range(20))])
            np.savetxt(Path(folder, "table.csv"), values, "%.5f", ",", header=header, comments="")
        return seconds([python, "-m", "arena", *row.command.format(**row._asdict()).split(), "--json"], folder)


def yardstick(release, row):
    if row.script is None:
        return arena(release, row)
    return seconds([sys.executable, BASELINES / row.script, row.rounds, row.replicas], None)


def compare(name, release, share, repeats):
    row = ROWS[name]._replace(rounds=int(share * ROWS[name].rounds))
    for python in [sys.executable] if row.script else [sys.executable, release]:
        arena(python, row._replace(rounds=25_000, replicas=2))  # Fills the cache of compiled kernels and loops.
    ours, theirs = np.min([(arena(sys.executable, row), yardstick(release, row)) for _ in range(repeats)], axis=0)
    print(
        f"{name}, {row.rounds:,} rounds of {row.replicas:,}: Arena {ours:.1f} s, {row.script or 'the release'} "
        f"{theirs:.1f} s: {theirs / ours:.2f} times as fast (target {row.target})",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--release", type=os.path.abspath, metavar="PYTHON")
    parser.add_argument("--share", type=float, default=1.0, metavar="S")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    given = parser.parse_args()
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"no row is called {min(unknown)}")
    for name in given.rows or ROWS:
        if ROWS[name].script or given.release:
            compare(name, given.release, given.share, given.repeats)
        else:
            print(f"{name}: left out, since it needs --release")
