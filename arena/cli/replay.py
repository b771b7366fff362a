"""arena replay"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli import flags
from arena.cli.answer import Answer

COLUMNS = (
    "round",
    "advice",
    "weights",
    "choice",
    "vector",
    "prediction",
    "outcome",
    "losses",
    "seen",
    "expected_loss",
    "actual_loss",
)
MOST_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run(parser, trust=True)
    parser.add_argument("--replica", type=flags.whole_or("worst"), metavar="K|worst", help="show it round by round")
    parser.add_argument("--match", type=flags.whole, metavar="M", help="only this match, as numbered in the results")


def execute(arguments: Namespace) -> Answer:
    import attrs

    from arena.api import replay
    from arena.report import wording
    from arena.runs.compare import TOLERANCE

    found = replay(arguments.run, replica=arguments.replica, match=arguments.match, trust=arguments.trust)

    def display() -> Iterator[Any]:
        for shown in found.replicas:
            yield f"#{shown['match']} {wording.title_of(shown)}, replica {shown['replica']}"
            yield from _lines(shown["rounds"])
            regrets = (_cell(shown[key]) for key in ("actual_regret", "expected_regret"))
            yield from ("Its actual regret is {}, and its expected regret {}.".format(*regrets), "")
        if not found.exact:
            yield f"Compared within {TOLERANCE:g}, not bit for bit, since these differ: {'; '.join(found.differences)}."
        if found.mismatch is None:
            how = "bit for bit" if found.exact else "within the tolerance"
            yield f"Replayed {wording.count(found.blocks, 'block')} of {found.run}: every round matches {how}."
            if found.conclusions:
                yield f"The stored {'results' if found.note else 'results and verdicts'} follow from those rounds."
        else:
            place = [
                f"{key} {found.mismatch[key]}" for key in ("match", "block", "round") if found.mismatch[key] is not None
            ]
            yield f"Mismatch in {', '.join(place) or found.run}: {found.mismatch['difference']}."
        if found.note:
            yield found.note

    return Answer({"ok": bool(found), **attrs.asdict(found, recurse=False)}, display, int(not found))


def _lines(rounds: list[dict[str, Any]]) -> Iterator[str]:
    """Plain aligned text, since a replica may have a million rounds."""
    columns = [name for name in COLUMNS if any(name in entry for entry in rounds)]
    rows = [columns, *([_cell(entry.get(name)) for name in columns] for entry in rounds)]
    widths = [max(len(row[index]) for row in rows) for index in range(len(columns))]
    return ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_cell, value[:MOST_SHOWN])) + (" ..." if len(value) > MOST_SHOWN else "")
    if value is None or value != value:
        return "-"
    return f"{value:.0f}" if value % 1 == 0 or abs(value) >= 1e3 else f"{value:.3f}"
