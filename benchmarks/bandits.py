"""Exp3-IX on 10 arms beside batched NumPy: whole processes on one core, with logs, checks and the report.

It needs numpy_bandit.py in ../shared/baselines.
"""

import sys
import tempfile

from games import BASELINES, ONE_CORE, measure

ROUNDS, REPLICAS = 10_000, 10_000
GAME = f"--master exp3-ix --feedback bandit --adversary bernoulli:p=[0.4{',0.5' * 9}] --workers 1 --json"


def arena(rounds):
    with tempfile.TemporaryDirectory() as scratch:
        size = ["--rounds", rounds, "--replicas", REPLICAS, "--out", scratch]
        return measure([sys.executable, "-m", "arena", "run", *GAME.split(), *size], ONE_CORE)[0]


if __name__ == "__main__":
    arena(2)  # Fills the cache of compiled kernels.
    for rounds in (ROUNDS // 10, ROUNDS):
        ours, theirs = (
            arena(rounds),
            measure([sys.executable, BASELINES / "numpy_bandit.py", rounds, REPLICAS], ONE_CORE)[0],
        )
        print(
            f"{rounds:,} rounds: Arena {ours:.1f} s, NumPy {theirs:.1f} s: {theirs / ours:.2f} times as fast (target 2)"
        )
