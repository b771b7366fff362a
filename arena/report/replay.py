"""What `arena.replay` returns, and how it is printed."""

import math
from collections.abc import Iterator
from typing import Any

from arena.errors import printable
from arena.report import wording
from arena.running import replay
from arena.store.compare import TOLERANCE

COLUMNS = (
    "round",
    "advice",
    "weights",
    "choice",
    "vector",
    "prediction",
    "outcome",
    "losses",
    "seen",
    "expected_loss",
    "actual_loss",
)
MOST_NUMBERS = 10  # That are shown in one cell.
MOST_DEPARTURES = 10  # That are listed.


class Replay(replay.Replay):
    """What a replay found. It is true unless it found a mismatch, and prints as the command does."""

    def lines(self) -> Iterator[str]:
        return _display(self)

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))


def _display(found: Replay) -> Iterator[str]:
    for shown in found.replicas:
        yield f"#{shown['match']} {wording.title_of(shown)}, replica {shown['replica']}"
        yield from _lines(shown["rounds"])
        actual, expected = _cell(shown["actual_regret"]), _cell(shown["expected_regret"])
        yield f"Its actual regret is {actual}, and its expected regret {expected}."
        yield ""
    if not found.exact:
        yield f"Compared within {TOLERANCE:g}, not bit for bit, since these differ: {'; '.join(found.differences)}."
    for departure in found.departures[:MOST_DEPARTURES]:
        yield f"Today's play parts from the stored one in {_place(departure)}. {departure['reason']}"
    replayed = f"Replayed {wording.count(found.blocks, 'block')} of {found.run}"
    results = "results" if found.note else "results and verdicts"
    if found.mismatch is not None:
        yield f"Mismatch in {_place(found.mismatch) or found.run}: {found.mismatch['difference']}."
    elif found.departures:
        yield (
            f"{replayed}, of which {len(found.departures):,} could not be compared to the end. That is no sign of an "
            "edit: the rounds before agree, and each log adds up to its record. To confirm the rest, replay the run "
            "with the release and on the type of machine that made it."
        )
        if found.conclusions:
            yield f"The stored {results} follow from the stored records."
    else:
        yield f"{replayed}: every round matches {'bit for bit' if found.exact else 'within the tolerance'}."
        if found.conclusions:
            yield f"The stored {results} follow from those rounds."
    if found.note:
        yield found.note


def _place(finding: dict[str, Any]) -> str:
    return ", ".join(f"{key} {finding[key]}" for key in ("match", "block", "round") if finding[key] is not None)


def _lines(rounds: list[dict[str, Any]]) -> Iterator[str]:
    """Return the rounds as a table of plain aligned text, since a replica may have a million rounds."""
    columns = [name for name in COLUMNS if any(name in entry for entry in rounds)]
    rows = [columns, *([_cell(entry.get(name)) for name in columns] for entry in rounds)]
    widths = [max(len(row[index]) for row in rows) for index in range(len(columns))]
    return ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_cell, value[:MOST_NUMBERS])) + (" ..." if len(value) > MOST_NUMBERS else "")
    if value is None or math.isnan(value):
        return "-"
    return f"{value:.0f}" if value % 1 == 0 or abs(value) >= 1e3 else f"{value:.3f}"
