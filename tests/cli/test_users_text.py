"""Users' text stays text in the terminal and in figures, in any encoding."""

import io
import json
import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import arena
from arena.cli.main import main

NASTY = "a\x1b[2J\x9b\u202e\uffffb"
SHOWN = r"a\x1b[2J\x9b\u202e\uffffb"


def is_plain(text):
    return not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\uffff\ud800-\udfff]", text)


def table(name, column):
    Path(name).write_text(f'y,"{column}",b\n' + "".join(f"{n % 3},{n % 2},{n % 5}\n" for n in range(12)), "utf-8")
    return Path(name)


def texts(*labels):
    for label in labels:
        Path("texts", label).mkdir(parents=True)
        Path("texts", label, label).write_text("some words")
    return Path("texts")


def assert_figures_show(run, text):
    files = [path.read_text("utf-8") for path in arena.load(run).export("svg")]
    assert all(ElementTree.fromstring(content).tag.endswith("svg") and is_plain(content) for content in files)
    assert any(text in content for content in files)


def test_a_label_and_a_parameter_in_a_run(cli):
    Path("study.py").write_text(
        f"import arena, attrs\nlabel = {NASTY + chr(10)!r}\n"
        "scenario = arena.Scenario(masters=[attrs.evolve(arena.master('ftl'), label=label), 'hedge'], "
        "adversaries='chaser', rounds=5, replicas=2, question=label)"
    )
    done = cli("run study.py --out run")
    assert is_plain(done.out)
    assert SHOWN + r"\n" in done.out
    assert_figures_show("run", SHOWN)
    assert SHOWN.replace("[", "") in cli("run --adversary chaser --master", Path(f"fpl:{NASTY}=1".replace("[", ""))).err


@pytest.mark.slow
def test_a_column_and_a_file_name(cli):
    done = cli("combine --outcome y --out run", table(os.fsdecode(b"caf\xe9\x1b.csv"), NASTY))
    assert (done.status, is_plain(done.out)) == (0, True)
    assert f"Experts: {SHOWN}, b\n" in done.out
    assert_figures_show("run", SHOWN)


def test_winnows_classes_names_and_warnings(cli):
    done = cli("winnow train --model m.json", texts(f"{NASTY}\n\t", "plain"))
    assert is_plain(done.out + done.err)
    assert SHOWN in done.out
    assert SHOWN in done.err
    for layout, fields in (("best", 3), ("mallet", 5)):
        lines = cli("winnow classify m.json texts --layout", layout).out.splitlines()
        assert [len(line.split("\t")) for line in lines if is_plain(line)] == [fields, fields]


def test_errors_and_tracebacks(cli):
    done = cli("winnow train --json", Path(os.fsdecode(b"no\xff\nfile")))
    assert done.err == "arena: no\\udcff\\nfile: No such file or directory.\n"
    assert done.json["error"].startswith("no\\udcff\nfile")
    Path("study.py").write_text(f"raise KeyError from ValueError({NASTY!r})")
    assert f"ValueError: {SHOWN}\n" in cli("run study.py").err


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_in_a_narrow_encoding(monkeypatch, encoding):
    def output(command):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        assert main(command.split()) == 0
        return sys.stdout.buffer.getvalue()

    combine = f"combine {table('t.csv', 'Δé')} --outcome y"
    assert b"Experts: \\u0394" in output(combine)
    assert "Δé" in str(json.loads(output(f"{combine} --json").decode("utf-8")))
    sign = b"+/-" if encoding == "ascii" else "±".encode(encoding)
    assert sign in output("run --master fpl --adversary chaser --rounds 9")


def test_a_players_file_whose_name_cannot_be_recorded(cli):
    Path(name := os.fsdecode(b"caf\xe9.csv")).write_text("a,b\n0,1\n")
    done = cli(f"run --master ftl --adversary table:path={name}")
    assert (done.status, done.err.count("\n"), "caf\\udce9.csv' is not UTF-8" in done.err) == (2, 1, True)


def test_a_run_in_a_folder_whose_name_is_not_utf8(cli):
    done = cli("run --master ftl --adversary chaser --rounds 3 --json --out", os.fsdecode(b"caf\xe9"))
    assert done.json["run"] == "caf\\udce9"
