"""Tables for LaTeX, in the style of booktabs."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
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
GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega "
    "Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
ESCAPES |= {
    letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθκλμνξπρστφχψωΓΔΘΛΠΣΦΨΩ", GREEK_NAMES.split(), strict=True)
}
LINE = 80  # Characters of footnote size that fit the text of the class `article`.
GAP = 2  # Characters between two columns.
PAGE = 48  # Lines of a table that fit a page. A longer table is continued in another float.


def escaped(text: str) -> str:
    r"""Return LaTeX that prints the text as it is.

    >>> print(escaped("a_b <= 5% -- $x"))
    a\_b $<$= 5\% -{}- \$x
    """
    return re.sub("-(?=-)", "-{}", "".join(ESCAPES.get(character, character) for character in printable(text)))


def as_tex(table: Table) -> str:
    """Return table environments that fit a page, with the table's title as their caption."""
    widths = _widths(table)
    pages: list[list[Sequence[str]]] = [[]]
    used = 0
    for row in table.rows:
        height = max(len(textwrap.wrap(cell, width)) for cell, width in zip(row, widths, strict=True))
        if used + height > PAGE and pages[-1]:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += height
    parts = (table._replace(rows=rows, title=table.title + " (continued)" * (i > 0)) for i, rows in enumerate(pages))
    return "% It needs \\usepackage{booktabs}.\n" + "".join(_float(part, widths) for part in parts)


def _widths(table: Table) -> list[int]:
    """Return each column's width in characters. The widest columns of text give way, down to their longest word."""
    columns = [[*name.split(), *(row[place] for row in table.rows)] for place, name in enumerate(table.header)]
    widths = [max([1, *map(len, cells)]) for cells in columns]
    least = [max([1, *(len(word) for cell in cells for word in cell.split())]) for cells in columns]
    for _ in range(sum(widths) + GAP * len(widths) - LINE):
        flexible = [place for place, width in enumerate(widths) if place not in table.numeric and width > least[place]]
        if flexible:
            widths[max(flexible, key=widths.__getitem__)] -= 1
    return widths


def _float(table: Table, widths: list[int]) -> str:
    def kind(place: int) -> str:
        if all(len(row[place]) <= widths[place] for row in table.rows):
            return "r" if place in table.numeric else "l"
        return rf"p{{{widths[place] / LINE:.2f}\linewidth}}"

    def heading(name: str, width: int) -> str:
        lines = list(map(escaped, textwrap.wrap(name, width, break_long_words=False, break_on_hyphens=False)))
        return "".join(lines) if len(lines) < 2 else r"\shortstack{" + r"\\".join(lines) + "}"

    def row(cells: Iterable[str]) -> str:
        return f"    {' & '.join(cells)} \\\\"

    body = (
        [_number(x) if place in table.numeric else escaped(x) for place, x in enumerate(each)] for each in table.rows
    )
    lines = [
        r"\begin{table}",
        rf"  \caption{{{escaped(table.title)}}}",
        r"  \centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"  \begin{{tabular}}{{{''.join(map(kind, range(len(widths))))}}}",
        r"    \toprule",
        row(map(heading, table.header, widths)),
        r"    \midrule",
        *map(row, body),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _number(text: str) -> str:
    """Return a cell of numbers, with real minus signs."""
    return re.sub(r"-(?=\d)", "$-$", escaped(text))


def by_name(tables: Iterable[Table]) -> dict[str, Table]:
    """Return the tables by the names of their files. Those that share a name are numbered."""
    named, seen = {}, Counter[str]()
    for table in tables:
        seen[table.name] += 1
        named[f"table-{table.name}" + (f"-{seen[table.name]}" if seen[table.name] > 1 else "")] = table
    return named


def export(tables: dict[str, Table], root: Path, prefix: str = "") -> list[Path]:
    """Write each table into the file of its name under `root`, and return the paths."""
    files = [StoredFile(root, f"{prefix}{name}.tex") for name in tables]
    for file, table in zip(files, tables.values(), strict=True):
        file.write(as_tex(table).encode())
    return [file.path for file in files]
