"""Ctrl-C in work that would never end. How fast it stops is in benchmarks/interrupts.py."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from processes import wait_until

PLUGIN = """
import os, pathlib, subprocess, sys, time
import polars, arena
from arena.kernels.compiler import kernel

def started():
    pathlib.Path("started").touch()

def sleep():
    started()
    time.sleep(1000)

def read():
    started()
    os.read(os.pipe()[0], 1)

@kernel
def spin(x):
    while x > 0:
        x = x % 7 + 1
    return x

def compute():
    spin(0.0)
    subprocess.Popen([sys.executable, "-c", "import time; open('started', 'w'); time.sleep(1000)"])
    spin(1.0)

def swallow():
    while True:
        try:
            sleep()
        except KeyboardInterrupt:
            pass

def disguise():
    try:
        sleep()
    except KeyboardInterrupt:
        raise ImportError("as a half-imported library does") from None
"""


def interrupt(statement, *flags):
    Path("stuck.py").write_text(PLUGIN + statement)
    words = [sys.executable, "-m", "arena", "run", "--master", "ftl", "--adversary", "stuck.py:A", *flags]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: Path("started").exists() or process.poll() is not None)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=30)  # A child that lived on would hold the pipes open.
        finally:
            process.kill()
    return process.returncode, out, err


@pytest.mark.slow
@pytest.mark.parametrize("work", ["read", "compute", "swallow", "disguise"])
def test_ctrl_c_stops_any_work(work):
    status, out, err = interrupt(f"{work}()", "--json")
    assert (status, err.count("\n")) == (130, 1)
    assert err.startswith("arena: Interrupted.")
    assert json.loads(out)["error"].startswith("Interrupted.")


def test_a_run_that_waits_in_a_player_stops_in_good_order():
    status, _, err = interrupt("class A(arena.Adversary):\n    def move(self, state, view): sleep()", "--out", "run")
    assert (status, err.count("\n"), "arena resume run" in err) == (130, 1, True)
