"""Replaying on a machine whose last digits differ. Here a player's rate is moved by its last digit to the same end."""

import json

import numpy as np
import pytest

import arena
from arena.store.folder import Folder

LOGGED_ROUNDS = 1000


@pytest.fixture
def machine():
    return {"factor": 1.0}


@pytest.fixture
def chaotic(machine, monkeypatch):
    """The scenario of a run that has been played, and is then brought to another machine."""

    class Eager(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-4 * machine["factor"] * totals)

    scenario = arena.Scenario(game="random:actions=[10,10]", players=Eager(), rounds=LOGGED_ROUNDS, replicas=2)
    arena.run(scenario, out="run")
    machine["factor"] = 1 + 2**-52
    for module in ("replay", "resume"):
        monkeypatch.setattr(f"arena.running.{module}.processor", lambda: "another")
    return scenario


def edit_log(round, change):
    """Change a line, and give the record the log's new checksum."""
    folder = Folder("run")
    block = next(folder.blocks())
    lines = folder.log(block).read().splitlines()
    change(line := json.loads(lines[round - 1]))
    lines[round - 1] = json.dumps(line).encode()
    folder.log(block).write(b"\n".join([*lines, b""]))
    record = folder.record(block)
    record.facts["log"] = folder.log(block).checksum()
    folder.record_file(block).write(record.to_bytes())


@pytest.mark.slow
def test_chaotic_play_departs_and_is_no_mismatch(chaotic):
    found = arena.replay("run", scenario=chaotic)
    assert (found.mismatch, found.conclusions, len(found.departures)) == (None, True, 2)
    assert all(20 < each["round"] < LOGGED_ROUNDS - 1 and "last digits" in each["reason"] for each in found.departures)
    assert len(arena.resume("run", replicas=3, scenario=chaotic).replicas) == 6


def shift_weight(line):
    weights = line["traced"][0]["weights"]
    weights[:] = np.roll(weights, 1).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("round", [3, LOGGED_ROUNDS - 1])
@pytest.mark.parametrize(
    "change",
    [
        lambda line: line.update(actual_loss=line["actual_loss"] + 0.01),
        lambda line: line.update(expected_loss=line["expected_loss"] - 0.01),
        lambda line: line["traced"][0].update(actual_loss=7.0),
        lambda line: line["traced"][0].update(losses=[loss + 0.01 for loss in line["traced"][0]["losses"]]),
        shift_weight,
    ],
)
def test_an_edited_round_is_caught_before_the_departure_and_after_it(chaotic, round, change):
    edit_log(round, change)
    assert arena.replay("run", scenario=chaotic).mismatch["round"] in (round, None)


@pytest.mark.slow
def test_an_edited_record_or_summary_is_caught(chaotic, forge):
    forge("run/summary.json", lambda summary: summary["matches"][0]["actual_regret"].update(mean=0.0))
    assert "in summary.json" in arena.replay("run", scenario=chaotic).mismatch["difference"]
    folder = Folder("run")
    block = next(folder.blocks())
    record = folder.record(block)
    record.arrays["expected_regret"][1] -= 0.1
    folder.record_file(block).write(record.to_bytes())
    assert "expected regret" in arena.replay("run", scenario=chaotic).mismatch["difference"]


def test_another_player_is_not_taken_for_last_digits(chaotic, machine):
    machine["factor"] = 1.0001
    assert arena.replay("run", scenario=chaotic).mismatch["round"] == 2


def test_a_departure_does_not_blame_sums_that_its_game_never_keeps(machine, monkeypatch):
    class Drifting(arena.Adversary):
        def move(self, state, view):
            return [0.5 + (machine["factor"] - 1) * 2.0**view.round, 0.25]

    scenario = arena.Scenario(masters="exp4", adversaries=Drifting(), experts="mixtures", feedback="bandit", rounds=40)
    arena.run(scenario, out="run")
    machine["factor"] = 1 + 2**-52
    monkeypatch.setattr("arena.running.replay.processor", lambda: "another")
    found = arena.replay("run", scenario=scenario)
    assert (found.mismatch, len(found.departures)) == (None, 1)
