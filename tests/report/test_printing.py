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
    assert [Path(path).name for path in written] == ["table-mean-regret-over.tex", "table-verdicts.tex"]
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
    result = arena.run(masters=[arena.master("fpl", label=AWKWARD), "hedge"], metrics="swap", **GAME)
    tables = "".join(path.read_text() for path in result.export("tex"))
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]
