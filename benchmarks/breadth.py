"""The time of a round in every kind of game, beside a researcher's NumPy script, as ratios from one run.

    python benchmarks/breadth.py [--command-line] [--only PATTERN] [PART ...]

The parts are games, masters, adversaries, metrics, feedback and policy.

`games` are those that ../shared/baselines/numpy_breadth.py has a script for, and they have the targets. The next
four go through everything that is built in, beside the script for Hedge.

Times are CPU time on one core, with the default engine, log, checks and report, and a warm cache. In Python, a round's
time is the difference between a long run and a short one. With --command-line, whole processes are compared.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from games import BASELINES, ONE_CORE

import arena
from arena.core.rng import stream_keys
from arena.plugins import registry

sys.path.append(str(BASELINES))
from numpy_breadth import BANDIT, FULL, GAMES

SIZES = {1: 2500, 100: 2500, 10_000: 50}
"""For each number of replicas, the rounds of the short run."""
SECONDS = 0.6  # About what the long run takes more.
PROCESS_SECONDS = 3  # About what a script's whole process takes.
OWN = """
import numpy as np

import arena


class Plain(arena.TotalsMaster):
    def weights(self, totals, turn):
        logits = -2 * np.sqrt(turn.game.log_experts / turn.round) * totals
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@arena.step
def weights(_, totals, turn):
    logits = -2 * np.sqrt(turn.game.log_experts / turn.round) * totals
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


class WithSteps(arena.TotalsMaster):
    def steps(self, game):
        return arena.Steps((), weights)
