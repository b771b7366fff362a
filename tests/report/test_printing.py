"""Answers as text and as LaTeX."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import arena
from arena.report.tex import as_tex
from arena.report.wording import Table

AWKWARD = r"a_b & 5% #1 $x {y} ~ ^ \input{z} <|> [w] -- " + '"q"'
GAME = {"adversaries": "alternating", "rounds": 20, "replicas": 200}
LONG = {"adversaries": ["chaser", "drift"], "sweep": {"rounds": [5, 10, 15, 20]}, "replicas": 5, "deltas": 0.1}
FLAGS = "--master fpl --adversary alternating --rounds 20 --replicas 200"


def test_a_run_prints_as_its_command_does(cli):
    printed = cli("run", FLAGS, "--out run").out
    assert str(arena.load("run")) + "\n" == printed
    assert re.search(r"fpl +alternating +2 +20 +\d", printed)


def test_a_far_tail_prints_as_its_command_does(cli):
    found = arena.estimate_tail(arena.Scenario(masters="fpl", **GAME), 5)
    assert repr(found).rstrip() == cli("tail", FLAGS, "--exceed 5").out.rstrip()
    assert "Azuma" in str(found)


def test_a_bracket_prints_both_ends():
    found = arena.solve("fpl", 2, 10)
    lower, upper = map(float, re.search(r"between (\S+) and (\S+),", str(found)).groups())
    assert found.lower - 1e-4 < lower <= found.lower < found.upper <= upper < found.upper + 1e-4


def test_a_table_is_in_the_style_of_booktabs():
    text = as_tex(Table("Means", ["name", "mean"], [["a_b", "-1.5 ± 0.2"]], [1]))
    assert re.findall(r"\\(\w+rule)", text) == ["toprule", "midrule", "bottomrule"]
    assert r"\begin{tabular}{lr}" in text and r"a\_b & $-$1.5 $\pm$ 0.2 \\" in text


def test_users_text_cannot_become_a_command(cli):
    arena.run(masters=arena.master("fpl", label=AWKWARD), out="run", **GAME)
    written = cli("report run --export tex --json").json["figures"]
    assert [Path(path).name for path in written] == ["table-regret.tex", "table-verdicts.tex"]
    for path in written:
        row = next(line for line in Path(path).read_text().splitlines() if "input" in line)
        assert r"a\_b \& 5\% \#1 \$x \{y\}" in row and r"\input" not in row


def test_a_worst_case_exports_its_bracket_and_its_claims(cli):
    found = arena.worst_case("ftl", 2, 4, levels=1, out="worst")
    bracket, claims = (path.read_text() for path in found.export("tex"))
    assert f"fixed sequence & {found.regret:g} & {found.regret:g}" in bracket
    assert "Leader changes & verified" in claims
    assert cli("report worst --export tex --out again").status == 0
    assert Path("again/table-worst-case.tex").read_text() == bracket


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_accepts_the_tables():
    result = arena.run(masters=[arena.master("fpl", label="η=1 a_b"), "hedge"], metrics="swap", **GAME | LONG)
    tables = "".join(path.read_text() for path in result.export("tex")) + as_tex(Table(AWKWARD, ["a"], [[AWKWARD]]))
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"too large" not in done.stdout and b"Overfull" not in done.stdout


def test_a_bracket_says_what_it_is_of_in_its_table_too():
    found = arena.solve("fpl", 2, 10, exceed=4, levels=1)
    with pytest.raises(arena.InputError, match="no folder of its own"):
        found.export("tex")
    (path,) = found.export("tex", to="paper", only="table-worst-case")
    assert "over all 0/1 losses" in path.read_text() and "P[regret >= 4]" in re.sub("[{}$]", "", path.read_text())


def test_a_replay_and_a_loaded_worst_case_print_as_their_commands_do(cli):
    printed = cli("worst-case --master ftl --rounds 3 --levels 1 --out worst").out
    assert str(arena.load("worst")).splitlines()[:-1] == printed.splitlines()[:-1]
    assert f"{arena.replay('worst')}\n" == cli("replay worst").out
