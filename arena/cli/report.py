"""`arena report`: write a run's page again, and export its figures and tables."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run(parser, trust=False)
    parser.add_argument(
        "--export", nargs="+", metavar="FORMAT", help="pdf, svg or png for figures, tex for tables; or none"
    )
    parser.add_argument("--figure", action="append", default=[], metavar="NAME", help="such as match-0-regret")
    parser.add_argument("--out", metavar="DIR", help="where the figures go (default RUN/figures)")


def execute(arguments: Namespace) -> Answer:
    from arena.api import load
    from arena.report.page import write_page
    from arena.store.folder import Folder

    result = load(arguments.run)
    formats = [name.lower() for word in arguments.export or () for name in word.split(",")]
    figures = [] if formats == ["none"] else result.export(*formats, to=arguments.out, only=arguments.figure)
    folder = Folder(result.path)
    with folder.distrusted():
        page = write_page(folder)
    lines = [f"Report: {page}"]
    if figures:
        lines.append(f"Exported: {len(figures)} files in {figures[0].parent}")
    return Answer({"run": str(result.path), "report": str(page), "figures": list(map(str, figures))}, lambda: lines)
