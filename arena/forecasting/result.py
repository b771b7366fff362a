"""A finished combination, as Python sees it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from arena.core.match import Match
from arena.errors import InputError
from arena.forecasting.combiner import Combiner
from arena.forecasting.export import distinct_headers
from arena.forecasting.products import COMBINER, columns_of, played_again, tracks_of
from arena.forecasting.scores import Track
from arena.forecasting.sheet import Sheet, read_sheet
from arena.report import forecasts, wording
from arena.report.result import Result, from_stored
from arena.report.wording import Table
from arena.store.folder import Folder

MOST_SERIES = 12  # In the terminal.


class Combination(Result):
    """A run's result, with the forecasts, the weights and the oracles."""

    def __init__(self, folder: Folder, first: Match | None = None, table: Sheet | None = None) -> None:
        """Open a finished combination. `first` is its first match, where the caller has it."""
        super().__init__(folder)
        self._first = first
        self.table = table or read_sheet(folder)

    @cached_property
    @from_stored
    def findings(self) -> dict[str, Any]:
        """Return the content of combination.json."""
        return self._folder.combination() or {}

    @property
    @from_stored
    def oracles(self) -> dict[str, Any]:
        """Return the best expert, fixed mix and sequence in hindsight."""
        return dict(self.findings["oracles"])

    @cached_property
    @from_stored
    def tracks(self) -> list[Track]:
        """Return each master's forecasts and weights."""
        return tracks_of(self._folder, self.table)

    @property
    @from_stored
    def mean_loss(self) -> dict[str, float | None]:
        """Return each master's mean loss."""
        return {result["master"]: result["mean_loss"] for result in self.findings["results"]}

    @cached_property
    def combiner(self) -> Combiner:
        """Return the first master at the end of a table of one series, with the rows without an outcome waiting."""
        if self.table.series_count > 1:
            raise InputError("A combiner follows one series. Go on with many by arena.combine(rows, continue_=run).")
        saved, first = self._folder.file(COMBINER), self._first
        if first is not None and not saved.exists():
            recorder = played_again(first, self.table)
            return recorder.combiner(recorder.last_state())
        return Combiner.from_json(saved.read(), first and first.master)

    @cached_property
    @from_stored
    def forecasts(self) -> pl.DataFrame:
        """Return a frame of the table's rows: the carried columns, the outcome, the forecasts and the weights."""
        return _frame(columns_of(self.table, self.tracks))

    @cached_property
    @from_stored
    def series(self) -> pl.DataFrame:
        """Return a frame with a row for each series: what names it, its scored rows, and the mean losses on them."""
        if "series" not in self.findings:
            raise InputError(f"This run has format 1. To add its series, run: arena resume {self.path}")
        series, masters = self.findings["series"], enumerate(self.mean_loss)
        losses = [(name, [each[name] for each in series]) for name in ("average", "median")]
        losses += [(name, [each["results"][index]["mean_loss"] for each in series]) for index, name in masters]
        return _frame(
            [
                *((name, pl.Series(values, strict=False)) for name, values in self.table.schedule.names.items()),
                ("rows", [each["rows"] for each in series]),
                *((name, pl.Series(values, dtype=pl.Float64)) for name, values in losses),
            ]
        )

    def _lines(self) -> Iterator[str | Table]:
        """Yield the roles of the columns, what each forecast knew, the notes, and then the results."""
        found = self.findings
        if "series" not in found:  # Format 1 has no more than a run has.
            yield from super()._lines()
            return
        for role, names in forecasts.columns_by_role(found).items():
            if role != "series":
                yield f"{'Experts' if role == 'expert' else role.capitalize()}: {', '.join(names)}"
        if key := found["series"][0]["key"]:
            yield f"Series: {len(found['series']):,}, by {', '.join(key)}"
        yield from filter(None, [found["knew"], *found["notes"], *(pair["reason"] for pair in self.summary["skipped"])])
        yield ""
        yield from forecasts.result_tables(found, MOST_SERIES)
        if wording.has_verdicts(self.summary):
            yield from wording.verdicts_by_match(self.summary)
        yield found["conclusion"]
        yield f"Forecasts and weights: {self.path / 'forecasts.csv'}"
        yield f"Report: {self.path / 'report.html'}"

    @from_stored
    def to_json(self) -> dict[str, Any]:
        """Return what `arena combine --json` prints."""
        shown = {key: part for key, part in self.findings.items() if key not in ("format", "drawn", "gains", "ahead")}
        results = [
            result | {"forecasts": track.forecasts.tolist()}
            for result, track in zip(shown["results"], self.tracks, strict=True)
        ]
        return super().to_json() | shown | {"results": results, "table": str(self._folder.forecasts.path)}


def _frame(columns: list[tuple[str, Any]]) -> pl.DataFrame:
    """Make a frame of (header, values) pairs, whose headers may repeat."""
    names, values = zip(*columns, strict=True)
    return pl.DataFrame(dict(zip(distinct_headers(list(names)), values, strict=True)), nan_to_null=True)
