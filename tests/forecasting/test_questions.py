"""Where a table leaves something open, the command asks once, and the command that it prints works."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from panels import combined

import arena

DAYS = pd.date_range("2024-01-13", periods=24)
MONTHS = pd.date_range("2021-01-01", periods=24, freq="MS")


def table(**columns):
    frame, rng = pd.DataFrame(columns), np.random.default_rng(0)
    y = rng.normal(500, 60, len(frame)).round(2)
    return frame.assign(y=y, A=y + rng.normal(0, 20, len(y)), B=y + rng.normal(9, 20, len(y)))


def stacked(name, values, **columns):
    return table(**{name: np.repeat(values, 24)}, **{key: [*own] * len(values) for key, own in columns.items()})


def long(frame, **names):
    return frame.melt([name for name in frame if name not in "AB"], **names)


SHOPS = stacked("shop", ["north", "o'south"], date=DAYS)
ONE = table(date=DAYS)
EARLIER = DAYS - pd.Timedelta(days=3)
CASES = {
    "series": (SHOPS, "--by shop"),
    "series in numbers": (stacked("store", [7, 12], date=DAYS), "--by store"),
    "series beside other labels": (SHOPS.assign(rain=["no", "no", "no", "yes", "no", "yes"] * 8), "--by shop"),
    "a name with spaces": (SHOPS.rename(columns={"shop": "-the shop"}), "'--by=-the shop'"),
    "dates in no known form": (stacked("shop", [*"ab"], KW=[f"KW {n:02}/18" for n in range(1, 25)]), "--by shop"),
    "hours that come round": (stacked("shop", [*"ab"], hour=range(24)), "--by shop"),
    "levels": (stacked("tau", [0.1, 0.9], date=DAYS), "--quantile tau"),
    "horizons": (stacked("lead", [1, 2], date=DAYS), "--horizon lead --per-horizon"),
    "models": (long(SHOPS, var_name="team", value_name="x"), "--by shop --expert-column team --value-column x"),
    "a second date": (ONE.assign(sent=EARLIER), "--dated date --issued sent"),
    "a period": (table(date=MONTHS, q=MONTHS.to_period("Q")), "--dated q --issued date"),
    "a later year": (table(seen=MONTHS, year=MONTHS.year + 1, month=MONTHS.month), "--dated year --issued seen"),
    "a date of export": (ONE.assign(saved="2025-01-01"), "--exclude saved --dated date"),
    "a step": (ONE.assign(step=3), "--horizon step"),
    "folds": (ONE.assign(fold=np.repeat(range(4), 6)), "--delay 5"),
    "a nowcast": (table(date=MONTHS, quarter=MONTHS.quarter).assign(y=np.repeat(ONE.y[:8].to_numpy(), 3)), "--delay 2"),
    "quantiles": (ONE.assign(q10=ONE.A - 9, q90=ONE.A + 9), "--exclude q10 --exclude q90"),
    "a copy": (ONE.assign(seen=ONE.y), "--exclude seen"),
    "a copy in single precision": (ONE.assign(seen=ONE.y.astype("f4").astype(float)), "--exclude seen"),
    "a copy, cut off": (ONE.assign(seen=ONE.y // 25 * 25), "--exclude seen"),
    "a copy, rounded": (ONE.assign(seen=ONE.y.round(1)), "--exclude seen"),
    "a word": (ONE.assign(A=["ND", *ONE.A[1:]]), "--missing ND"),
    "days and months": (table(date=MONTHS.strftime("%m/%d/%Y"), lead=2), "--dates month-first"),
    "several rows a day": (table(date=DAYS.repeat(2)), "--dated date --issued date"),
    "a row twice": (pd.concat([ONE, ONE[-1:]]).assign(cutoff=EARLIER[0]), "--dates unchecked"),
    "models that send on other days": (
        long(ONE, var_name="team").assign(made=[*EARLIER, *DAYS]),
        "--expert-column team --value-column value",
    ),
    "all at once": (
        SHOPS.assign(sent=[*EARLIER] * 2, B=["?!", *SHOPS.B[1:]], seen=SHOPS.y),
        "--exclude seen --by shop --dated date --issued sent --missing '?!'",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("frame", "flags"), CASES.values(), ids=CASES)
def test_the_printed_command_works(cli, follow, frame, flags):
    frame.to_csv("my table.csv", index=False)
    asked = cli("combine", Path("my table.csv"), "--outcome y --no-gradient --out run")
    command = asked.err.partition("run: ")[2]
    assert not Path("run").exists()
    assert command.startswith("arena combine 'my table.csv' --outcome y --no-gradient --out run ")
    assert sorted(command.split()[9:]) == sorted(flags.split())
    follow(asked)


def test_python_is_told_the_keywords():
    with pytest.raises(arena.InputError, match=r"row 25, column 'date'.*--by.*call combine with: by=\['shop'\]$"):
        combined(SHOPS)


def test_a_fault_behind_a_question_is_told_with_it_and_no_command(cli):
    SHOPS.assign(A=1e200).to_csv("t.csv", index=False)
    error = cli("combine t.csv --outcome y").err
    assert ("--by" in error, "too large" in error, "arena combine" in error) == (True, True, False)


def test_the_shared_rounded_copy_is_asked_about(shared, cli, follow):
    asked = cli("combine", shared / "faults/files/rounded-copy.csv", "--outcome y --json")
    assert "'reported' equals the outcome" in asked.err
    assert follow(asked).json["experts"] == ["a", "b"]


@pytest.mark.parametrize(
    "columns",
    [
        {"y": np.arange(24.0) + 100.01, "drift": np.arange(24.0) + 100.013},
        {"y": np.repeat([1.0, 1.25, 1.5, 2, 2.5, 2.25], 30), "naive": np.repeat([1, 1.25, 1.5, 2, 2.5, 2.25], 30)},
        {"y": 100 + ONE.y / 200, "baseline": 100},
        {"y": [0] * 40 + [3, 0] * 2, "zero": 0},
        {"y": ONE.y // 40 % 2, "right": ONE.y // 40 % 2, "wrong": 1 - ONE.y // 40 % 2},
    ],
    ids=["a smooth series", "a slow series", "a constant", "rare demand", "votes"],
)
def test_a_good_forecast_is_no_copy(columns):
    frame = pd.DataFrame(columns)
    frame = frame.assign(naive=frame.naive.shift()) if "naive" in frame else frame
    assert arena.combine(frame, "y").table.experts == tuple(frame.columns[1:])


def test_a_label_that_says_nothing_new_is_not_asked_about():
    frame = table(ds=[*DAYS[1:13], *DAYS[2:14]], cutoff=[*DAYS[:12]] * 2)
    labelled = frame.assign(weekday=frame.ds.dt.day_name(), run=frame.cutoff.dt.strftime("run %j"))
    assert_array_equal(combined(labelled), combined(frame))


def test_rows_that_are_issued_on_their_date_learn_only_from_earlier_dates():
    frame = table(date=DAYS.repeat(2))[::-1]
    wanted = combined(frame.assign(cutoff=frame.date - pd.Timedelta(days=1)), dates="unchecked")
    assert_array_equal(combined(frame, dated="date", issued="date"), wanted)
    assert wanted[-2:] == pytest.approx((frame.A + frame.B)[-2:] / 2)
