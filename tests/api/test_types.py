"""What a type checker makes of users' programs, and what is exported."""

import copy
import json
import pickle
import re
import subprocess
import sys
import typing
from pathlib import Path

import attrs
import pytest

import adversaries
import arena
from arena.plugins import registry
from arena.report.answers import WorstCaseKey
from arena.report.far_tail import FarTailKey
from arena.results import types
from arena.scenario.fields import ScenarioFields

ROOT = Path(__file__).parents[2]
START = "import arena\nresult = arena.run(masters='fpl', adversaries='chaser')\nfound = arena.worst_case('fpl')\n"
MISTAKES = [
    "arena.runn()",
    "arena.run(master='fpl')",
    "arena.run(rounds='many')",
    "arena.run(workers='2')",
    "arena.run(masters=3)",
    "arena.run(observers=['print'])",
    "arena.Scenario(replica=5)",
    "arena.Scenario(rounds='many')",
    "arena.Scenario(bounds=[lambda s: 1])",
    "arena.Bound('b', lambda s: s.rounds)",
    "arena.Bound('b', lambda s: 1, kind='average')",
    "arena.masters.Hedg",
    "arena.masters.Hedge(rate='fast')",
    "arena.load('run').regret",
    "result.summary['match']",
    "result.summary['matches'][0]['regret']",
    "result.summary['matches'][0]['bounds'][0]['verdict'] == 1 + result.digest",
    "result.plot_curves(log=True)",
    "found['violation']",
    "found.regrets",
    "arena.estimate_tail(arena.Scenario(), 5)['p']",
    "arena.replay('run').ok",
]


@pytest.mark.slow
def test_mypy_catches_each_mistake_and_finds_none_in_the_manual():
    Path("mistakes.py").write_text(START + "\n".join(MISTAKES))
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        Path(f"manual_{page.stem.replace('-', '_')}.py").write_text("\n".join(blocks))
    options = ["--ignore-missing-imports", "--follow-imports=silent", f"--cache-dir={ROOT / '.mypy_cache/users'}"]
    Path("mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\n[mypy-numba.*,distributed.*]\nfollow_imports = skip\n")
    said = subprocess.run([sys.executable, "-m", "mypy", *options, "."], capture_output=True, text=True).stdout
    flagged = set(re.findall(r"^(\w+)\.py:(\d+): error", said, re.MULTILINE))
    assert flagged == {("mistakes", str(line)) for line in range(4, 4 + len(MISTAKES))}, said


@pytest.mark.slow
def test_the_types_name_what_the_results_hold():
    scenario = arena.Scenario(masters="ftl", adversaries="chaser", rounds=4, replicas=50, deltas=0.5, metrics="swap")
    summary = arena.run(scenario).summary
    assert set(ScenarioFields.__annotations__) == set(attrs.fields_dict(arena.Scenario))
    assert set(summary) == set(types.Summary.__annotations__)
    assert set(summary["matches"][0]) == set(types.MatchSummary.__annotations__)
    assert all(set(each) <= set(types.Verdict.__annotations__) for each in summary["matches"][0]["bounds"])
    both = (
        (arena.worst_case("ftl", rounds=3), WorstCaseKey),
        (arena.estimate_tail(scenario, 1), FarTailKey),
    )
    for found, keys in both:
        assert list(found) == list(type(found).__annotations__) == list(typing.get_args(keys))
        assert found.rounds == found["rounds"]
        assert json.loads(json.dumps(found)) == pickle.loads(pickle.dumps(found)) == copy.deepcopy(found)
        assert repr(found).startswith("ftl")
        with pytest.raises(TypeError, match="cannot be changed"):
            found.rounds = 5


def test_every_export_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text()
    assert [name for name in arena.__all__ if not re.search(rf"`(arena\.)?{name}\b", reference)] == []


def test_every_built_in_class_has_its_public_home():
    homes = {"master": arena.masters, "expert": arena.experts, "metric": arena.metrics, "adversary": adversaries}
    for kind, home in homes.items():
        classes = {registry.find(kind, name) for name in registry.entries(kind) if name not in ("outside", "countable")}
        assert {getattr(home, name) for name in home.__all__} == classes
