"""Balanced Winnow's training time beside MALLET's. Target: a pass at least 2.5 times faster.

    python benchmarks/winnow.py [--mallet PATH/bin/mallet]

Both train on the same made-up rows, in CPU time, the best of a few repeats, without reading the file.
Arena's time is the whole of `fit`, checks included. On the noisy rows both run every pass, which gives
the ratio for a pass. The gain from stopping early is measured apart, on separable rows.
Exits with 1 if the target is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from arena.kernels.winnow import sparse_pass
from arena.winnow import BalancedWinnow
from arena.winnow.reading.labelled import Labelled
from arena.winnow.reading.svmlight import read_svmlight

FEATURES, PER_ROW, CLASSES, PASSES = 50_000, 50, 20, 30
TARGET = 2.5


def write_rows(path: Path, rows: int, label_noise: float) -> None:
    """A row has one feature from each of 50 bands. In about a third of the bands it is one of its class's."""
    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=rows)
    band = FEATURES // PER_ROW
    columns = random.integers(band, size=(rows, PER_ROW)) + band * np.arange(PER_ROW)
    telling = random.random(columns.shape) < 1 / 3
    columns = np.where(telling, columns - columns % CLASSES + labels[:, None], columns)
    values = random.integers(1, 4, size=columns.shape)
    labels = np.where(random.random(rows) < label_noise, random.integers(CLASSES, size=rows), labels)
    with path.open("w") as file:
        for label, row, counts in zip(labels, columns, values, strict=True):
            print(label, *map("{}:{}".format, row.tolist(), counts.tolist()), file=file)


def least_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def time_arena(data: Labelled, repeats: int) -> tuple[float, BalancedWinnow]:
    labels = np.array(data.labels)
    BalancedWinnow().fit(data.matrix[:100], labels[:100])
    winnow = BalancedWinnow(max_iterations=PASSES)
    return least_seconds(lambda: winnow.fit(data.matrix, labels), repeats), winnow


def time_idle_pass(data: Labelled, winnow: BalancedWinnow, repeats: int) -> float:
    """What each pass that early stopping skips would have cost."""
    order = winnow.class_order_.tolist()
    labels = np.array([order.index(label) for label in data.labels])
    matrix = data.matrix
    parts = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)
    return least_seconds(lambda: sparse_pass(winnow.weights_, *parts, labels, 0.0, winnow.delta), repeats)


def time_mallet(launcher: Path, path: Path, repeats: int) -> tuple[float, float]:
    home = launcher.resolve().parents[1]
    classes = os.pathsep.join(str(home / part) for part in ("class", "lib/mallet-deps.jar", "dist/*"))
    java = shutil.which("java", path=launcher.parent) or "java"
    harness = Path(__file__).with_name("WinnowTiming.java")
    command = [java, "-Xmx2g", "-cp", classes, str(harness), str(path), str(PASSES), str(repeats)]
    seconds, accuracy = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(seconds), float(accuracy)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mallet", type=Path, default=shutil.which("mallet"), help="default: from PATH")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.mallet and not arguments.mallet.is_file():
        parser.error(f"--mallet {arguments.mallet} is not MALLET's launcher, bin/mallet")
    print(f"{arguments.rows:,} rows, {FEATURES:,} features, {PER_ROW} non-zeros a row, {CLASSES} classes")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.svmlight")
        write_rows(path, arguments.rows, label_noise=0)
        data = read_svmlight(path)
        seconds, winnow = time_arena(data, arguments.repeats)
        skipped = (PASSES - winnow.n_iter_) * time_idle_pass(data, winnow, arguments.repeats)
        print(f"Separable rows: {winnow.n_iter_} of {PASSES} passes in {seconds:.2f} s")
        print(f"  stopping early: {1 + skipped / seconds:.1f} times faster than making every pass")

        write_rows(path, arguments.rows, label_noise=0.1)
        data = read_svmlight(path)
        seconds, winnow = time_arena(data, arguments.repeats)
        ours, accuracy = seconds / winnow.n_iter_, winnow.score(data.matrix, data.labels)
        print(f"Noisy rows: {winnow.n_iter_} of {PASSES} passes")
        print(f"  Arena  {1000 * ours:6.1f} ms a pass, training accuracy {accuracy:.5f}")
        if arguments.mallet is None:
            print("  MALLET is not on PATH and --mallet was not given, so the target is not checked.")
            return 0
        seconds, accuracy = time_mallet(arguments.mallet, path, arguments.repeats)
    ratio = seconds / PASSES / ours
    print(f"  MALLET {1000 * seconds / PASSES:6.1f} ms a pass, training accuracy {accuracy:.5f}")
    print(f"  a pass is {ratio:.2f} times faster; target {TARGET}: {'met' if ratio >= TARGET else 'MISSED'}")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(main())
