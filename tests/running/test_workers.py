"""Workers, clusters and crashes: the digest is always that of one undisturbed process."""

import errno
import os
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster
from processes import is_gone, wait_until

import arena
from adversaries.chaser import Chaser
from arena.store.files import StoredFile

GAME = {"masters": "fpl", "experts": 10, "rounds": 40, "replicas": 50_000, "seed": 3}
FLAGS = "--master fpl --adversary chaser --experts 10 --rounds 50 --replicas 200000"


def dying_once(marker):
    """A chaser, defined in a function, that kills its process in the middle of one block."""

    class Mortal(Chaser):
        def move(self, state, view):
            if view.round == 20 and view.rng.replicas < 16_384 and not os.path.exists(marker):  # noqa: PTH110
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.001 * (view.rng.replicas == 16_384))
            return super().move(state, view)

    return Mortal()


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0", host="127.0.0.1") as local:
        yield local.scheduler_address


@pytest.fixture
def digest():
    return arena.run(adversaries="chaser", workers=1, **GAME).digest


@pytest.mark.slow
def test_two_workers_one_of_which_dies(digest, tmp_path):
    result = arena.run(adversaries=dying_once(tmp_path / "died"), workers=2, **GAME)
    assert ((tmp_path / "died").exists(), result.digest) == (True, digest)


@pytest.mark.slow
def test_a_dask_cluster_in_which_a_worker_dies(digest, cluster, tmp_path):
    assert arena.run(adversaries="chaser", cluster=cluster, out="run", **GAME).digest == digest
    assert arena.replay("run")
    result = arena.run(adversaries=dying_once(tmp_path / "died"), cluster=cluster, **GAME)
    assert ((tmp_path / "died").exists(), result.digest) == (True, digest)


@pytest.mark.slow
def test_a_cluster_returns_the_log_of_each_player_of_a_matrix_game(cluster):
    game = {"game": "shapley", "players": ["hedge", "fpl"], "rounds": 50, "replicas": 3}
    assert arena.run(**game, cluster=cluster, out="run").digest == arena.run(**game).digest
    assert arena.replay("run")


@pytest.mark.slow
def test_a_plugin_that_a_worker_cannot_import_is_an_error(cluster, monkeypatch):
    module = types.ModuleType("only_here")
    module.Stranger = type("Stranger", (Chaser,), {"__module__": "only_here"})
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.raises(arena.InputError, match="A worker cannot load a plug-in: No module named 'only_here'"):
        arena.run(adversaries=module.Stranger(), cluster=cluster, **GAME)


@pytest.mark.slow
def test_a_plugins_exception_on_a_worker_keeps_its_traceback(cli):
    Path("bad.py").write_text(
        "import arena\nclass Bad(arena.Adversary):\n    def move(self, state, view):\n        return {}['key']\n"
    )
    done = cli("run --master ftl --adversary bad.py:Bad --replicas 17000 --workers 2")
    assert (done.status, 'bad.py", line 4, in move' in done.err, "ExceptionGroup" in done.err) == (2, True, False)


@pytest.mark.slow
def test_a_scripts_caches_reach_the_workers(cli):
    Path("m.py").write_text(
        "import functools, arena\n@functools.cache\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        "class Helper:\n    @functools.cached_property\n    def half(self): return fib(1) / fib(3)\n"
        "class M(arena.TotalsMaster):\n    def weights(self, totals, turn): return [Helper().half] * 2\n"
    )
    assert cli("run --master m.py:M --master ftl --adversary chaser --rounds 3 --replicas 2 --workers 2").status == 0


@pytest.mark.slow
def test_an_extended_run_equals_a_large_one(digest):
    small = arena.run(adversaries="chaser", **(GAME | {"replicas": 20_000}))
    assert arena.resume(small, replicas=GAME["replicas"]).digest == digest
    with pytest.raises(arena.InputError, match="only be extended"):
        arena.resume(small, replicas=5)


@pytest.mark.slow
def test_a_block_on_a_cluster_goes_on_from_the_checkpoint_that_was_fetched(cluster, monkeypatch, tmp_path):
    class Failing(Chaser):
        def move(self, state, view):
            assert not (view.round == 1 and view.rng.replicas == 3 and (tmp_path / "released").exists())
            if not (tmp_path / "released").exists():
                time.sleep(0.01)
                assert not list(tmp_path.glob("run/blocks/*.checkpoint")), "fetched"
            return super().move(state, view)

    monkeypatch.setattr("arena.running.checkpoints.SECONDS", 0.1)
    scenario = arena.Scenario(masters="fpl", adversaries=Failing(), rounds=2000, replicas=3)
    with pytest.raises(AssertionError, match="fetched"):
        arena.run(scenario, cluster=cluster, out="run")
    (tmp_path / "released").touch()
    digest = arena.resume("run", scenario=scenario, cluster=cluster).digest
    assert digest == arena.run(scenario, adversaries="chaser").digest


