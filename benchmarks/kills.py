"""Kills runs at seeded moments, and checks that each resumes to the digest of an unbroken run.

python benchmarks/kills.py [KILLS]    # by default 200
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

GAMES = [
    "--master fpl --adversary chaser --experts 10 --rounds 700 --replicas 20000 --delta 0.1",
    "--master squint --master hierarchy --adversary turned --experts 3 --rounds 1500 --replicas 20 --metric swap",
    "--master hedge --master ml-poly --adversary habit-learner --expert markov --expert committee:master=fpl,"
    "experts=[markov,periodic] --delay 0..3 --deadline 1 --latency 0.4 --rounds 500 --replicas 50 --metric interval",
]
KILLS_A_RUN = 5


def start(words, workers):
    command = [sys.executable, "-m", "arena", *words, "--workers", str(workers), "--json"]
    often = os.environ | {"ARENA_CHECKPOINT_SECONDS": "0.1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=often, start_new_session=True, text=True, **pipes)


def finish(process):
    out, err = process.communicate()
    if process.returncode or err:
        sys.exit(f"{process.args} said: {err}")
    return json.loads(out)["digest"]


def stamps(run, pattern):
    found = set()
    for path in run.glob(f"blocks/{pattern}"):
        with suppress(FileNotFoundError):
            found.add((path.name, path.stat().st_mtime_ns))
    return found


def kill(process, run, in_checkpoint, rng):
    """Where the kill fell, or None if the run finished first. No finished block may be played again."""
    pattern = ".*.checkpoint.*" if in_checkpoint else "*.checkpoint"
    before, finished = stamps(run, pattern), stamps(run, "*.npz")
    while process.poll() is None and stamps(run, pattern) <= before:
        time.sleep(0 if in_checkpoint else 0.005)
    time.sleep(0 if in_checkpoint else 0.15 * rng.random())
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    err = process.communicate()[1]
    if "checkpoint" in err or process.returncode > 0 or not finished <= stamps(run, "*.npz"):
        sys.exit(f"{process.args} lost work: {err}")
    if process.returncode == 0:
        return None
    return "in a checkpoint" if stamps(run, ".*.checkpoint.*") else "in a block"


def trial(kills, folder, games=GAMES, seed=0):
    """How many kills fell where, and how many runs ended with another digest."""
    rng, fell, wrong, unbroken, number = random.Random(seed), Counter(), 0, {}, 0
    while fell.total() < kills:
        game, run = games[number % len(games)], Path(folder, f"run-{number}")
        if game not in unbroken:
            unbroken[game] = finish(start(["run", *game.split(), "--out", f"{run}-unbroken"], 1))
        words = ["run", *game.split(), "--out", str(run)]
        for _ in range(min(KILLS_A_RUN, kills - fell.total())):
            workers, in_checkpoint = 1 + fell.total() % 2, fell.total() % 4 >= 2
            place = kill(start(words, workers), run, in_checkpoint, rng)
            words = ["resume", str(run)]
            if place is None:
                break
            fell[f"{place}, {workers} worker(s)"] += 1
        wrong += finish(start(words, rng.choice((1, 2)))) != unbroken[game]
        number += 1
    return fell, number, wrong


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fell, runs, wrong = trial(int(sys.argv[1]) if sys.argv[1:] else 200, scratch)
    for place, count in sorted(fell.items()):
        print(f"{count:4} kills {place}")
    print(f"{runs - wrong} of {runs} runs resumed to the unbroken digest.")
    sys.exit(wrong > 0)
