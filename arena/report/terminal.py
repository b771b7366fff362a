"""Tables for the terminal."""

from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from arena.errors import printable
from arena.report import matrix_games, wording

STYLES = {"holds": "green", "violated": "bold red", "undecided": "yellow", "not-applicable": "dim"}
STYLES |= {"passed": "green", "FAILED": "bold red", "skipped": "dim"}
MOST_VERDICTS = 40  # Beyond this, only those that need attention are printed.


def render(table: wording.Table) -> Iterator[Any]:
    """Yield a table as rich renderables, with users' text escaped."""
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(table.header):
        justify: Any = "right" if index in table.numeric else "left"
        drawn.add_column(Text(printable(name)), justify=justify, overflow="fold", no_wrap=name in ("verdict", "#"))
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell), style=STYLES.get(cell, "")) for cell in row))
    yield from (Text(printable(table.title), style="bold"), drawn, "")


def verdict_lines(summary: wording.Entry) -> Iterator[Any]:
    """Yield a table of verdicts for each match."""
    is_long = sum(len(match["bounds"]) for match in summary["matches"]) > MOST_VERDICTS
    for index, match in enumerate(summary["matches"]):
        bounds = [bound for bound in match["bounds"] if not is_long or bound["verdict"] in ("violated", "undecided")]
        if rows := wording.judged(match, bounds):
            yield from render(wording.Table(f"#{index} {wording.title_of(match)}", ["bound", "verdict", "why"], rows))


def of_run(summary: wording.Entry) -> Iterator[Any]:
    """Yield all that the terminal shows of a run."""
    if summary["question"]:
        yield from (Text(printable(summary["question"]), style="bold"), "")
    for table in (wording.regrets(summary), *wording.metrics(summary), *matrix_games.tables(summary)):
        yield from render(table)
    yield from verdict_lines(summary)
    for table in wording.further_tables(summary):
        yield from render(table)
    yield from wording.notes(summary)
    yield wording.conclusion(summary)
