"""Whole `arena run` processes beside batched NumPy and a fused C loop, as ratios from one run.

    python benchmarks/games.py [reference] [others] [workers] [scaling] [memory] [latency]

`reference` needs numpy_fpl.py and fused_fpl.c in ../shared/baselines, and gcc for the latter.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BASELINES = HERE.parents[1] / "shared/baselines"
FPL = "fpl:rate=time,tuning=uniform"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed Arena has its bytecode.
ONE_CORE = {min(os.sched_getaffinity(0))}


def measure(command, cores=None):
    """Seconds and peak megabytes of a process."""
    start = time.perf_counter()
    pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, preexec_fn=pin)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def arena(master=FPL, experts=10, rounds=1000, replicas=65_536, workers=1):
    with tempfile.TemporaryDirectory() as scratch:
        flags = f"--master {master} --adversary chaser --experts {experts} --rounds {rounds} --replicas {replicas}"
        command = [sys.executable, "-m", "arena", "run", *flags.split(), "--seed", 1, "--workers", workers, "--json"]
        return measure([*command, "--out", scratch], ONE_CORE if workers == 1 else None)


def seconds(repeats=3, **game):
    return sorted(arena(**game)[0] for _ in range(repeats))[repeats // 2]


def reference():
    ours, theirs = seconds(), measure([sys.executable, BASELINES / "numpy_fpl.py", 65_536], ONE_CORE)[0]
    print(f"reference: Arena {ours:.1f} s, NumPy {theirs:.1f} s: {theirs / ours:.1f} times as fast (target 6)")
    if shutil.which("gcc"):
        with tempfile.TemporaryDirectory() as scratch:
            flags = ["-O3", "-ffast-math", "-fopenmp-simd", "-march=native", "-o", f"{scratch}/fused", "-lm"]
            subprocess.run(["gcc", BASELINES / "fused_fpl.c", *flags], check=True)
            fused = float(subprocess.check_output([f"{scratch}/fused"]).split()[0]) * 65_536e-6
        print(f"reference: fused C, scaled to these replicas, {fused:.1f} s: Arena takes {ours / fused:.2f} of that")


def others():
    for master, experts, replicas in (
        ("hedge", 10, 65_536),
        ("fpl", 2, 262_144),
        ("fpl", 1000, 512),
        ("hedge", 2, 262_144),
        ("hedge", 1000, 512),
    ):
        ours = seconds(master=master, experts=experts, replicas=replicas)
        theirs = measure([sys.executable, HERE / "batched_numpy.py", master, experts, replicas], ONE_CORE)[0]
        print(f"{master}, {experts} x {replicas}: {ours:.1f} s, NumPy {theirs:.1f} s: {theirs / ours:.1f} times")


def workers():
    one, two = (seconds(replicas=262_144, workers=count) for count in (1, 2))
    print(f"workers: one {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast (target 1.7)")
    one, two = (min(tournament(count) for _ in range(3)) for count in (1, 2))
    print(f"workers: 100 small matches, one {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")


def tournament(workers):
    masters = [f"--master={name}" for name in ("hedge", "fpl", "adahedge", "ftl", "squint")]
    adversaries = [f"--adversary={name}" for name in ("chaser", "small-gap", "alternating", "drift")]
    size = ["--experts=5", "--replicas=100", "--sweep", "rounds=500,1000,2000,4000,8000", f"--workers={workers}"]
    with tempfile.TemporaryDirectory() as scratch:
        return measure([sys.executable, "-m", "arena", "run", *masters, *adversaries, *size, "--out", scratch])[0]


def scaling():
    start = seconds(rounds=1, replicas=1)
    steps = [("rounds", 1000, {"replicas": 8192}), ("replicas", 16_384, {})]
    steps += [
        ("experts", experts, {"replicas": 8_192_000 // experts // 50, "rounds": 500})
        for experts in (10, 100, 1000, 10_000)
    ]
    for axis, value, game in steps:
        small, large = (seconds(1, **game, **{axis: value * factor}) for factor in (1, 10))
        net = (large - start) / (small - start)
        print(
            f"scaling: {axis} {value} to {10 * value}: {large / small:.1f} times the time, {net:.1f} without start-up"
        )


def memory():
    for game in (
        {"experts": 2, "replicas": 1, "rounds": 10**4},
        {"experts": 2, "replicas": 1, "rounds": 10**6},
        {"replicas": 10**6, "rounds": 100},
        {"experts": 10**5, "replicas": 64, "rounds": 20},
    ):
        print(f"memory: {game}: {arena(**game)[1]:.0f} MB")


def latency():
    helps = sorted(measure([sys.executable, "-m", "arena", "--help"])[0] for _ in range(5))
    print(f"latency: --help {helps[2]:.2f} s (target 0.3)")
    print(f"latency: a tiny run {seconds(5, rounds=10, replicas=10):.2f} s (target 2)")
    print(f"latency: one replica, {100_000 / seconds(rounds=100_000, replicas=1):.0f} rounds a second (target 5000)")


if __name__ == "__main__":
    for master in (FPL, "hedge"):
        arena(master, rounds=2, replicas=2)  # Fills the cache of compiled kernels.
    for part in sys.argv[1:] or ("reference", "others", "workers", "scaling", "memory", "latency"):
        globals()[part]()
        sys.stdout.flush()
