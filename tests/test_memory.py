import gzip
import io
import os
import resource
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from panels import read_forecasts

import arena
from arena import memory
from arena.scenario.limits import free_memory, require_memory
from arena.tables import grid, sources
from arena.winnow import model
from arena.winnow.reading import corpus, stop_words

MB = 10**6
GAME = "run --master fpl --adversary chaser --rounds 5"
VERSIONS = {
    1: ("4:memory:/job/step\n1:cpu:/\n0::/\n", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    2: ("0::/job/step\n", "", "memory.max", "memory.current", ""),
}


@pytest.fixture
def container(monkeypatch, tmp_path):
    """Mock the files of a control group that has used 100 MB, of which 30 are cached files."""

    def limit_to(limit, version=2, group="job"):
        own, controller, limit_file, usage_file, prefix = VERSIONS[version]
        folder = Path("cgroups", controller, group)
        folder.mkdir(parents=True, exist_ok=True)
        Path("own").write_text(own)
        (folder / limit_file).write_text(f"{limit}\n")
        (folder / usage_file).write_text(f"{100 * MB}\n")
        (folder / "memory.stat").write_text(f"anon 5\n{prefix}inactive_file {30 * MB}\n")
        monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
        monkeypatch.setattr(memory, "CGROUPS", tmp_path / "cgroups")

    return limit_to


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("group", ["job/step", "job", ""])
def test_the_tightest_limit_of_a_container_counts(container, version, group):
    container("max" if version == 2 else 2**63 - 4096, version, "job/step")
    assert free_memory() > 130 * MB
    container(200 * MB, version, group)
    assert free_memory() == 130 * MB
    require_memory(130 * MB, "")
    with pytest.raises(arena.InputError, match=r"about 131 MB of memory and 130 MB is free\. Use less\."):
        require_memory(131 * MB, "Use less.")


def test_work_that_does_not_fit_in_the_container_is_refused(cli, container):
    Path("t.csv").write_text("y,a\n" + "1,2\n" * 100_000)
    Path("t.svm").write_text("a 1:1\nb 2:1\n" * 100_000)
    Path("wide.svm").write_text("".join(f"c{number} {number}:1\n" for number in range(2000)))
    container(90 * MB)
    for command in (
        f"{GAME} --replicas 1e6",
        "combine t.csv --outcome y",
        "winnow train t.svm",
        "winnow train wide.svm",
    ):
        done = cli(command)
        assert (done.status, "20 MB is free" in done.err) == (2, True), command


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "limit", "flags", "status", "said"),
    [
        (resource.RLIMIT_AS, 400, "", 2, "Arena cannot start"),
        (resource.RLIMIT_AS, 1300, "--replicas 2e7", 2, "Use fewer replicas"),
        (resource.RLIMIT_DATA, 1300, "--replicas 2e7", 2, "Use fewer replicas"),
        (resource.RLIMIT_AS, 1300, "", 0, ""),
    ],
)
def test_under_a_process_limit(kind, limit, flags, status, said):
    start = (
        f"import resource; resource.setrlimit({kind}, [{limit * MB}] * 2); import arena.cli.main as m; exit(m.main())"
    )
    done = subprocess.run([sys.executable, "-c", start, *f"{GAME} {flags}".split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), said in done.stderr) == (status, bool(said), True)


def test_a_memory_error_gets_one_message(cli):
    Path("big.py").write_text("import numpy\nnumpy.ones(2**58)")
    done = cli("run big.py")
    assert (done.status, done.err.count("\n"), "Memory ran out" in done.err, "big.py" in done.err) == (2, 1, True, True)


READERS = [
    "combine endless.csv --outcome y",
    "combine endless.xlsx --outcome y",
    "combine endless.parquet --outcome y",
    "run --master ftl --adversary table:path=endless.csv",
    "run --master ftl --adversary dataset:path=endless.svm --expert winnow",
    "winnow train endless.svm",
    "winnow train absent.txt --stoplist-file endless.txt",
    "winnow classify endless.json absent.svm",
]


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("source", ["pipe", "device"])
def test_readers_stop_on_an_endless_input(cli, monkeypatch, command, source):
    limits = [(sources, "MAX_BYTES"), (model, "LARGEST_FILE")]
    for module, name in [*limits, (corpus, "LARGEST_CORPUS"), (stop_words, "LONGEST_STOP_LIST")]:
        monkeypatch.setattr(module, name, 3 * MB)
    path = Path(command[command.index("endless") :].split()[0]).resolve()

    def write_for_ever():
        with suppress(BrokenPipeError), path.open("wb") as pipe:
            while True:
                pipe.write(b"1 1:1\n" * 1000)

    if source == "pipe":
        os.mkfifo(path)
        threading.Thread(target=write_for_ever, daemon=True).start()
    else:
        path.symlink_to("/dev/zero")
    done = cli(command)
    assert (done.status, done.err.count("\n"), path.name in done.err) == (2, 1, True)
    assert "The limit is 3,000,000" in done.err or (source == "device" and "at least" not in done.err)


