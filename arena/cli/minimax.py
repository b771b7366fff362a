"""`arena minimax`: the least worst-case regret, or the least tail, that any master can guarantee."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--experts", type=flags.whole, default=2, metavar="N", help="default 2")
    add("--rounds", type=flags.whole, default=100, metavar="T", help="default 100")
    add("--exceed", type=float, metavar="X", help="find the least probability that the regret reaches X")
    add("--levels", type=flags.whole, metavar="M", help="solve that tail for losses in steps of 1/M (default 1)")
    add("--out", metavar="DIR", help="write the curve there as PDF, SVG and PNG, and its table as LaTeX")


def execute(arguments: Namespace) -> Answer:
    from arena.api import minimax

    found = minimax(arguments.experts, arguments.rounds, exceed=arguments.exceed, levels=arguments.levels)
    if arguments.out:
        found.export("pdf", "svg", "png", "tex", to=arguments.out)
    return Answer(found, found.lines)
