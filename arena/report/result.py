"""A finished run, as Python sees it."""

import html
from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import polars as pl

from arena.errors import InputError, unknown
from arena.files import as_path, replacing
from arena.report import curves, frames, page, wording
from arena.report.charts import Figure
from arena.results.comparisons import setting_of
from arena.results.types import Summary
from arena.running.conclusions import read_table
from arena.store.folder import Folder

FORMATS = ("pdf", "svg", "png")
MOST_PANELS = 36  # In one figure of curves: six by six.
Method = TypeVar("Method", bound=Callable[..., Any])


def from_stored(method: Method) -> Method:
    """Decorate a method that reads stored values, so that a damaged one gives a message and no traceback."""

    @wraps(method)
    def guarded(self: "Result", *arguments: Any, **options: Any) -> Any:
        with self._folder.distrusted():
            return method(self, *arguments, **options)

    return cast(Method, guarded)


class Result:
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

    @cached_property
    @from_stored
    def figures(self) -> dict[str, Figure]:
        """Every figure of the run, by name."""
        return {figure.name: figure for figure in page.all_figures(self.summary, self._folder)}

    @from_stored
    def plot(self, figure: str = "regret", ax: Any = None, match: int = 0) -> Any:
        """Draw "regret", "distribution", "tail", "weights", "losses" or a metric of a match, or any of `figures`."""
        from arena.report.plots import draw

        _require_axis(ax)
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

        _require_axis(ax)
        matches = _only(self.summary["matches"], "master", masters, lambda match: match["master"])
        matches = _only(matches, "adversary", against or (), setting_of)
        if log not in ("", "x", "y", "xy"):
            raise unknown("value of log", log, ["x", "y", "xy"])
        if not isinstance(y_max, Real | None):
            raise InputError(f"y_max must be a number, not {y_max!r:.80}.")
        if to is not None and (suffix := as_path(to, "to").suffix[1:].lower()) not in FORMATS:
            raise unknown("format", suffix, FORMATS)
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
        if to is not None:
            Path(to).parent.mkdir(parents=True, exist_ok=True)
            with replacing(Path(to)) as file:
                save(figure, file, suffix)
        return figure

    @from_stored
    def export(self, *formats: str, to: str | Path | None = None, only: Sequence[str] = ()) -> list[Path]:
        """Write every figure, or those named, by default as PDF, SVG and PNG into the run's folder `figures`."""
        from arena.report.plots import export

        if strange := [name for name in formats if name not in FORMATS]:
            raise unknown("format", strange[0], FORMATS)
        if strange := [name for name in only if name not in self.figures]:
            raise unknown("figure", strange[0], self.figures)
        root, prefix = (as_path(to, "to"), "") if to else (self.path, "figures/")
        return export([self.figures[name] for name in only or self.figures], root, formats or FORMATS, prefix)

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

    @from_stored
    def _repr_html_(self) -> str:
        document = html.escape(page.render(self._folder, self.summary))
        return f'<iframe sandbox srcdoc="{document}" style="width:100%;height:760px;border:0"></iframe>'


def _require_axis(ax: Any) -> None:
    if ax is not None and not hasattr(ax, "plot"):
        raise InputError(f"ax must be a matplotlib axis, not {ax!r:.80}.")


def _only(matches: Sequence[Any], what: str, wanted: Sequence[str], name_of: Callable[[Any], str]) -> list[Any]:
    """Return the matches whose `name_of` is wanted, or all of them if none is named."""
    wanted, known = [wanted] if isinstance(wanted, str) else wanted, dict.fromkeys(map(name_of, matches))
    if strange := [name for name in wanted if name not in known]:
        raise unknown(what, strange[0], known)
    return [match for match in matches if not wanted or name_of(match) in wanted]
