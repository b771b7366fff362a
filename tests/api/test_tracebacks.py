"""A user's mistake shows the user's own frames."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

BROKEN = """
import arena

def rate(round):
    return 1 / (round - 3)

class Broken(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-abs(rate(turn.round)) * totals)
"""
RUN = "arena.run(masters=[Broken(), 'ftl'], adversaries='chaser', rounds=5, replicas=2, workers={})"


def frames_of(*command):
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert "ZeroDivisionError" in done.stderr
    return re.findall(r'File ".*?(\w+\.py)", line \d+, in (\S+)', done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call", [RUN.format(1), RUN.format(2), "arena.worst_case(Broken(), 2, 5)", "arena.solve(Broken())"]
)
def test_in_a_program(call):
    Path("mine.py").write_text(BROKEN + call)
    frames = frames_of("mine.py")
    assert [name for file, name in frames if file == "mine.py"] == ["<module>", "weights", "rate"]
    assert len(frames) <= 4


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_on_the_command_line(workers):
    Path("mine.py").write_text(BROKEN)
    flags = "run --master mine.py:Broken --master ftl --adversary chaser --rounds 5 --replicas 2 --workers"
    assert frames_of("-m", "arena", *flags.split(), workers) == [("mine.py", "weights"), ("mine.py", "rate")]


@pytest.mark.slow
def test_in_a_scenario():
    Path("study.py").write_text("import arena\nscenario = arena.Scenario(rounds=1 // 0)\n")
    assert frames_of("-m", "arena", "run", "study.py") == [("study.py", "<module>")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "workers"),
    [
        ("def weights(self, totals): pass", 1),
        ("def bounds(self, game): return [arena.Bound('a', len, knd='mean')]", 1),
        ("def update(self, totals, feedback): json.loads('{')", 2),
    ],
)
def test_no_frame_is_arenas_own(method, workers):
    Path("mine.py").write_text(f"import json\n{BROKEN.replace('- 3', '+ 3')}    {method}\n")
    flags = f"run --master mine.py:Broken --master ftl --adversary chaser --rounds 5 --replicas 2 --workers {workers}"
    said = subprocess.run([sys.executable, "-m", "arena", *flags.split()], capture_output=True, text=True).stderr
    assert "Error" in said and "Raised by" in said and not re.search(r'File ".*/(arena|loky)/', said)
