"""How near the worst cases come to their reference values, and in what processor time.

python benchmarks/worst_case.py [commands | speed | brackets | bandits | states ...]
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import arena

COMMANDS = {
    "sure-2": "--master fpl --experts 2 --rounds 10000 --levels 1",
    "sure-3": "--master fpl --experts 3 --rounds 500 --levels 1",
    "tail-2": "--master fpl --experts 2 --rounds 1000 --exceed 90 --levels 1",
    "tree": "--master adahedge --experts 2 --rounds 8 --exceed 3 --levels 1",
    "real": "--master fpl --experts 2 --rounds 100",
}
SPEEDS = {100: 0.05, 10_000: 5.0}  # The seconds that FPL's worst 0/1 losses may take, by rounds.
BRACKETS = [("hedge", 2, 100), ("hedge", 2, 1000), ("fpl", 2, 100), ("hedge:eta=1", 2, 100), ("hedge", 3, 20)]
WIDEST = 0.01  # Of a bracket for two experts, as a share of its lower end.
BANDITS = {
    100: {"exp3": 17.25, "exp3-ix": 17.25, "tsallis-inf": 19.36},
    1000: {"exp3": 156.5, "exp3-ix": 63.3, "tsallis-inf": 119.1},
}
"""The best mean regrets that are known for two arms against an adaptive adversary, by rounds. The target is 95%."""
LEARNERS = ("adahedge", "squint", "fixed-share", "optimistic-hedge", "regret-matching-plus")
STATES = {
    (2, 100): (7.494834069, 15.9575046, 9.626767359, 8.558206554, 8.931682353),
    (3, 100): (9.468154107, 20.29326074, 11.30653703, 11.02926712, 12.11785850),
    (2, 1000): (25.21169143, 73.63712768, 35.36873675, 30.36750521, 30.18941830),
}
"""The worst regrets that are known for those learners, by experts and rounds. The target is 99%."""


def measured(command: list[str]) -> tuple[str, float, float]:
    """Return what a process printed, its processor seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit(f"Failed: {' '.join(command)}")
    return printed, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def asked(options: str) -> tuple[dict, float, float]:
    printed, seconds, megabytes = measured([sys.executable, "-m", "arena", "worst-case", *options.split(), "--json"])
    return json.loads(printed), seconds, megabytes


def timed(*arguments: object, **options: object) -> tuple[arena.Solution, float]:
    start = time.process_time()
    return arena.solve(*arguments, **options), time.process_time() - start


def show(name: str, seconds: float, answer: str, is_met: bool = True) -> None:
    print(f"{name:36}{seconds:8.3f} s  {answer}{'' if is_met else '  MISSED'}", flush=True)


def commands() -> None:
    for name, options in COMMANDS.items():
        found, seconds, megabytes = asked(options)
        show(name, seconds, f"{megabytes:.0f} MB, {found['probability'] or found['regret']:.9g} to {found['upper']}")
    section = (Path(__file__).parents[1] / "README.md").read_text().partition("## Is my bound true?")[2]
    _, seconds, megabytes = measured([sys.executable, "-c", section.partition("```python\n")[2].partition("```")[0]])
    show("readme", seconds, f"{megabytes:.0f} MB")


def speed() -> None:
    timed("fpl", 2, 10, levels=1)
    for rounds, most in SPEEDS.items():
        found, seconds = min((timed("fpl", 2, rounds, levels=1) for _ in range(3)), key=lambda pair: pair[1])
        show(f"solve fpl, 2, {rounds}", seconds, f"{found.lower:.9f}", seconds < most)


def brackets() -> None:
    for master, experts, rounds in BRACKETS:
        found, seconds = timed(master, experts, rounds)
        is_met = experts > 2 or found.upper <= (1 + WIDEST) * found.lower
        show(f"{master}, {experts}, {rounds}", seconds, f"{found.lower:.6f} to {found.upper:.6f}", is_met)


def bandits() -> None:
    for rounds, known in BANDITS.items():
        for master, best in known.items():
            found, seconds, megabytes = asked(f"--master {master} --feedback bandit --rounds {rounds}")
            mean, error = found["adaptive"]["mean"], found["adaptive"]["standard_error"]
            answer = f"{megabytes:.0f} MB, {mean:.2f} ± {error:.2f} of {best}; fixed {found['regret']:.2f}"
            show(f"{master}, {rounds}", seconds, answer, mean >= 0.95 * best and not found["violations"])
    claim = arena.Bound("false", lambda tally: math.sqrt(4 * tally.round * math.log(2)), kind="mean")
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        verdict = arena.worst_case("exp3", 2, 1000, feedback="bandit", bounds=claim, out=folder).bounds[-1]["verdict"]
    show("exp3 within sqrt(4 T ln 2)", time.process_time() - start, verdict, verdict == "refuted")


def states() -> None:
    for (experts, rounds), known in STATES.items():
        for master, best in zip(LEARNERS, known, strict=True):
            found, seconds, _ = asked(f"--master {master} --experts {experts} --rounds {rounds}")
            is_met = found["regret"] >= 0.99 * best and not found["violations"]
            show(f"{master}, {experts}, {rounds}", seconds, f"{found['regret']:.6f} of {best}", is_met)


PARTS = {part.__name__: part for part in (commands, speed, brackets, bandits, states)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
