"""An evaluation as tables for the terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from arena.errors import printable

WIDEST_MATRIX = 100
"""Characters. A wider confusion matrix is shown as a list of its largest entries."""
CONFUSIONS_LISTED = 20
MEASURES = ("precision", "recall", "f1")


def accuracy_line(title: str, result: dict[str, Any]) -> str:
    return f"{title} accuracy {result['accuracy']:.4f} on {result['rows']:,} rows"


def evaluation_tables(result: dict[str, Any]) -> Iterator[Table]:
    measures = [
        [label, found["rows"], *("-" if found[key] is None else f"{found[key]:.4f}" for key in MEASURES)]
        for label, found in result["classes"].items()
    ]
    yield _table(["label", "rows", "precision", "recall", "F1"], measures)
    yield _confusion(result["confusion"], digits=len(str(result["rows"])))


def _confusion(confusion: dict[str, dict[str, int]], digits: int) -> Table:
    corner = "true \\ predicted"
    widths = [max(len(printable(label)), digits) + 3 for label in confusion]
    if max(len(corner), *widths) + sum(widths) <= WIDEST_MATRIX:
        rows = [[label, *(row.get(guess, 0) for guess in confusion)] for label, row in confusion.items()]
        return _table([corner, *confusion], rows)
    errors = [(label, guess, n) for label, row in confusion.items() for guess, n in row.items() if guess != label]
    errors.sort(key=lambda error: -error[2])
    return _table(["most confused: true", "predicted", "rows"], errors[:CONFUSIONS_LISTED])


def _table(headers: list[str], rows: Iterable[Iterable[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for position, header in enumerate(headers):
        table.add_column(Text(printable(header)), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    return table
