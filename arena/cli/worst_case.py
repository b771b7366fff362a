"""`arena worst-case`: verify or refute a master's bounds, and find its worst adversary."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer

OPTIONS = ("experts", "rounds", "feedback", "metric", "exceed", "deltas", "levels", "search", "seed", "out")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--master", required=True, metavar="SPEC")
    add("--experts", type=flags.whole, default=2, metavar="N", help="default 2")
    add("--rounds", type=flags.whole, default=100, metavar="T", help="default 100")
    add("--feedback", default="full", metavar="SPEC", help="full (the default), bandit, graph:... or labels:p=P")
    add("--metric", default="regret", metavar="SPEC", help="what to make as large as possible (default regret)")
    add("--exceed", type=float, metavar="X", help="find the largest probability that it reaches X")
    add("--delta", dest="deltas", type=float, action="append", default=[], metavar="P", help="judge tail bounds at P")
    add("--levels", type=flags.whole, metavar="M", help="ask about losses in steps of 1/M alone, not all of [0, 1]")
    add("--search", action="store_true", help="solve nothing, and only search")
    add("--seed", type=flags.whole, default=0, metavar="S", help="of the search (default 0)")
    flags.add_out(parser)


def execute(arguments: Namespace) -> Answer:
    from arena.api import worst_case

    found = worst_case(arguments.master, **{name: getattr(arguments, name) for name in OPTIONS})
    return Answer(found, found.lines, int(bool(found.violations)))
