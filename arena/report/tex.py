"""Tables for LaTeX, in the style of booktabs."""

import re
from collections.abc import Iterable
from pathlib import Path

from arena.errors import printable
from arena.report.wording import Table
from arena.store.files import StoredFile

ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After a row's end, they would be taken for options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "±": r"$\pm$",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}
LONGEST_CELL = 28  # Characters. A column with more is wrapped.


def escaped(text: str) -> str:
    r"""Return LaTeX that prints the text as it is.

    >>> print(escaped("a_b <= 5% -- $x"))
    a\_b $<$= 5\% -{}- \$x
    """
    return re.sub("-(?=-)", "-{}", "".join(ESCAPES.get(character, character) for character in printable(text)))


def as_tex(table: Table) -> str:
    """Return a table environment, with the table's title as its caption."""
    columns = list(zip(table.header, *table.rows, strict=True))
    is_long = [
        place not in table.numeric and max(map(len, cells)) > LONGEST_CELL for place, cells in enumerate(columns)
    ]
    wrapped = f"p{{{0.5 / max(1, sum(is_long)):.2f}\\linewidth}}"
    kinds = ["r" if place in table.numeric else wrapped if long else "l" for place, long in enumerate(is_long)]

    def row(cells: Iterable[str]) -> str:
        texts = (_number(cell) if place in table.numeric else escaped(cell) for place, cell in enumerate(cells))
        return f"    {' & '.join(texts)} \\\\"

    lines = [
        r"% It needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"  \centering\small",
        rf"  \caption{{{escaped(table.title)}}}",
        rf"  \begin{{tabular}}{{{''.join(kinds)}}}",
        *(r"    \toprule", row(table.header), r"    \midrule", *map(row, table.rows), r"    \bottomrule"),
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _number(text: str) -> str:
    """Return a cell of numbers, with real minus signs."""
    return re.sub(r"-(?=\d)", "$-$", escaped(text))


def export(tables: Iterable[Table], root: Path, prefix: str = "") -> list[Path]:
    """Write each table into a file that is named by the first words of its title, and return the paths."""
    written: list[Path] = []
    for table in tables:
        name = "-".join(["table", *re.findall("[a-z]+", table.title.lower().partition(",")[0])[:3]])
        namesakes = sum(path.stem.rstrip("-0123456789") == name for path in written)
        target = StoredFile(root, f"{prefix}{name}{f'-{namesakes + 1}' if namesakes else ''}.tex")
        target.write(as_tex(table).encode())
        written.append(target.path)
    return written
