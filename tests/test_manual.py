"""The manual's examples and the scenario scripts run."""

import io
import re
import sys
from pathlib import Path

import manual
import pytest

from arena.plugins.sources import load_file

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search("```(sh|python|text)\n", page.read_text())
]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_print_what_it_shows(page):
    manual.check(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_with_examples_shows_some_output(page):
    assert manual.shown_on(page)


def test_a_wrong_digit_on_a_page_is_noticed():
    assert manual.not_printed(["fpl  1.5", "hedge 2.25"], "fpl 1.5\nhedge 2.251\n") == ["hedge 2.25"]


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
