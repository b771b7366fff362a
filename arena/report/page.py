"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterable, Iterator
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


def all_tables(summary: wording.Entry, folder: Folder) -> list[wording.Table]:
    """Return every table of a run. Those of a worst case are its brackets and its claims."""
    if found := folder.worst_case():
        return worst_case.tables(found)
    verdicts = [wording.verdicts(summary)] if wording.has_verdicts(summary) else []
    return [table for table in (*_tables(summary, folder.combination()), *verdicts) if table.rows]


def _tables(summary: wording.Entry, combination: dict[str, Any] | None) -> list[wording.Table]:
    if combination:
        further = wording.further_tables({**summary, "tournament": None, "metric_tournaments": {}})
        return [*forecasts.tables(combination, MOST_SERIES), *further]
    measured = [*matrix_games.tables(summary), wording.regrets(summary), *wording.metrics(summary)]
    return [*measured, *wording.further_tables(summary)]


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
            "notes": combination["notes"] + (wording.notes(summary) if wording.has_verdicts(summary) else []),
            "details": [],
        }
    else:
        by_adversary = summary["tournament"]["by_adversary"] if summary["tournament"] else {}
        rankings = [wording.ranking(f"Against {name}", rows) for name, rows in by_adversary.items()]
        content = {
            "overview": figures.overview(summary),
            "rankings": rankings if len(rankings) > 1 else [],
            "notes": wording.notes(summary),
            "details": [(i, match, figures.of_match(match, i)) for i, match in sorted(matches[:MOST_DETAILED])],
        }
    known = {
        "older_release": None if folder.release.is_current else str(folder.release),
        "summary": summary,
        "tables": _tables(summary, combination),
        "manifest": folder.manifest,
        "combination": combination,
        "explanation": folder.explanation(summary["digest"]),
        "worst": worst_case.section(found) if found else None,
        "run": folder.path.resolve().name,
    }
    return _filled("page.html", **known, **content)


def render_answer(lines: Iterable[str | wording.Table], figures: Iterable[Figure]) -> str:
    """Return the page of an answer that is not a run. Its first line is the heading."""
    return _filled("answer.html", lines=list(lines), figures=list(figures))


def _filled(template: str, **content: Any) -> str:
    page = _templates().get_template(template).render(wording=wording, geometry=svg.geometry, **content)
    return printable(page, keep="\n\t")


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
