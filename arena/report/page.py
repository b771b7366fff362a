"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from arena.errors import printable
from arena.report import figures, forecasts, matrix_games, svg, wording, worst_case
from arena.report.charts import Figure
from arena.store.folder import Folder

MOST_DETAILED = 12
"""Matches whose figures are on the page. An export has those of all."""
MOST_SERIES = 1000  # Of a combination, in the page's tables.


def all_figures(summary: wording.Entry, folder: Folder) -> Iterator[Figure]:
    """Yield every figure of a run, also those for which the page has no room."""
    combination, found = folder.combination(), folder.worst_case()
    if found:
        yield from worst_case.figures(found)
    yield from forecasts.figures(combination) if combination else figures.overview(summary)
    for index, match in enumerate(summary["matches"]):
        yield from [figures.regret(match, index)] if combination else figures.of_match(match, index)


def write_page(folder: Folder) -> Path:
    page = folder.file("report.html")
    page.write(render(folder, folder.summary()).encode())
    return page.path


def render(folder: Folder, summary: wording.Entry) -> str:
    """Return the page's HTML. Matches with a violation are the first to be shown in detail."""
    combination, found = folder.combination(), folder.worst_case()
    matches = list(enumerate(summary["matches"]))
    matches.sort(key=lambda entry: all(bound["verdict"] != "violated" for bound in entry[1]["bounds"]))
    content: dict[str, Any]
    if combination:
        content = {
            "overview": forecasts.figures(combination),
            "tables": [
                *forecasts.tables(combination, MOST_SERIES),
                *wording.further_tables({**summary, "tournament": None, "metric_tournaments": {}}),
            ],
            "notes": combination["notes"] + (wording.notes(summary) if wording.has_verdicts(summary) else []),
            "details": [],
        }
    else:
        by_adversary = summary["tournament"]["by_adversary"] if summary["tournament"] else {}
        rankings = [wording.ranking(f"Against {name}", rows) for name, rows in by_adversary.items()]
        content = {
            "overview": figures.overview(summary),
            "tables": [
                *matrix_games.tables(summary),
                wording.regrets(summary),
                *wording.metrics(summary),
                *wording.further_tables(summary),
            ],
            "rankings": rankings if len(rankings) > 1 else [],
            "notes": wording.notes(summary),
            "details": [(i, match, figures.of_match(match, i)) for i, match in sorted(matches[:MOST_DETAILED])],
        }
    known = {
        "older_release": None if folder.release.is_current else str(folder.release),
        "summary": summary,
        "manifest": folder.manifest,
        "combination": combination,
        "explanation": folder.explanation(summary["digest"]),
        "worst": worst_case.section(found) if found else None,
        "run": folder.path.resolve().name,
    }
    page = _template().render(wording=wording, geometry=svg.geometry, **known, **content)
    return printable(page, keep="\n\t")


@cache
def _template() -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("page.html")