@pytest.mark.slow
def test_a_block_whose_dask_worker_dies_goes_on_from_its_checkpoint(cluster, monkeypatch, tmp_path):
    class Mortal(Chaser):
        def move(self, state, view):
            if view.round == 1 and view.rng.replicas == 3:
                (tmp_path / f"started-{os.getpid()}").touch()
            if not (tmp_path / "died").exists():
                time.sleep(0.01)
                if list(tmp_path.glob("run/blocks/*.checkpoint")):
                    (tmp_path / "died").touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().move(state, view)

    monkeypatch.setattr("arena.running.checkpoints.SECONDS", 0.1)
    scenario = arena.Scenario(masters="fpl", adversaries=Mortal(), rounds=2000, replicas=3)
    digest = arena.run(scenario, cluster=cluster, out="run").digest
    assert ((tmp_path / "died").exists(), len(list(tmp_path.glob("started-*")))) == (True, 1)
    assert (digest, bool(arena.load("run"))) == (arena.run(scenario, adversaries="chaser").digest, True)


@pytest.mark.parametrize(
    ("crash", "workers", "named"),
    [
        ("ctypes.string_at(0)", 1, "Segmentation fault"),
        ("os.abort()", 1, "Aborted"),
        ("ctypes.string_at(0)", 2, "the signal SIGSEGV (Segmentation fault)"),
        ("os._exit(7)", 2, "the status 7"),
    ],
)
@pytest.mark.slow
def test_a_plugin_that_crashes_the_interpreter_is_told_the_signal(crash, workers, named):
    source = "import ctypes, os, arena\nclass A(arena.Adversary):\n    def move(self, state, view):\n        "
    Path("crash.py").write_text(source + crash)
    flags = f"run --master ftl --adversary crash.py:A --rounds 3 --replicas 17000 --workers {workers}"
    done = subprocess.run([sys.executable, "-m", "arena", *flags.split()], capture_output=True, text=True)
    assert (named in done.stderr.splitlines()[0], "memory" in done.stderr.splitlines()[0]) == (True, False)
    if workers == 1:
        assert 'crash.py", line 4 in move' in done.stderr
    else:
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)


SLOW = """
import os, pathlib, time, arena
class Slow(arena.Adversary):
    def move(self, state, view):
        if view.round == 2:
            pathlib.Path(FOLDER, f"playing-{os.getpid()}").touch()
            while not pathlib.Path(FOLDER, "released").exists():
                time.sleep(0.05)
        return [0, 1]
"""


@pytest.mark.parametrize("executor", ["workers", "cluster"])
@pytest.mark.slow
def test_ctrl_c_stops_a_run_whose_blocks_never_end(executor, request, tmp_path):
    Path("slow.py").write_text(SLOW.replace("FOLDER", repr(str(tmp_path))))
    means = "--workers 2" if executor == "workers" else f"--cluster {request.getfixturevalue('cluster')}"
    flags = f"run --master ftl --adversary slow.py:Slow --rounds 3 --replicas 40000 --out run {means}"
    program = "import polars, sys; from arena.cli.main import main; sys.exit(main())"
    with subprocess.Popen([sys.executable, "-c", program, *flags.split()], stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(list(Path().glob("playing-*"))) == 2)
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            wait_until(lambda: all(map(is_gone, children)))
        finally:
            Path("released").touch()
        assert b"arena resume run" in process.stderr.read()


@pytest.mark.slow
def test_a_cluster_keeps_logged_replies_when_a_resume_fails(cluster, tmp_path):
    program = tmp_path / "expert.sh"
    program.write_text((Path(__file__).parents[2] / "examples/repeat_last.sh").read_text())
    program.chmod(0o755)
    game = {"masters": "fpl", "adversaries": "markov-source", "rounds": 9, "replicas": 1}
    digest = arena.run(experts=f"outside:command={program}", out="run", **game).digest
    log = next(Path("run/logs").iterdir())
    log.write_bytes(kept := b"".join(log.read_bytes().splitlines(True)[:5]))
    program.chmod(0o644)
    with pytest.raises(arena.InputError, match="Cannot start"):
        arena.resume("run", trust=True, cluster=cluster)
    assert log.read_bytes() == kept
    program.chmod(0o755)
    assert arena.resume("run", trust=True, cluster=cluster).digest == digest


@pytest.mark.slow
def test_a_full_disk_keeps_the_finished_blocks(cli, digest, monkeypatch):
    def write(file, content, real=StoredFile.write):
        if "block-000002" in file.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file.path))
        real(file, content)

    with monkeypatch.context() as patch:
        patch.setattr(StoredFile, "write", write)
        done = cli("run --master fpl --adversary chaser --experts 10 --rounds 40 --replicas 50000 --seed 3 --out run")
    assert (done.status, "No space left" in done.err, "arena resume run" in done.err) == (2, True, True)
    assert len(list(Path("run/blocks").iterdir())) == 2
    assert arena.resume("run").digest == digest


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--experts 1000001", "from 1 to 1,000,000"),
        ("--rounds 1e9 --experts 1e5", "GB of disk"),
        ("--replicas 1e8 --trace all", "GB of disk"),
        ("--experts 1e6 --rounds 1e5 --delay 1e5 --trace 0 --replicas 1", "GB of memory"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_before_it_starts(cli, flags, complaint):
    done = cli("run --master fpl --adversary chaser --out run", flags)
    assert (done.status, complaint in done.err, Path("run").exists()) == (2, True, False)


def test_a_hundred_thousand_experts():
    result = arena.run(masters=["fpl", "hedge"], adversaries="chaser", experts=100_000, rounds=3, replicas=2)
    assert set(result.verdicts["verdict"]) == {"holds"}