def test_a_pipe_among_texts_is_not_opened(cli):
    Path("texts/a").mkdir(parents=True)
    os.mkfifo("texts/a/pipe")
    assert "pipe is not a regular file" in cli("winnow train texts").err


def test_the_person_at_the_terminal_cannot_type_for_ever(cli, monkeypatch):
    game = "run --master ftl --adversary person --expert markov --rounds 3 --replicas 1"
    for path, said in (("/dev/zero", "no bit in 100 lines"), ("/dev/urandom", "not text")):
        with Path(path).open(encoding="utf-8") as typed:
            monkeypatch.setattr(sys, "stdin", typed)
            assert said in cli(game).err
    monkeypatch.setattr(sys, "stdin", io.StringIO("01" * MB))
    assert cli(game).status == 0
    assert sys.stdin.tell() < MB


def test_a_sheet_is_measured_whatever_size_it_declares():
    with xlsxwriter.Workbook("honest.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile("honest.xlsx") as honest, zipfile.ZipFile("bomb.xlsx", "w") as bomb:
        for name in honest.namelist():
            bomb.writestr(name, honest.read(name).replace(b'ref="A1:XFD1048576"', b'ref="A1:B2"'))
    with pytest.raises(arena.InputError, match="1,048,576 rows and 16,384 columns"):
        arena.read_numbers("bomb.xlsx")


def test_a_shared_text_counts_for_each_use(monkeypatch):
    monkeypatch.setattr(grid, "MAX_BYTES", MB)
    with xlsxwriter.Workbook("bomb.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 50)
    with pytest.raises(arena.InputError, match=r"bomb\.xlsx, unpacked, holds at least 1,5"):
        arena.read_numbers("bomb.xlsx")


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["x" * 2 * MB]),
        pl.Series(["x" * 30_000] * 50),
        pl.Series(["x" * 30_000] * 50, dtype=pl.Categorical),
        pl.Series([[{"note": "x" * 30_000}] * 50]),
        pl.Series([np.zeros(MB, dtype=np.int8)]),
    ],
    ids=["one text", "a repeated text", "a category", "nested texts", "a long list"],
)
def test_a_small_parquet_file_that_unpacks_past_the_limit(monkeypatch, column):
    monkeypatch.setattr(grid, "MAX_BYTES", MB)
    pl.DataFrame({"a": column}).write_parquet("bomb.parquet", statistics=False)
    assert Path("bomb.parquet").stat().st_size < 10_000
    with pytest.raises(arena.InputError, match=r"bomb\.parquet, unpacked, holds"):
        arena.read_numbers("bomb.parquet")


@pytest.mark.parametrize("cell", [["x" * 30_000] * 50, {"a": 1}], ids=["list", "struct"])
def test_nested_columns_of_a_parquet_file_are_left_packed(cell):
    pl.DataFrame({"y": [1], "a": [2], "nested": pl.Series([cell])}).write_parquet("bomb.parquet")
    table = read_forecasts("bomb.parquet", "y")
    assert (table.experts, table.notes) == (("a",), ("Column 'nested' is nested, and was not read.",))


def test_a_small_gzip_file_that_unpacks_past_the_limit(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", MB)
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"0,1\n" * MB))
    with pytest.raises(arena.InputError, match=r"bomb\.csv\.gz, unpacked, holds at least 1,0"):
        arena.read_numbers("bomb.csv.gz")


@pytest.mark.slow
def test_a_far_tail_keeps_no_block_once_it_is_weighed():
    def peak(replicas):
        scenario = arena.Scenario(masters="hedge", adversaries=np.eye(500)[:3], replicas=replicas)
        tracemalloc.start()
        try:
            arena.estimate_tail(scenario, -1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    # Now and then Python rebuilds its table of interned strings, which takes megabytes. A leak shows both times.
    one_block, many_blocks = (min(peak(replicas), peak(replicas)) for replicas in (1000, 20_000))
    assert many_blocks < 1.2 * one_block
