"""arena worst-case"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arena.cli import flags
from arena.cli.answer import Answer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--master", required=True, metavar="SPEC")
    parser.add_argument("--experts", type=flags.whole, default=2, metavar="N", help="default 2")
    parser.add_argument("--rounds", type=flags.whole, default=100, metavar="T", help="default 100")
    parser.add_argument("--search", action="store_true", help="search even where an exact answer is possible")
    parser.add_argument("--seed", type=flags.whole, default=0, metavar="S", help="of the search (default 0)")
    flags.add_out(parser)


def execute(arguments: Namespace) -> Answer:
    from arena.api import worst_case
    from arena.report.terminal import render
    from arena.report.wording import Table, count, with_error

    options = {name: getattr(arguments, name) for name in ("experts", "rounds", "search", "seed", "out")}
    found = worst_case(arguments.master, **options)

    def display() -> Iterator[Any]:
        rows = [
            [
                f"worst regret, {'exact over 0/1 losses' if found['exact'] else 'found by search'}",
                f"{found['regret']:.9g}" if found["low"] is None else with_error(found | {"mean": found["regret"]}),
            ]
        ]
        if found["bound"]:
            rows.append([f"the master's bound, {found['bound']['name']}", f"{found['bound']['allowed']:.6g}"])
        if found["minimax"]:
            how = "" if found["minimax"]["exact"] else ", asymptotic"
            rows.append([f"minimax regret of any master{how}", f"{found['minimax']['regret']:.6g}"])
        title = f"{found['master']}, {count(found['experts'], 'expert')}, {count(found['rounds'], 'round')}"
        yield from render(Table(title, ["", "regret"], rows, {1}))
        yield found["note"]
        yield f"Witness: {Path(found['run'])}"
        for violation in found["violations"]:
            length = count(len(violation["losses"]), "round")
            yield ""
            yield f"VIOLATED: '{violation['bound']}' in {length}: {violation['reason']}."
            shown = " ".join(f"({', '.join(f'{loss:g}' for loss in row)})" for row in violation["losses"][:30])
            yield f"Losses: {shown}{' ...' if len(violation['losses']) > 30 else ''}"
            yield f"Counter-example: {violation['run']}"
        if found["hunted"] and not found["violations"]:
            yield f"The search found no violation of {', '.join(found['hunted'])}."
        yield from (f"'{each['bound']}' was not hunted: {each['reason']}." for each in found["not_hunted"])
        if not (found["hunted"] or found["not_hunted"] or found["violations"]):
            yield "It states no bound."

    return Answer(found, display, int(bool(found["violations"])))
