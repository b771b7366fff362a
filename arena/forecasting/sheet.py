"""The table that a combination was made from, as its run folder keeps it."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import orjson

from arena.forecasting.reading.table import Forecasts, Roles
from arena.forecasting.schedule import Schedule
from arena.kernels.layout import Array
from arena.store.folder import SHEET, Folder
from arena.store.record import array_to_bytes
from arena.store.upgrade import implied_schedule
from arena.tables.grid import Places

LONGEST_KEY = 64


@attrs.frozen(eq=False)
class Sheet(Forecasts):
    """A table of forecasts with its schedule."""

    schedule: Schedule
    options: dict[str, Any]
    """Those of `combine` that the manifest does not show, for a run that continues this one."""
    knew: str | None

    @cached_property
    def series(self) -> Array:
        """Return the number of each row's series."""
        lengths, series = np.diff(self.schedule.starts), np.empty(len(self.outcomes), np.int64)
        series[self.schedule.rows] = np.repeat(np.arange(len(lengths)), lengths)
        return series

    @property
    def series_count(self) -> int:
        """Return the number of series."""
        return len(self.schedule.starts) - 1

    @cached_property
    def levels(self) -> Array | None:
        """Return each row's quantile level."""
        return None if self.schedule.levels is None else self.schedule.levels[self.series]

    def label(self, row: int) -> str:
        """Return a row's date, or else its number from 1."""
        return (self.roles.dated and self.carried[self.roles.dated][row]) or str(row + 1)

    def keys(self) -> Array | None:
        """Return the keys by which a combiner knows the rows of one series: their dates, if those are distinct."""
        labels = self.labels if self.roles.dated and self.series_count == 1 else ()
        is_usable = len(set(labels)) == len(self.outcomes) and max(map(len, labels)) <= LONGEST_KEY
        return np.array(labels) if is_usable else None


def sheet_files(sheet: Sheet) -> dict[str, bytes]:
    """Return the files that keep a sheet. Its numbers are in the manifest, as parameters of the players."""
    fields = ("outcome", "experts", "carried", "unused", "notes", "options", "knew")
    texts = {name: getattr(sheet, name) for name in fields}
    texts |= {"layout": attrs.asdict(sheet.roles), "series": sheet.schedule.names}
    arrays = {f"inputs/{name}.npy": array_to_bytes(getattr(sheet.schedule, name)) for name in ("when", "sets")}
    return {SHEET: orjson.dumps(texts), **arrays}


def read_sheet(folder: Folder) -> Sheet:
    """Read the sheet of a stored run."""
    scenario, texts = folder.manifest["scenario"], folder.sheet()

    def array(component: dict[str, Any], name: str) -> Any:
        """Read the array that is a component's parameter, or None."""
        return (stored := component["parameters"][name]) and folder.array(stored["array"])

    outcomes, advice = array(scenario["adversaries"][0], "outcomes"), array(scenario["experts"][0], "advice")
    rows = np.arange(len(outcomes))
    if implied := implied_schedule(folder.manifest, len(rows)):
        played = Schedule(**implied)
    else:
        game = [array(scenario["game"], name) for name in ("rows", "starts", "waits", "levels")]
        played = Schedule._make([*game, texts["series"], folder.array("when"), folder.array("sets")])
    layout: Any = {role: tuple(part) if isinstance(part, list) else part for role, part in texts["layout"].items()}
    return Sheet(
        outcome=texts["outcome"],
        outcomes=outcomes,
        experts=tuple(texts["experts"]),
        advice=advice,
        carried={name: tuple(cells) for name, cells in texts["carried"].items()},
        unused=tuple(texts["unused"]),
        roles=Roles(**layout),
        date_order=texts["options"].get("dates"),
        places=Places(f"the table of {folder.path}", "row", rows + 1),
        notes=tuple(texts["notes"]),
        schedule=played,
        options=texts["options"],
        knew=texts["knew"],
    )
