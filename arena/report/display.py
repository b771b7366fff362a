"""How every answer is shown: printed as in the terminal, displayed in a notebook, plotted and exported."""

import html
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from arena.errors import InputError, unknown
from arena.files import as_path
from arena.report import page, tex
from arena.report.charts import Figure
from arena.report.wording import Table

IMAGES = ("pdf", "svg", "png")


class Displayed:
    """An answer with text, figures and tables. A subclass gives those, and inherits the ways to show them."""

    def lines(self) -> Iterable[str | Table]:
        """Yield what the terminal shows."""
        raise NotImplementedError

    def _figures(self) -> Iterable[Figure]:
        raise NotImplementedError

    def _tables(self) -> Iterable[Table]:
        return (part for part in self.lines() if isinstance(part, Table))

    def _page(self) -> str:
        return page.render_answer(self.lines(), self.figures.values())

    def _folder_of_exports(self) -> tuple[Path, str]:
        """Return the default place of exported files, as a root and the start of each name below it."""
        raise InputError("This answer has no folder of its own. Name one, as in export(to='paper').")

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """Every figure, by name."""
        return {figure.name: figure for figure in self._figures()}

    def plot(self, figure: str | None = None, ax: Any = None) -> Any:
        """Draw one of `figures`, by default the first, on a matplotlib axis or a new one, and return the axis."""
        from arena.report.plots import draw

        require_axis(ax)
        if not self.figures:
            raise InputError("This answer has no figure.")
        if figure is not None and figure not in self.figures:
            raise unknown("figure", figure, self.figures)
        return draw(self.figures[figure or next(iter(self.figures))], ax)

    def export(self, *formats: str, to: str | Path | None = None, only: str | Sequence[str] = ()) -> list[Path]:
        """Write the figures as "pdf", "svg" and "png" (the default), and the tables as "tex". `only` names some."""
        if strange := [name for name in formats if name not in (*IMAGES, "tex")]:
            raise unknown("format", strange[0], [*IMAGES, "tex"])
        tables = tex.by_name(self._tables()) if "tex" in formats else {}
        only = [only] if isinstance(only, str) else only
        if strange := [name for name in only if name not in self.figures and name not in tables]:
            raise unknown("figure", strange[0], [*self.figures, *tables])
        root, prefix = (as_path(to, "to"), "") if to else self._folder_of_exports()
        written = tex.export({name: tables[name] for name in only if name in tables} or tables, root, prefix)
        if images := [name for name in formats or IMAGES if name in IMAGES]:
            from arena.report.plots import export

            figures = [self.figures[name] for name in only if name in self.figures] or self.figures.values()
            written += export(figures, root, images, prefix)
        return written

    def __str__(self) -> str:
        from arena.report.terminal import as_text

        return as_text(self.lines())

    def _repr_html_(self) -> str:
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox srcdoc="{html.escape(self._page())}" style="{style}"></iframe>'


def require_axis(ax: Any) -> None:
    if ax is not None and not hasattr(ax, "plot"):
        raise InputError(f"ax must be a matplotlib axis, not {ax!r:.80}.")


class Findings(Displayed, dict[str, Any]):
    """A frozen answer whose entries are attributes too. As a dict, it is its own JSON."""

    if not TYPE_CHECKING:  # A type checker is to know only the attributes that a subclass declares.

        def __getattr__(self, name: str) -> Any:
            if name not in self:
                raise AttributeError(f"{type(self).__name__} has no '{name}'", name=name, obj=self)
            return self[name]

    def _refuse(self, *change: Any, **more: Any) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} cannot be changed. Change dict(it) instead.")

    __setitem__ = __delitem__ = __setattr__ = __ior__ = update = pop = popitem = clear = setdefault = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def __dir__(self) -> list[str]:
        return [*self, "export", "figures", "plot"]

    def __repr__(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
