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


class Scaling(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals)

    def update(self, totals, feedback):
        losses = feedback.losses
        losses *= 0.3
        return totals + losses


def test_a_master_that_changed_its_late_feedback_replays_as_it_was_played():
    shutil.copytree(FIXTURES / "with-own-master/late-feedback-v1", "old")
    scenario = arena.Scenario(masters=Scaling(), adversaries="small-gap", experts=3, rounds=8, replicas=6, delay=(0, 3))
    assert arena.replay("old", scenario=scenario).mismatch is None


def test_a_combiner_of_format_2_goes_on():
    combiner = arena.Combiner.load(FIXTURES / "combiner-v2.json")
    with pytest.raises(arena.InputError):
        combiner.update(1.5, key="2024-01-01")
    combiner.update(2.5, key="2024-01-02")
    assert combiner.predict({"a": 1, "b": 2}) == pytest.approx(1.429784876)


@pytest.mark.parametrize("name", ["habits-v1", "in-place-combination-v1", "uncalled-combination-v1"])
def test_masters_that_would_now_play_otherwise_or_be_refused_replay_as_they_were_played(name):
    shutil.copytree(FIXTURES / "with-own-master" / name, "old")
    assert arena.replay("old", trust=True).mismatch is None
