"""Figures as files, for a paper."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib
import matplotlib.figure

from arena.report.charts import Figure
from arena.report.plots import draw, size_of
from arena.runs.door import StoredFile


def export(figures: Iterable[Figure], root: Path, formats: Iterable[str], prefix: str = "") -> list[Path]:
    written = []
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Journals refuse the default Type 3 fonts.
        for figure in figures:
            canvas = matplotlib.figure.Figure(figsize=size_of(figure), layout="constrained")
            draw(figure, canvas.subplots(), legend_below=True)
            for suffix in formats:
                target = StoredFile(root, f"{prefix}{figure.name}.{suffix}")
                with target.replacing() as file:
                    canvas.savefig(file, format=suffix, dpi=200)
                written.append(target.path)
    return written
