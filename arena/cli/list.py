"""arena list"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli.answer import Answer

KINDS = ("masters", "adversaries", "experts", "losses", "decisions")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", choices=KINDS, help="only this kind")


def execute(arguments: Namespace) -> Answer:
    from arena.plugins.catalogue import catalogue
    from arena.report.terminal import render
    from arena.report.wording import Table

    listing = {
        kind: entries for kind, entries in catalogue().items() if arguments.kind in (None, kind) or kind == "problems"
    }

    def display() -> Iterator[Any]:
        for kind in filter(listing.get, KINDS):
            rows = [[entry["name"], _about(entry)] for entry in listing[kind]]
            yield from render(Table(kind.capitalize(), ["name", "what it is; its parameters, the default first"], rows))
        yield from (f"Problem: {problem}" for problem in listing["problems"])

    return Answer(listing, display)


def _about(entry: dict[str, Any]) -> str:
    role = f" ({entry['sight']}; sets the {entry['sets']})" if "sight" in entry else ""
    parameters = "  ".join(f"{name}={values}" for name, values in entry["parameters"].items())
    return f"{entry['summary']}{role}\n  {parameters}".strip()
