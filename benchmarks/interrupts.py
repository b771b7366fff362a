"""How long each kind of work takes to stop after Ctrl-C. The target is two seconds, with status 130 and one line."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

GAME = "run --master fpl --master squint --adversary chaser --workers 1"
WORK = {
    "imports and compilation": (f"{GAME} --rounds 1e6", np.arange(0.15, 4, 0.25)),
    "a big table": ("combine big.csv --outcome y", (1, 2.5, 4, 5.5, 7, 9)),
    "combine's oracles": ("combine wide.csv --outcome y", (2, 3, 4, 6)),
    "a big corpus": ("winnow train big.svm", (1, 3, 8, 12)),
    "export": ("report done", (1, 1.5, 2, 3)),
}


def prepare() -> None:
    rng = np.random.default_rng(0)
    for name, rows, columns in (("big.csv", 2_000_000, 10), ("wide.csv", 1500, 1000)):
        pl.DataFrame(rng.random((rows, columns)).round(4)).rename({"column_0": "y"}).write_csv(name)
    with Path("big.svm").open("w") as file:
        for row, features in enumerate(rng.integers(0, 3000, (150_000, 60)).tolist()):
            print(f"c{row % 5000}", *(f"{feature}:1" for feature in features), file=file)
    subprocess.run([sys.executable, "-m", "arena", *f"{GAME} --rounds 50 --out done".split()], capture_output=True)


def seconds_to_stop(command: str, moment: float, environment: dict[str, str]) -> float | None:
    """None if the command had ended by then."""
    words = [sys.executable, "-m", "arena", *command.split()]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment) as process:
        time.sleep(moment)
        if process.poll() is not None:
            return None
        process.send_signal(signal.SIGINT)
        pressed = time.monotonic()
        message = process.communicate()[1].decode()
    if process.returncode != 130 or message.count("\n") != 1:
        print(f"FAILED at {moment:g} s of '{command}', with status {process.returncode}: {message}")
    return time.monotonic() - pressed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        for name, (command, moments) in WORK.items():
            cold = {"NUMBA_CACHE_DIR": f"{folder}/cache"} if "compilation" in name else {}
            times = [seconds_to_stop(command, moment, os.environ | cold) for moment in moments]
            print(f"{name}:", *("-" if taken is None else f"{taken:.2f}" for taken in times), flush=True)
