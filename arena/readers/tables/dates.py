"""Dates, read only to check that the rows run forwards. They are carried along as written."""

import numpy as np
import polars as pl

from arena.readers.tables.cells import Column
from arena.readers.tables.grid import Grid, option

ORDERS = ("day-first", "month-first", "unchecked")

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_PARTS = {
    "Y": r"(?<y>[12]\d{3})",
    "y": r"(?<y>[12]\d{3}|\d\d)",
    "m": r"(?<m>\d\d?)",
    "d": r"(?<d>\d\d?)(?:st|nd|rd|th)?",
    "b": rf"(?<m>{_MONTHS})[a-z]*",
    "q": r"(?<m>q[1-4])",
    "_": r"[-/.,\s]+",
}
_SHAPES = (
    *("{Y}{_}{m}{_}{d}", "{d}{_}{b}{_}{y}", "{b}{_}{d}{_}{y}", "{Y}{_}{b}{_}{d}", "{d}{b}{Y}"),
    *(r"{Y}(?<m>\d\d)(?<d>\d\d)", r"{Y}[-/m]?(?<m>\d\d)", "{Y}[-/m]{m}", "{m}[-/]{Y}", "{b}{_}{Y}"),
    *("{b}-{y}", "{Y}{_}{b}", "{Y}[- ]?{q}", "{q}{_}{Y}", r"{Y}[- ]?w(?<w>\d\d?)", "{Y}"),
)
_DAY_FIRST, _MONTH_FIRST = "{d}{_}{m}{_}{y}", "{m}{_}{d}{_}{y}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+)?"
_CLOCK = (
    r"(?:[t,\s]+(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?\s*(?<half>[ap]m)?"
    r"\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<east>\d\d):?(?<east_minute>\d\d)?)?)?"
)
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS.split("|"), 1)} | {
    f"q{quarter}": str(3 * quarter - 2) for quarter in range(1, 5)
}


def to_seconds(text: pl.Series, day_first: bool) -> np.ndarray:
    """Seconds since 1970, NaN where a cell is no date.

    >>> (to_seconds(pl.Series(["1970-01-02", "3 Jan 1970 12:00", "01/02/1970", "x"]), True) / 86400).tolist()
    [1.0, 2.5, 31.0, nan]
    """
    text = text.str.to_lowercase()
    seconds = np.full(len(text), np.nan)
    unread = np.flatnonzero(text.str.contains(r"\d\d").to_numpy())
    for shape in (_DAY_FIRST if day_first else _MONTH_FIRST, *_SHAPES):
        if not unread.size:
            break
        pattern = f"^{_WEEKDAY}{shape.format(**_PARTS)}{_CLOCK}$".replace(r"\d", "[0-9]")
        fits = text.gather(unread).str.contains(pattern).to_numpy()
        if fits.any():
            parts = text.gather(unread[fits]).str.extract_groups(pattern).struct.unnest()
            seconds[unread[fits]] = _seconds(parts)
            unread = unread[~fits]
    return seconds


def is_date(text: pl.Series) -> np.ndarray:
    found = ~np.isnan(to_seconds(text, day_first=True))
    if not found.all():
        found |= ~np.isnan(to_seconds(text, day_first=False))
    return found


def holds_dates(column: Column) -> bool:
    """Whether most of a column's first cells are dates, and not numbers."""
    return not column.is_numeric and bool(is_date(column.text.filter(~column.blank).head(200)).mean() >= 0.5)


def moments(table: Grid, column: Column, order: str | None, notes: list[str]) -> np.ndarray:
    """A column's dates in UTC as datetime64[us], NaT where there is none, in whatever order they come.

    Numbers, such as steps, years or Unix time, count as seconds: compare them only with other numbers.
    """
    seconds, *others = _readings(column, None if order == "unchecked" else order).values()
    for other in others:
        if (differs := np.isfinite(seconds) & (seconds != other)).any():
            repair = f"Say which is meant: {option('dates', ORDERS[0])} or {ORDERS[1]}."
            raise table.error(int(differs.argmax()), column, f"may have the day or the month first. {repair}")
    if (too_far := np.abs(seconds) > 9e12).any():
        raise table.error(int(too_far.argmax()), column, "is too large for a date. Give it in seconds.")
    if (undated := np.flatnonzero(np.isnan(seconds) & ~column.blank)).size:
        notes.append(f"Column '{column.name}' has no date on {table.places.rows(undated)}.")
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _readings(column: Column, order: str | None) -> dict[str, np.ndarray]:
    """The seconds under each order of day and month that reads the most cells."""
    if column.is_numeric:
        # A spreadsheet's serial days, Unix time and yyyymmdd all sort as numbers.
        return {"as numbers": np.where(np.isnan(column.point), column.comma, column.point)}
    distinct = column.text.unique()
    rows = column.text.cast(pl.Enum(distinct)).to_physical().to_numpy()
    has_two_readings = distinct.str.contains(r"^\D*\d\d?[-/.,\s]+\d\d?[-/.,\s]+\d\d").any()
    orders = [order] if order else ORDERS[: 2 if has_two_readings else 1]
    readings = {name: to_seconds(distinct, name == "day-first")[rows] for name in orders}
    fewest = min(np.isnan(seconds).sum() for seconds in readings.values())
    return {name: seconds for name, seconds in readings.items() if np.isnan(seconds).sum() == fewest}


def check_order(table: Grid, column: Column, order: str | None, notes: list[str]) -> None:
    """Refuse dates that step back, or that do so in one of two readings that are equally good."""
    if order == "unchecked":
        return
    readings = _readings(column, order)
    for name, seconds in readings.items():
        rows = np.flatnonzero(~np.isnan(seconds))
        steps = np.diff(seconds[rows])
        if (steps < 0).any():
            step = int((steps < 0).argmax())
            earlier = f"is earlier than {column.text[int(rows[step])]!r} on {table.places.row(rows[step])}"
            if any((np.diff(other[~np.isnan(other)]) >= 0).all() for other in readings.values()):
                repair = f" if read {name}. Say which is meant: {option('dates', ORDERS[0])} or {ORDERS[1]}."
            else:
                repair = f". Sort the rows oldest first, or keep their order with {option('dates', ORDERS[2])}."
            raise table.error(rows[step + 1], column, earlier + repair)
    if (undated := np.flatnonzero(np.isnan(seconds))).size:
        notes.append(f"Column '{column.name}' has no date on {table.places.rows(undated)}; read as data.")
    if (repeats := rows[1:][steps == 0]).size:
        notes.append(f"Column '{column.name}' repeats a date on {table.places.rows(repeats)}; read as data.")


def _seconds(parts: pl.DataFrame) -> np.ndarray:
    def part(name: str, default: int = 0) -> pl.Expr:
        cells = pl.col(name) if name in parts.columns else pl.lit(None, pl.String)
        return (cells.replace(_MONTH_NUMBERS) if name == "m" else cells).cast(pl.Float64).fill_null(default)

    year = part("y") + pl.when(part("y") < 69).then(2000).when(part("y") < 100).then(1900).otherwise(0)
    digits = (year * 10_000 + part("m", 1) * 100 + part("d", 1)).cast(pl.Int64).cast(pl.String)
    days = digits.str.to_date("%Y%m%d", strict=False).cast(pl.Int32) + 7 * (part("w", 1) - 1)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "pm"))
    east = (part("east") * 60 + part("east_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = (days * 24 + hour) * 60 + part("minute") - east
    return parts.select(minutes * 60 + part("second")).to_series().to_numpy()
