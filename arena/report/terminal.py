"""Lines and tables as the terminal shows them. Users' text stays text."""

import io
from collections.abc import Iterable
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from arena.errors import printable
from arena.report.wording import Table

STYLES = {"holds": "green", "violated": "bold red", "undecided": "yellow", "not-applicable": "dim"}
STYLES |= {"passed": "green", "FAILED": "bold red", "skipped": "dim"}
WIDTH = 120  # Columns, where no terminal says how many there are.


def write(parts: Iterable[str | Table], file: TextIO) -> None:
    """Write each string as one line, and each table with its title."""
    console = Console(file=file, width=None if file.isatty() else WIDTH, force_jupyter=False)
    for part in parts:
        if isinstance(part, str):
            print(printable(part, keep="\t"), file=file)
        else:
            console.print(Text(printable(part.title), style="bold"), _drawn(part), "", sep="\n")


def as_text(parts: Iterable[str | Table]) -> str:
    """Return what `write` writes to a file."""
    file = io.StringIO()
    write(parts, file)
    return file.getvalue().rstrip("\n")


def _drawn(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(table.header):
        is_whole = name in ("verdict", "#")
        justify = "right" if index in table.numeric else "left"
        drawn.add_column(Text(printable(name)), justify=justify, overflow="fold", no_wrap=is_whole)  # type: ignore[arg-type]
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell), style=STYLES.get(cell, "")) for cell in row))
    return drawn
