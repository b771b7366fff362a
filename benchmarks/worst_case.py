"""The processor time and the peak memory of exact worst cases, each in a process of its own.

python benchmarks/worst_case.py [NAME ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = {
    "sure-2": "--master fpl --experts 2 --rounds 10000",
    "sure-3": "--master fpl --experts 3 --rounds 500",
    "tail-2": "--master fpl --experts 2 --rounds 1000 --exceed 90",
    "tree": "--master adahedge --experts 2 --rounds 8 --exceed 3",
}


def measured(command: list[str]) -> tuple[str, float, float]:
    """What it printed, its processor seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return printed, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def readme_example() -> str:
    section = (Path(__file__).parents[1] / "README.md").read_text().partition("## Is my bound true?")[2]
    return section.partition("```python\n")[2].partition("```")[0]


def main(names: list[str]) -> None:
    print(f"{'case':8}{'CPU s':>8}{'peak MB':>9}  answer")
    for name in names:
        if name == "readme":
            printed, seconds, megabytes = measured([sys.executable, "-c", readme_example()])
            answer = next(line for line in printed.splitlines() if "REFUTED" in line)
        else:
            command = [sys.executable, "-m", "arena", "worst-case", *CASES[name].split(), "--levels", "1", "--json"]
            printed, seconds, megabytes = measured(command)
            found = json.loads(printed)
            answer = f"exact {found['exact']}, regret {found['regret']:.9f}, probability {found['probability']}, "
            answer += f"tightness {found['bounds'][0]['tightness']:.9f}"
        print(f"{name:8}{seconds:8.1f}{megabytes:9.0f}  {answer}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*CASES, "readme"])
