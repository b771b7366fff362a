"""Answers in a notebook, and runs of learners that were defined in its cells."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow
TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.ipynb"
LEARNER = """
import numpy as np
import arena

SCALE, CAP = 2.0, np.inf

def rate(round):
    return min(CAP, SCALE / np.sqrt(round))
"""
CLASS = """
class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-rate(turn.round) * totals)
"""


def outputs_of(notebook):
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "."}}).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def of_cells(*cells):
    return outputs_of(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))))


def count(outputs, kind):
    return sum(kind in output.get("data", ()) for output in outputs)


def test_the_tutorial_stores_no_outputs_and_runs_without_a_warning():
    notebook = nbformat.read(TUTORIAL, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    outputs = [output for cell in outputs_of(notebook) for output in cell]
    assert [output.text for output in outputs if output.get("name") == "stderr" and "Warning" in output.text] == []
    assert count(outputs, "image/png") >= 3


def test_each_answer_shows_its_report_and_each_figure_shows_once():
    game = "masters='fpl', adversaries='alternating', rounds=20, replicas=500"
    answers = [f"arena.run({game})", f"arena.estimate_tail(arena.Scenario({game}), 5)"]
    answers += ["arena.worst_case('ftl', 2, 3)", "arena.solve('fpl', 2, 5)"]
    cells = [cell for answer in answers for cell in (f"(found := {answer})", "found.plot()")]
    _, *outputs, curves = of_cells("import arena", *cells, f"{answers[0]}.plot_curves()")
    for shown, plotted in zip(outputs[::2], outputs[1::2], strict=True):
        assert "&lt;svg" in shown[-1].data["text/html"]
        assert count(plotted, "image/png") == 1
    assert count(curves, "image/png") == 1
    assert "ipywidgets" not in str(outputs)


def test_someone_else_can_replay_a_learner_of_a_cell_if_they_trust_it():
    of_cells(LEARNER, CLASS, "arena.run(masters=Mine(), adversaries='chaser', rounds=20, replicas=5, out='run');")
    replay = [sys.executable, "-m", "arena", "replay", "run"]
    refused = subprocess.run(replay, capture_output=True, text=True)
    assert refused.returncode == 2 and "--trust" in refused.stderr
    assert subprocess.run([*replay, "--trust"], capture_output=True).returncode == 0


def test_a_class_that_its_cells_no_longer_give_is_not_stored_and_its_author_is_told():
    stale = {
        "OnOldBase": ["class OnOldBase(Mine):\n    def bounds(self, game):\n        return []", CLASS],
        "Patched": [CLASS.replace("Mine", "Patched") + "    c = 1", "Patched.c = 2"],
        "OldDefault": [CLASS.replace("Mine", "OldDefault").replace("turn)", "turn, c=SCALE)"), "SCALE = 3.0"],
    }
    run = "arena.run(masters={0}(), adversaries='chaser', rounds=3, replicas=2, out='{0}');"
    outputs = of_cells(LEARNER, CLASS, *(cell for name in stale for cell in (*stale[name], run.format(name))))
    for name in stale:
        assert f"Others cannot replay a run of {name}, since it is no longer" in str(outputs)
        assert not list(Path(name).glob("sources/**/*.py"))
