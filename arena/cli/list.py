"""`arena list`: show the catalogue, or explain one of its entries."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli.output import Answer
from arena.errors import unknown

KINDS = ("masters", "adversaries", "experts", "losses", "decisions", "metrics", "feedback", "games")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help=f"a player to explain, or one of {', '.join(KINDS)}")


def execute(arguments: Namespace) -> Answer:
    from arena.plugins.catalogue import catalogue
    from arena.report.wording import Table

    listing = catalogue()
    if arguments.name in KINDS:
        listing = {kind: listing[kind] for kind in (arguments.name, "problems")}
    elif arguments.name:
        return _explain(arguments.name, listing)

    def display() -> Iterator[Any]:
        for kind in KINDS:
            if not listing.get(kind):
                continue
            rows = [row for entry in listing[kind] for row in _rows(entry)]
            yield Table(kind.capitalize(), ["name", "what it is; its parameters, the default first"], rows)
        yield from (f"Problem: {problem}" for problem in listing["problems"])

    return Answer(listing, display)


def _rows(entry: dict[str, Any]) -> list[list[str]]:
    role = f" ({entry['sight']}; sets the {entry['sets']})" if "sight" in entry else ""
    parameters = "  ".join(f"{name}={values}" for name, values in entry["parameters"].items())
    heading = [entry["name"], entry["summary"] + role]
    return [heading, ["", f"  {parameters}"]] if parameters else [heading]


def _explain(name: str, listing: dict[str, list[Any]]) -> Answer:
    from arena.plugins import registry
    from arena.plugins.catalogue import PLURALS, explanation
    from arena.report.wording import Table

    found = [
        {"kind": kind, **explanation(registry.find(kind, name))} | next(e for e in listing[plural] if e["name"] == name)
        for kind, plural in PLURALS.items()
        if name in registry.entries(kind)
    ]
    if not found:
        raise unknown("name", name, [*KINDS, *(entry["name"] for kind in KINDS for entry in listing[kind])])

    def display() -> Iterator[Any]:
        for entry in found:
            yield from (f"{name} ({entry['kind']}): {entry['summary']}", "", *entry["about"].split("\n"), "")
            rows = [[key, values, entry["notes"].get(key, "")] for key, values in entry["parameters"].items()]
            if rows:
                yield Table("Parameters", ["name", "values, the default first", ""], rows)

    return Answer({"entries": found}, display)
