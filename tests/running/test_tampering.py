"""Every file and field of a run of every kind is edited, and then the run is used in every way, without trust.

A field that several kinds share is edited in the first of them. TAMPERING_SEED chooses other edits.
"""

import itertools
import json
import os
import random
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.store.files import StoredFile
from arena.store.folder import write_sealed
from arena.store.record import Record

ROOT, RUN, OUTSIDE = Path(__file__).parents[2], Path("run"), Path("outside")
SEED = int(os.environ.get("TAMPERING_SEED", 0))
CODE = "import arena\nexplain = repr\nclass X(type(arena.master('ftl'))): ...\n"
SCRIPT = CODE + "scenario = arena.Scenario(masters=X(), adversaries='markov-source', experts=[lambda history: 0])\n"
SMALL = "--rounds 2 --replicas 2"
KINDS = {
    "table": f"run --master fpl --master ftl --adversary table:path=outside/table.csv --delta 0.1 {SMALL}",
    "sweep": f"run --master hedge --adversary turned --sweep adversary.master=ftl,hedge --metric swap {SMALL}",
    "dataset": f"run --master ftl --adversary dataset:path=outside/rows.svm --expert winnow {SMALL}",
    "outside": "run --master ftl --adversary recorded:outcomes=01 --expert outside:command=outside/expert --replicas 1",
    "script": f"run outside/x.py {SMALL}",
    "combination": "combine outside/table.csv --outcome a",
    "format 1": None,
}
SHAPES = [None, True, -1, 0, 3, 2**63, 0.5, 1e308, "", "text", [], [[]], [None], {}, {"float": "nan"}, {"code": "f"}]
STARTING = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork")
watchers = []
sys.addaudithook(lambda event, arguments: [watcher(event, arguments) for watcher in watchers])


@contextmanager
def watching():
    """Collects each start of a program, each run of code in this folder, and each visit to a file beside the run."""
    here, run, offences = Path.cwd().resolve(), RUN.resolve(), []

    def watch(event, arguments):
        if event in ("open", "os.scandir", "os.listdir", "os.remove") and isinstance(arguments[0], str | Path):
            path = Path(arguments[0]).resolve()
            if path.is_relative_to(here) and not path.is_relative_to(run):
                offences.append(f"{event} {path}")
        elif event in STARTING or (event == "exec" and arguments[0].co_filename.startswith(str(here))):
            offences.append(f"{event} {arguments}")

    watchers.append(watch)
    try:
        yield offences
    finally:
        watchers.clear()


def outside_files():
    return {path: path.read_bytes() for path in OUTSIDE.rglob("*") if path.is_file()}


def use_in_every_way(cli, figures=False):
    before, done = outside_files(), []
    with watching() as offences:
        with suppress(arena.InputError):
            result = arena.load(RUN)
            for name in (
                "replicas",
                "matches",
                "verdicts",
                "quantiles",
                "curves",
                "rankings",
                "growth",
                "figures",
                "violated",
                "forecasts",
            ):
                with suppress(arena.InputError):
                    getattr(result, name, None)
            with suppress(arena.InputError):
                _ = repr(result), result.to_json(), getattr(result, "combiner", arena.Combiner()).weights
        done.append(cli("report run --export", "svg --figure match-0-regret" if figures else "none"))
        done += [cli("replay run"), cli("resume run --workers 1")]
    offences += [each.err for each in done if "Traceback" in each.err or each.status not in (0, 1, 2)]
    return offences + ["a file outside changed"] * (outside_files() != before)


def fields(content, place=()):
    """The place of every value. Of a list, the first item stands for all."""
    keys = content if isinstance(content, dict) else range(len(content))[:1] if isinstance(content, list) else ()
    for key in keys:
        yield (*place, key)
        yield from fields(content[key], (*place, key))


def changed(content, place, value):
    if not place:
        return value
    copy = content.copy()
    copy[place[0]] = changed(content[place[0]], place[1:], value)
    return copy


def baits():
    table, code = OUTSIDE.resolve() / "table.csv", OUTSIDE.resolve() / "x.py"
    names = [str(table), "../outside/table.csv", f"{code}:X", f"table:path={table}", {"array": "../../outside/array"}]
    made = {"kind": "adversary", "name": "table", "label": None, "parameters": {"path": str(table)}}
    return [*names, made, {"source": "../../outside", "class": "X", "label": None, "parameters": {}}]


def contents(name):
    """A file's values, and the way to write others so that every checksum agrees."""
    file = StoredFile(RUN, name)
    if name.endswith(".npz"):
        facts, arrays = Record.from_bytes(file.read())

        def write_record(new):
            with suppress(ValueError, AttributeError):
                file.write(Record(new["facts"], {k: np.asarray(v) for k, v in new["arrays"].items()}).to_bytes())

        return {"facts": facts, "arrays": arrays}, write_record
    if name.endswith(".jsonl"):
        first, *rest = file.read().splitlines(True)
        return json.loads(first), lambda new: store(name, json.dumps(new).encode() + b"\n" + b"".join(rest))
    content = json.loads(file.read())
    if content.pop("seal", None):
        return content, lambda new: write_sealed(file, new)
    return content, lambda new: store(name, json.dumps(new).encode())


