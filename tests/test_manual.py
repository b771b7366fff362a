"""The manual's examples and the scenario scripts run."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arena.plugins.sources import load_file

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search("```(sh|python)\n", page.read_text())
]
EXPECTED = {
    "README.md": ["4 held", "my claim: REFUTED in round 35, the earliest", "= 6.29975286e-06"],
    "plugins.md": ["Hits the expert chosen last round", "No check refuted it"],
}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path):
    for folder in ("examples", "scenarios"):
        shutil.copytree(ROOT / folder, folder)
    site = str(tmp_path / "site")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": site,
    }
    environment |= {"PIP_TARGET": site, "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    steps = []
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# file: (\S+)", code):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(code)
        elif language == "python" and steps and steps[-1][0] == "python":
            steps[-1][1] += code
        elif language in ("python", "sh"):
            steps.append([language, code])
    printed = ""
    for language, code in steps:
        Path("example").write_text(code)
        command = [sys.executable] if language == "python" else ["bash", "-e", "-o", "pipefail"]
        done = subprocess.run([*command, "example"], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stdout + done.stderr
        printed += done.stdout
    assert all(text in printed for text in EXPECTED.get(page.name, ()))


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("scenarios/*.py")), ids=lambda script: script.name)
def test_a_scenario_runs_at_reduced_size(script, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("011" * 10))
    scenario = load_file(script).scenario
    size = "--sweep rounds=10,20" if "rounds" in scenario.sweep else "--rounds 12"
    done = cli("run", script, size, f"--replicas {min(scenario.replicas, 8)} --out run --json")
    assert done.status == 0, done.err
    assert done.json["question"].endswith("?")
    assert ("explanation" in done.json) == hasattr(load_file(script), "explain")


def test_the_catalogue_is_current():
    generated = "\n".join(load_file(ROOT / "docs/catalogue.py").page()) + "\n"
    assert (ROOT / "docs/catalogue.md").read_text() == generated, "run: python docs/catalogue.py > docs/catalogue.md"


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            assert not anchor or re.search(f"^#+ {anchor.replace('-', '.')}$", linked.read_text(), re.I | re.M), (
                page,
                anchor,
            )
