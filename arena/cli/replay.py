"""`arena replay`: play a run again, and say how it compares with its log."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's flags."""
    flags.add_run(parser, trust=True)
    parser.add_argument("--replica", type=flags.whole_or("worst"), metavar="K|worst", help="show it round by round")
    parser.add_argument("--match", type=flags.whole, metavar="M", help="only this match, as numbered in the results")


def execute(arguments: Namespace) -> Answer:
    """Replay the run. The status is 1 for a mismatch."""
    import attrs

    from arena.api import replay

    found = replay(arguments.run, replica=arguments.replica, match=arguments.match, trust=arguments.trust)
    data = {"ok": bool(found), **attrs.asdict(found, recurse=False)}
    return Answer(data, found.lines, 0 if found else 1)
