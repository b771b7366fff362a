"""Made-up tables of many series, and their forecasts worked out one row at a time."""

import datetime

import numpy as np
import polars as pl

import arena
from arena.forecasting.inputs import checked
from arena.forecasting.reading import source as reader

EXPERTS = ["A", "B", "C"]


def day(number):
    return str(datetime.date(2024, 1, 1) + datetime.timedelta(int(number)))


def ragged(seed, series=4, cutoffs=12, horizons=3, gaps=0.15):
    """statsforecast's layout. Series differ in start, length, size and experts, and cells and rows are missing."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(series):
        size, start = 10.0 ** rng.integers(3), rng.integers(5)
        truth = size * (10 + rng.normal(size=start + cutoffs + horizons + 1))
        absent = rng.integers(6)
        for cutoff in range(start, start + rng.integers(1, cutoffs + 1)):
            for due in range(cutoff + 1, cutoff + 1 + horizons):
                values = truth[due] + size * rng.normal(size=4) * [0, 0.3, 0.6, 1]
                values[(rng.random(4) < gaps) | (np.arange(4) == absent + 1)] = np.nan
                if due == cutoff + 1 or rng.random() > gaps:
                    rows.append([f"s{number}", day(due), day(cutoff), *values])
    return pl.DataFrame(rows, ["unique_id", "ds", "cutoff", "y", *EXPERTS], orient="row").fill_nan(None)


def combined(source, *masters, **options):
    return arena.combine(source, "y", *masters, progress=False, **options).tracks[0].forecasts


def read_forecasts(source, outcome, **options):
    """The table as `combine` reads it, without playing it."""
    options, notes = checked({"outcome": outcome, **options}), []
    return reader.read_forecasts(reader.opened(source, options, notes)[0], options, notes)


def by_hand(frame, master="guarded-ml-poly", by=("unique_id",), **options):
    """A combiner for each series, which is told an outcome once a forecast is issued on or after its date."""
    forecasts = np.full(len(frame), np.nan)
    for _, own in frame.with_row_index().sort("cutoff", "ds").group_by(by):
        combiner, waiting = arena.Combiner(EXPERTS, master, **options), []
        for row in own.to_dicts():
            for earlier in [each for each in waiting if each["ds"] <= row["cutoff"]]:
                combiner.update(earlier["y"], key=earlier["index"])
                waiting.remove(earlier)
            forecast = combiner.predict({name: row[name] for name in EXPERTS}, key=row["index"])
            forecasts[row["index"]] = np.nan if forecast is None else forecast
            waiting.append(row)
    return forecasts
