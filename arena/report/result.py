"""A finished run, as Python sees it."""

import html
from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import polars as pl

from arena.errors import InputError, unknown
from arena.report import page, wording
from arena.report.charts import Figure
from arena.runs.door import as_path
from arena.runs.folder import Folder
from arena.study.conclusions import read_table

FORMATS = ("pdf", "svg", "png")
Method = TypeVar("Method", bound=Callable[..., Any])


def from_stored(method: Method) -> Method:
    """For a method that reads stored values, which may have any shape."""

    @wraps(method)
    def guarded(self: "Result", *arguments: Any, **options: Any) -> Any:
        with self._folder.distrusted():
            return method(self, *arguments, **options)

    return cast(Method, guarded)


class Result:
    """Tables are polars frames. Plots take a matplotlib axis, or make one, and return it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.path: Path = folder.path
        self.summary: dict[str, Any] = folder.summary()
        self._parquet = folder.results.read()  # Now, so that a later extension does not change this result.
        self._rows = folder.manifest["looks"][-1] * len(folder.manifest["matches"])
        self.digest: str = self.summary["digest"]

    @property
    @from_stored
    def violated(self) -> bool:
        return any(bound["verdict"] == "violated" for match in self.summary["matches"] for bound in match["bounds"])

    @cached_property
    def replicas(self) -> pl.DataFrame:
        """A row for each match and replica."""
        return read_table(self._folder, self._parquet, self._rows)

    @property
    def matches(self) -> pl.DataFrame:
        """A row for each match: the tidy table of a sweep or a tournament."""

        def rows(match: dict[str, Any]) -> list[dict[str, Any]]:
            row = {key: match[key] for key in ("experts", "rounds", "replicas", "mean_loss")}
            for name in ("expected_regret", "actual_regret"):
                found = match[name] or {}
                row |= {name: found.get("mean")}
                row |= {f"{name}_{part}": found.get(part) for part in ("low", "high", "standard_error")}
            return [row | {"bound": (match["curves"]["bound"] or {"allowed": [None]})["allowed"][-1]}]

        return self._frame(rows)

    @property
    def verdicts(self) -> pl.DataFrame:
        """A row for each match and bound."""
        keys = ("name", "kind", "delta", "verdict", "tightness", "reason", "replicas_needed", "observed")
        return self._frame(lambda match: [{key: bound.get(key) for key in keys} for bound in match["bounds"]])

    @property
    def quantiles(self) -> pl.DataFrame:
        """Quantiles of the actual regret at each checkpoint, with 95% limits."""
        return self._frame(
            lambda match: [
                {"round": round, "level": q["level"], **{key: q[key][i] for key in ("value", "low", "high")}}
                for q in match["curves"]["quantiles"]
                for i, round in enumerate(match["curves"]["rounds"])
            ]
        )

    @property
    @from_stored
    def growth(self) -> pl.DataFrame:
        """The fitted exponent of regret along each numeric axis of the sweep."""
        fits = self.summary["growth"]
        return pl.DataFrame([{k: v for k, v in fit.items() if k != "point"} | fit["point"] for fit in fits])

    @cached_property
    @from_stored
    def figures(self) -> dict[str, Figure]:
        return {figure.name: figure for figure in page.all_figures(self.summary, self._folder.combination())}

    @from_stored
    def plot(self, figure: str = "regret", ax: Any = None, match: int = 0) -> Any:
        """Draw "regret", "tail", "weights" or "losses" of a match, or any other name in `figures`."""
        from arena.report.plots import draw

        if ax is not None and not hasattr(ax, "plot"):
            raise InputError(f"ax must be a matplotlib axis, not {ax!r:.80}.")
        drawn = self.figures.get(figure) or self.figures.get(f"match-{match}-{figure}")
        if drawn is None:
            raise unknown("figure", figure, [name.removeprefix(f"match-{match}-") for name in self.figures])
        return draw(drawn, ax)

    @from_stored
    def export(self, *formats: str, to: str | Path | None = None, only: Sequence[str] = ()) -> list[Path]:
        """Write every figure, or those named, by default as PDF, SVG and PNG into the run's folder `figures`."""
        from arena.report.export import export

        if strange := [name for name in formats if name not in FORMATS]:
            raise unknown("format", strange[0], FORMATS)
        if strange := [name for name in only if name not in self.figures]:
            raise unknown("figure", strange[0], self.figures)
        root, prefix = (as_path(to, "to"), "") if to else (self.path, "figures/")
        return export([self.figures[name] for name in only or self.figures], root, formats or FORMATS, prefix)

    @from_stored
    def to_json(self) -> dict[str, Any]:
        """What --json prints: the summary without the data of the figures."""
        matches = [{key: part for key, part in match.items() if key != "curves"} for match in self.summary["matches"]]
        rest = {key: part for key, part in self.summary.items() if key not in ("format", "id", "results")}
        return {"run": str(self.path), **rest, "matches": matches}

    def __fspath__(self) -> str:
        return str(self.path)

    @from_stored
    def __repr__(self) -> str:
        return f"<Arena run {self.path}. {wording.conclusion(self.summary)}>"

    @from_stored
    def _repr_html_(self) -> str:
        document = html.escape(page.render(self._folder, self.summary))
        return f'<iframe sandbox srcdoc="{document}" style="width:100%;height:760px;border:0"></iframe>'

    @from_stored
    def _frame(self, rows_of: Any) -> pl.DataFrame:
        rows = [
            {
                "match": index,
                "master": match["master"],
                "adversary": match["adversary"],
                **match["point"],
                **row,
            }
            for index, match in enumerate(self.summary["matches"])
            for row in rows_of(match)
        ]
        return pl.DataFrame(rows, infer_schema_length=None)
