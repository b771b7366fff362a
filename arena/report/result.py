"""A finished run, as Python sees it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, wraps
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import polars as pl

from arena.errors import InputError, unknown
from arena.files import as_path, replacing
from arena.report import curves, frames, matrix_games, page, wording
from arena.report.charts import Figure
from arena.report.display import IMAGES, Displayed, require_axis
from arena.results.comparisons import setting_of
from arena.results.types import Summary
from arena.running.conclusions import read_table
from arena.store.folder import Folder
from arena.worst_cases.wording import lines as worst_case_lines

MOST_PANELS = 36  # In one figure of curves: six by six.
Method = TypeVar("Method", bound=Callable[..., Any])


def from_stored(method: Method) -> Method:
    """Decorate a method that reads stored values, so that a damaged one gives a message and no traceback."""

    @wraps(method)
    def guarded(self: "Result", *arguments: Any, **options: Any) -> Any:
        with self._folder.distrusted():
            return method(self, *arguments, **options)

    return cast(Method, guarded)


class Result(Displayed):
    """A finished run. Its tables are polars frames. Its plots take a matplotlib axis, or make one."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.path: Path = folder.path
        self.summary = cast(Summary, folder.summary())
        self._parquet = folder.results.read()  # Now, so that a later extension does not change this result.
        self._rows = folder.manifest["looks"][-1] * len(folder.manifest["matches"])
        self.digest: str = self.summary["digest"]

    @property
    @from_stored
    def violated(self) -> bool:
        """Whether any bound was violated in any match."""
        return any(bound["verdict"] == "violated" for match in self.summary["matches"] for bound in match["bounds"])

    @cached_property
    def replicas(self) -> pl.DataFrame:
        """A row for each match and replica."""
        return read_table(self._folder, self._parquet, self._rows)

    @property
    @from_stored
    def matches(self) -> pl.DataFrame:
        """A row for each match: the tidy table of a sweep or a tournament."""
        return frames.matches(self.summary)

    @property
    @from_stored
    def verdicts(self) -> pl.DataFrame:
        """A row for each match and bound."""
        return frames.verdicts(self.summary)

    @cached_property
    @from_stored
    def curves(self) -> pl.DataFrame:
        """The mean of the regret and of each metric over time, with its standard error."""
        return frames.curves(self.summary)

    @property
    @from_stored
    def quantiles(self) -> pl.DataFrame:
        """Quantiles of the actual regret at a few dozen rounds, with 95% limits."""
        return frames.quantiles(self.summary)

    @property
    @from_stored
    def rankings(self) -> pl.DataFrame:
        """The masters in order, by the regret and by each metric. `against` is null in the overall ranking."""
        return frames.rankings(self.summary)

    @property
    @from_stored
    def growth(self) -> pl.DataFrame:
        """The fitted exponent of the regret and of each metric, along each numeric axis of the sweep."""
        return frames.growth(self.summary)

    @property
    @from_stored
    def explanation(self) -> str | None:
        """What the script's `explain` returned."""
        return self._folder.explanation(self.digest)

    @from_stored
    def lines(self) -> list[str | wording.Table]:
        return [part if isinstance(part, wording.Table) else str(part) for part in self._lines()]

    def _lines(self) -> Iterator[str | wording.Table]:
        summary = self.summary
        if found := self._folder.worst_case():
            yield from worst_case_lines(found | {"report": self.path / "report.html"})
            return
        if summary["question"]:
            yield from (summary["question"], "")
        yield from (wording.regrets(summary), *wording.metrics(summary), *matrix_games.tables(summary))
        yield from (*wording.verdicts_by_match(summary), *wording.further_tables(summary))
        yield from (*wording.notes(summary), wording.conclusion(summary))
        needed = wording.replicas_to_decide(summary)
        if needed and self._folder.release.is_current:  # Only its own release can extend a run.
            yield f"To decide the rest: arena resume {self.path} --replicas {needed}"
        if self.explanation is not None:
            yield from ("", *self.explanation.split("\n"), "")
        yield f"Report: {self.path / 'report.html'}"

    @from_stored
    def _figures(self) -> list[Figure]:
        return list(page.all_figures(self.summary, self._folder))

    @from_stored
    def _tables(self) -> list[wording.Table]:
        return page.all_tables(self.summary, self._folder)

    @from_stored
    def _page(self) -> str:
        return page.render(self._folder, self.summary)

    def _folder_of_exports(self) -> tuple[Path, str]:
        return self.path, "figures/"

    @from_stored
    def plot(self, figure: str = "regret", ax: Any = None, match: int = 0) -> Any:  # type: ignore[override]
        """Draw "regret", "distribution", "tail", "weights", "losses" or a metric of a match, or any of `figures`."""
        from arena.report.plots import draw

        require_axis(ax)
        metrics = dict(enumerate(self.summary["matches"])).get(match, {"metrics": {}})["metrics"]
        name = f"metric-{list(metrics).index(figure)}" if figure in metrics else figure
        drawn = self.figures.get(name) or self.figures.get(f"match-{match}-{name}")
        if drawn is None:
            raise unknown("figure", figure, [name.removeprefix(f"match-{match}-") for name in self.figures])
        return draw(drawn, ax)

    @from_stored
    def plot_curves(
        self,
        metric: str = "regret",
        ax: Any = None,
        *,
        masters: Sequence[str] = (),
        against: str | None = None,
        log: Literal["", "x", "y", "xy"] = "",
        y_max: float | None = None,
        to: str | Path | None = None,
    ) -> Any:
        """Draw the masters' mean curves with bands, a panel for each adversary, and return the matplotlib figure.

        `to` also saves it, in the format that its suffix names.
        """
        from arena.report.plots import draw_panels, save

        require_axis(ax)
        matches = _only(self.summary["matches"], "master", masters, lambda match: match["master"])
        matches = _only(matches, "adversary", against or (), setting_of)
        if log not in ("", "x", "y", "xy"):
            raise unknown("value of log", log, ["x", "y", "xy"])
        if not isinstance(y_max, Real | None):
            raise InputError(f"y_max must be a number, not {y_max!r:.80}.")
        path = None if to is None else as_path(to, "to")
        if path is not None and (suffix := path.suffix[1:].lower()) not in IMAGES:
            raise unknown("format", suffix, IMAGES)
        options: dict[str, Any] = {"log_x": "x" in log, "log_y": "y" in log, "y_max": y_max}
        charts = [chart._replace(**options) for chart in curves.comparisons(matches, metric, banded=True)]
        if not charts:
            forms = (name for match in matches for name in match["curves"]["means"]["series"])
            raise unknown("curve", metric, dict.fromkeys(["regret", *curves.metrics_of(self.summary), *forms]))
        if len(charts) > (MOST_PANELS if ax is None else 1):
            raise InputError(
                f"There are {len(charts)} panels to draw. Pick one, as in against={setting_of(matches[0])!r}."
            )
        figure = draw_panels(charts, ax, shown=to is None)
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                save(figure, file, suffix)
        return figure

    export = from_stored(Displayed.export)

    @from_stored
    def to_json(self) -> dict[str, Any]:
        """Return what --json prints: the summary without the data of the figures."""
        matches = [{key: part for key, part in match.items() if key != "curves"} for match in self.summary["matches"]]
        rest = {key: part for key, part in self.summary.items() if key not in ("format", "id", "results")}
        explained = {} if self.explanation is None else {"explanation": self.explanation}
        return {"run": str(self.path), **rest, "matches": matches, **explained}

    def __fspath__(self) -> str:
        return str(self.path)

    @from_stored
    def __repr__(self) -> str:
        return f"<Arena run {self.path}. {wording.conclusion(self.summary)}>"


def _only(matches: Sequence[Any], what: str, wanted: Sequence[str], name_of: Callable[[Any], str]) -> list[Any]:
    """Return the matches whose `name_of` is wanted, or all of them if none is named."""
    wanted, known = [wanted] if isinstance(wanted, str) else wanted, dict.fromkeys(map(name_of, matches))
    if strange := [name for name in wanted if name not in known]:
        raise unknown(what, strange[0], known)
    return [match for match in matches if not wanted or name_of(match) in wanted]