def store(name, content):
    """Write a file, and its checksum wherever the run keeps one."""
    (file := StoredFile(RUN, name)).write(content)
    keepers = {"results.parquet": ("summary.json", "results"), "forecasts.csv": ("combination.json", "table")}
    if name.startswith("logs/"):
        keepers[name] = (f"blocks/{Path(name).stem}.npz", "facts", "log")
    elif name.startswith(("inputs/", "sources/")):
        keepers[name] = ("manifest.json", "files", name)
    if name in keepers:
        keeper, *place = keepers[name]
        kept, write = contents(keeper)
        write(changed(kept, place, file.checksum()))


def edits_of_fields(name, seen, rng):
    content, write = contents(name)
    for place in list(fields(content)):
        kind = (name.split("/")[0], *(key for key in place if isinstance(key, str)), isinstance(place[-1], int))
        if kind not in seen:
            seen.add(kind)
            names_things = name in ("manifest.json", "combiner.json")
            for value in [rng.choice(baits()), rng.choice(SHAPES)] if names_things else [rng.choice(SHAPES + baits())]:
                yield f"{place} = {value}", lambda place=place, value=value: write(changed(content, place, value))


def edits_of_files(name, rng):
    path, target = RUN / name, OUTSIDE / "planted"

    def plant(make):
        path.rename(target) if path.exists() else target.write_text("private")
        make()

    yield "a link", lambda: plant(lambda: path.symlink_to(target.resolve()))
    yield "a pipe", lambda: plant(lambda: os.mkfifo(path))
    if path.is_file():
        damaged = bytearray(path.read_bytes() or b" ")
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        yield "a hard link", lambda: plant(lambda: os.link(target, path))
        yield "other bytes", lambda: store(name, rng.choice([bytes(damaged), bytes(damaged[:-9]), b"[]", b""]))


def make(kind, cli):
    OUTSIDE.mkdir(exist_ok=True)
    for name, text in {"table.csv": "a,b,c\n0,1,1\n1,0,1\n", "rows.svm": "0 1:1\n1 2:1\n", "x.py": SCRIPT}.items():
        (OUTSIDE / name).write_text(text)
    np.save(OUTSIDE / "array.npy", np.eye(2))
    Path(shutil.copy(ROOT / "examples/repeat_last.sh", OUTSIDE / "expert")).chmod(0o755)
    if KINDS[kind] is None:
        shutil.copytree(ROOT / "tests/fixtures/run-v1", RUN)
    else:
        assert cli(KINDS[kind], "--out run").status == 0


@pytest.mark.parametrize("one_in", [10, pytest.param(1, marks=pytest.mark.slow)])
def test_no_edit_runs_code_reaches_outside_or_ends_in_a_traceback(cli, one_in):
    rng, seen, failures, trials = random.Random(SEED), set(), [], 0
    numbers = itertools.count()
    for kind in KINDS:
        make(kind, cli)
        cli("report run --export svg --figure match-0-regret")  # Whatever is loaded on first use is loaded now.
        honest = shutil.copytree(RUN, f"honest {kind}")
        names = {path.relative_to(RUN).as_posix() for path in RUN.rglob("*")} | {".lock"}
        for name in sorted(name for name in names if "match-001" not in name):
            shape = name.split("/")[0], Path(name).suffix, KINDS[kind] is None
            edits = [] if shape in seen else list(edits_of_files(name, rng))
            seen.add(shape)
            if name.endswith((".json", ".jsonl", ".npz")):
                edits += edits_of_fields(name, seen, rng)
            for what, edit in edits:
                if next(numbers) % one_in:
                    continue
                edit()
                failures += [(kind, name, what, each) for each in use_in_every_way(cli, name.startswith("figures"))]
                trials += 1
                planted = OUTSIDE / "planted"
                shutil.rmtree(planted) if planted.is_dir() else planted.unlink(missing_ok=True)
                shutil.rmtree(RUN)
                shutil.copytree(honest, RUN)
        shutil.rmtree(RUN)
    assert not failures, "\n".join(map(str, failures))
    assert trials > 500 / one_in


@pytest.mark.parametrize(
    ("kind", "fault", "offence"),
    [
        ("script", ("arena.api.Restorer.trust", property(lambda _: True, lambda *_: None)), "exec"),
        ("table", ("arena.store.files.StoredFile.read", lambda _: (OUTSIDE / "table.csv").read_bytes()), "open"),
        ("table", ("arena.cli.replay.execute", lambda _: 1 / 0), "Traceback"),
    ],
)
def test_a_planted_fault_is_seen(cli, monkeypatch, kind, fault, offence):
    make(kind, cli)
    assert use_in_every_way(cli) == []
    monkeypatch.setattr(*fault, raising=False)
    assert any(each.startswith(offence) for each in use_in_every_way(cli))
