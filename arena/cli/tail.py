"""`arena tail`: estimate the probability of a far deviation, and compare it with the bounds."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_game(parser)
    flags.add_workers(parser)
    add = parser.add_argument
    add("--exceed", type=float, required=True, metavar="D", help="the threshold")
    add("--delta", dest="deltas", type=float, action="append", metavar="P", help="for the master's own tail bounds")
    add(
        "--of",
        "--metric",
        default="deviation",
        metavar="SPEC",
        help="deviation, which is actual less expected loss (the default); regret; or any metric",
    )


def execute(arguments: Namespace) -> Answer:
    from arena.api import estimate_tail
    from arena.scenario.claims import require_tail_bounds
    from arena.scenario.plan import plan
    from arena.scenario.scenario import Scenario

    scenario = Scenario(**flags.scenario_fields(arguments))
    require_tail_bounds(plan(scenario).matches[0])
    found = estimate_tail(scenario, arguments.exceed, arguments.of, workers=arguments.workers)
    return Answer(found, found.lines, int(any(bound["violated"] for bound in found.bounds)))
