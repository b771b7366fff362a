"""Figures as files, for a paper."""

from collections.abc import Iterable
from pathlib import Path

from arena.report.charts import Figure
from arena.report.plots import draw, new_figure, save, size_of
from arena.runs.files import StoredFile


def export(figures: Iterable[Figure], root: Path, formats: Iterable[str], prefix: str = "") -> list[Path]:
    written = []
    for figure in figures:
        canvas = new_figure(size_of(figure), shown=False)
        draw(figure, canvas.subplots(), legend_below=True)
        for suffix in formats:
            target = StoredFile(root, f"{prefix}{figure.name}.{suffix}")
            with target.replacing() as file:
                save(canvas, file, suffix)
            written.append(target.path)
    return written
