"""What any release has stored still opens, reports and replays. The fixtures are never made again."""

import shutil
from pathlib import Path

import pytest

import arena

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", sorted(manifest.parent.name for manifest in FIXTURES.glob("*/manifest.json")))
def test_a_stored_run_reports_and_replays(cli, name):
    shutil.copytree(FIXTURES / name, "old")
    assert cli("report old --export none").status == 0
    replayed = cli("replay old --json")
    assert replayed.status == 0, replayed.out


def test_a_combiner_of_format_2_goes_on():
    combiner = arena.Combiner.load(FIXTURES / "combiner-v2.json")
    with pytest.raises(arena.InputError):
        combiner.update(1.5, key="2024-01-01")
    combiner.update(2.5, key="2024-01-02")
    assert combiner.predict({"a": 1, "b": 2}) == pytest.approx(1.429784876)


@pytest.mark.parametrize("format", [2, 3, 4])
def test_a_stored_worst_case_keeps_its_answer(cli, format):
    shutil.copytree(FIXTURES / f"worst-case-v{format}", "old")
    assert cli("report old --export none").status == 0
    page = Path("old/report.html").read_text()
    assert "= 0.5, exact over all 0/1 losses" in page
    assert "--adversary policy:path=adversary.npy" in page
