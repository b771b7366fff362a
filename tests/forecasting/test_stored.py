"""Stored combinations and combiners open, replay and go on, under the rules that they were made with."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from panels import combined

import arena

FIXTURES = Path(__file__).parents[1] / "fixtures"
OLD_RULE = "guarded-ml-poly:set_aside=none"
ROWS = pl.DataFrame(
    {
        "issued": [f"2024-{month:02}-15" for month in range(1, 9)],
        "month": [f"2024-{month:02}-01" for month in range(2, 10)],
        "y": [100, 104, 98, 101, 99, 103, 97, 102],
        "good": [101, 102, 99, 100, 101, 102, 98, 101],
        "cents": [9900, 10300, 9700, 10200, 9800, 10400, 9600, 10100],
        "good_sd": 2.5,
    }
)
"""The fixtures were made from the first six rows, of which the last had no outcome."""
RULES = {
    2: {"masters": OLD_RULE, "known_through": "issued", "exclude": "good_sd"},
    3: {},
}


@pytest.mark.slow
@pytest.mark.parametrize("number", RULES)
def test_a_combination_with_a_hopeless_expert_reports_replays_and_goes_on(cli, number):
    shutil.copytree(FIXTURES / f"combination-with-cents-v{number}", "old")
    assert [cli(command, "old").status for command in ("report", "replay")] == [0, 0]
    wanted = combined(ROWS, **RULES[number])
    assert_allclose(arena.load("old").tracks[0].forecasts, wanted[:6])
    once = arena.combine(ROWS[5:7], continue_="old")
    assert_allclose(combined(ROWS[7:], continue_=once), wanted)
    assert arena.replay(once.path)


def test_the_two_rules_differ_and_flags_bring_an_old_run_to_the_new_ones():
    assert not np.allclose(combined(ROWS, **RULES[2]), combined(ROWS))
    upgraded = combined(ROWS[5:], "guarded-ml-poly", issued="issued", continue_=FIXTURES / "combination-with-cents-v2")
    assert_allclose(upgraded, combined(ROWS, exclude="good_sd"))


@pytest.mark.parametrize(("number", "master"), [(2, OLD_RULE), (3, "guarded-ml-poly")])
def test_a_saved_combiner_goes_on_under_its_rule(number, master):
    saved, fresh = arena.Combiner.load(FIXTURES / f"combiner-with-cents-v{number}.json"), arena.Combiner(master=master)
    for key, row in enumerate(ROWS.to_dicts()):
        for combiner in (fresh, saved) if key > 3 else (fresh,):
            combiner.predict({"good": row["good"], "cents": row["cents"]}, key=key)
            if key > 1:
                combiner.update(ROWS["y"][key - 2], key=key - 2)
    assert json.loads(saved.to_json())["format"] == 3
    assert arena.Combiner.from_json(saved.to_json()).weights == pytest.approx(fresh.weights)
    assert (fresh.weights["cents"] > 0) == (number == 2)


def test_an_edited_combiner_of_an_earlier_release_is_a_mismatch():
    shutil.copytree(FIXTURES / "combination-with-cents-v2", "old")
    Path("old/combiner.json").write_text(Path("old/combiner.json").read_text().replace('"rounds": 6', '"rounds": 7'))
    assert "combiner.json" in arena.replay("old").mismatch["difference"]


def test_a_master_that_is_given_again_gets_the_rule_of_its_combiner():
    path = FIXTURES / "combiner-with-cents-v2.json"
    assert arena.Combiner.load(path, master="guarded-ml-poly").to_json() == arena.Combiner.load(path).to_json()
