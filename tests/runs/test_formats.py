"""What any release has stored still opens, reports and replays. The fixtures are never made again."""

import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", sorted(manifest.parent.name for manifest in FIXTURES.glob("*/manifest.json")))
def test_a_stored_run_reports_and_replays(cli, name):
    shutil.copytree(FIXTURES / name, "old")
    assert cli("report old --export none").status == 0
    replayed = cli("replay old --json")
    assert replayed.status == 0, replayed.out