"""
CHASER = FULL | {"adversaries": "chaser"}
WITH_SCRIPTS = {name: (name, game) for name, (_, game) in GAMES.items()} | {
    "own-with-steps": ("hedge-chaser", CHASER | {"masters": "own.py:WithSteps"}),
    "own-plain": ("hedge", FULL | {"masters": "own.py:Plain"}),
    "own-plain-chaser": ("hedge-chaser", CHASER | {"masters": "own.py:Plain"}),
}
BY_TASKS = ("thompson", "fixed-delay", "random-delay", "own-plain", "own-plain-chaser")
"""Their target is 0.5 at every size. The others have 1, and a geometric mean of 3, 2 and 2."""

ADVICE = {"adversaries": "markov-source", "experts": "constant:value=[0.1,0.4,0.5,0.9]"}
SETTINGS = [
    FULL,
    FULL | {"experts": 2},
    ADVICE | {"loss": "square"},
    ADVICE | {"loss": "log"},
    ADVICE | {"experts": "constant:value=[0,1]"},
    {"adversaries": "bernoulli", "decisions": "grid"},
    BANDIT | {"experts": "mixtures"},
]
"""A player is timed in the first of these that it can play."""
FEEDBACK = ("full", "bandit", "graph:shape=path", "labels:p=0.5")


def run(game, rounds, replicas, **options):
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        arena.run(**game, rounds=rounds, replicas=replicas, out=folder, workers=1, progress=False, **options)
        return time.process_time() - start


def warm_up(game, replicas):
    """Fill the cache, and return whether the game can be fused."""
    try:
        run(game, 4, replicas, engine="fused")
    except arena.InputError:
        run(game, 4, replicas)
        return False
    return True


def a_round(game, replicas):
    short = SIZES[replicas]
    first = run(game, short, replicas)
    if first > 2 * SECONDS:
        return first / short
    guess = max((run(game, 3 * short, replicas) - first) / (2 * short), 2e-6)
    more = max(2 * short, int(SECONDS / guess))
    times = [[run(game, rounds, replicas) for rounds in (short, short + more)] for _ in range(2)]
    return float(np.diff(np.min(times, axis=0))[0]) / more


def process(*command):
    """Return the CPU time of a whole process, and what it printed."""
    before = os.times()
    printed = subprocess.run([sys.executable, *map(str, command)], capture_output=True, check=True).stdout
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, printed


@cache
def a_round_of_the_script(name, replicas):
    command = BASELINES / "numpy_breadth.py", name, 4 * SIZES[replicas], replicas
    return min(float(process(*command)[1].split()[0]) for _ in range(3)) / 1e6


@cache
def process_of_the_script(name, replicas):
    rounds = int(PROCESS_SECONDS / a_round_of_the_script(name, replicas))
    return rounds, process(BASELINES / "numpy_breadth.py", name, rounds, replicas)[0]


def flags(game):
    names = {"masters": "master", "adversaries": "adversary", "metrics": "metric", "players": "player"}
    for field, value in game.items():
        name = "expert" if field == "experts" and isinstance(value, str) else names.get(field, field)
        yield f"--{name}={'..'.join(map(str, value)) if isinstance(value, tuple) else value}"


def ratio(script, game, replicas, by_command):
    """Return the script's time over Arena's."""
    if not by_command:
        return a_round_of_the_script(script, replicas) / a_round(game, replicas)
    rounds, theirs = process_of_the_script(script, replicas)
    with tempfile.TemporaryDirectory() as folder:
        size = f"--rounds={rounds}", f"--replicas={replicas}", "--workers=1", f"--out={folder}"
        return theirs / process("-m", "arena", "run", *flags(game), *size)[0]


def first_playable(games):
    for game in games:
        try:
            run(game, 600, 2)
        except (arena.InputError, arena.PlayerFault):
            continue
        return game
    return None


def rows(part):
    """Yield the name, the script and the candidate games of each row."""
    if part == "games":
        yield from ((name, script, [game]) for name, (script, game) in WITH_SCRIPTS.items())
    for name in registry.entries("master") if part == "masters" else ():
        feedback = (
            {"feedback": "bandit"} if name == "batched" or ".bandits." in str(registry.entries("master")[name]) else {}
        )
        yield name, "hedge", [setting | feedback | {"masters": name} for setting in SETTINGS]
    for name in registry.entries("adversary") if part == "adversaries" else ():
        if name != "person":
            master = "hedge:eta=0.1" if name == "gaussian" else "hedge"  # Its losses have no range.
            yield name, "hedge", [setting | {"masters": master, "adversaries": name} for setting in SETTINGS]
    for name in registry.entries("metric") if part == "metrics" else ():
        is_of_self_play = name in ("duality", "coarse", "correlated")  # The games above have these.
        yield from () if is_of_self_play else [(name, "hedge", [FULL | {"masters": "hedge", "metrics": name}])]
    for name in FEEDBACK if part == "feedback" else ():
        yield name, "hedge", [FULL | {"masters": "exp3", "feedback": name}]


def table(part, pattern, by_command):
    print(f"\n{part:30}{'':6}" + "".join(f"{replicas:>8,}" for replicas in SIZES), flush=True)
    found = {}
    for name, script, games in rows(part):
        if not re.search(pattern, name):
            continue
        if (game := first_playable(games)) is None:
            print(f"{name:30}left out, since it needs a file, a program or a short game")
            continue
        is_fused = warm_up(game, 1) & warm_up(game, 100)
        found[name] = [ratio(script, game, replicas, by_command) for replicas in SIZES]
        print(f"{name:30}{'fused' if is_fused else 'tasks':6}" + "".join(f"{x:8.2f}" for x in found[name]), flush=True)
    with_steps = [ratios for name, ratios in found.items() if name not in BY_TASKS]
    if part == "games" and with_steps:
        means = "".join(f"{statistics.geometric_mean(column):8.2f}" for column in zip(*with_steps, strict=True))
        print(f"{'geometric mean, with steps':36}{means}   (targets 3, 2 and 2)")


def policy_regret():
    """Print what the metric adds to a round, in units of what an adversary adds to one. All is played by tasks."""
    print(f"\n{'policy, in adversaries':36}" + "".join(f"{replicas:>8,}" for replicas in SIZES), flush=True)
    base = FULL | {"masters": "own.py:Plain"}
    for adversary in ("chaser", "predictor", "small-gap"):
        game, added = base | {"adversaries": adversary}, []
        for replicas in SIZES:
            plain, measured = (a_round(game | more, replicas) for more in ({}, {"metrics": "policy"}))
            added.append((measured - plain) / an_adversary(adversary, replicas))
        print(
            f"{adversary:36}"
            + "".join(f"{x:8.1f}" for x in added)
            + f"   (target {0 if adversary == 'small-gap' else 10})"
        )


def an_adversary(name, replicas):
    """Return the time that an adversary takes for a move and an update, with the check of its losses."""
    adversary, game, rounds = arena.adversary(name), arena.Game(10, 1000), 4 * SIZES[replicas]
    keys, choice = stream_keys(0, "adversary", range(replicas)), np.zeros(replicas, int)
    state, start = adversary.init(game, arena.Rng(keys, 0)), time.process_time()
    for round in range(1, rounds + 1):
        rng = arena.Rng(keys, round)
        losses = adversary.move(state, arena.View(game, round, rng, last_choice=choice))
        losses = arena.LossGame().checked_move(losses, arena.Turn(game, round, rng))
        state = adversary.update(state, arena.Reveal(game, round, losses, choice, rng=rng))
    return (time.process_time() - start) / rounds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--only", default="", metavar="PATTERN")
    parser.add_argument("--command-line", action="store_true")
    given = parser.parse_args()
    os.sched_setaffinity(0, ONE_CORE)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("own.py").write_text(OWN)
        for part in given.parts or ("games", "masters", "adversaries", "metrics", "feedback", "policy"):
            if part == "policy":
                policy_regret()
            else:
                table(part, given.only, given.command_line)
