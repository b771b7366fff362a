"""arena tail"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli import flags
from arena.cli.answer import Answer


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_game(parser)
    parser.add_argument("--exceed", type=float, required=True, metavar="D", help="the threshold")
    parser.add_argument(
        "--of",
        choices=("deviation", "regret"),
        default="deviation",
        help="actual less expected loss (the default), or the actual regret",
    )


def execute(arguments: Namespace) -> Answer:
    from arena.report.terminal import render
    from arena.report.wording import Table
    from arena.study.probes.tail import estimate_tail
    from arena.study.scenario import Scenario

    scenario = Scenario(**flags.scenario_fields(arguments))
    found = estimate_tail(scenario, arguments.exceed, arguments.of)

    def display() -> Iterator[Any]:
        event = f"P[{'u - l' if found['of'] == 'deviation' else 'regret'} >= {found['exceed']:g}]"
        yield f"{found['master']} against {found['adversary']}"
        yield f"{event} = {found['probability']:.4g}, with the 95% interval [{found['low']:.4g}, {found['high']:.4g}]"
        paths = f"in effect {found['effective_paths']:,.0f} of {found['replicas']:,} paths carry the weight"
        yield from (f"Tilt {found['tilt']:.3g}; {paths}.", *filter(None, [found["warning"]]), "")
        rows = [
            [
                bound["name"],
                f"not-applicable: {bound['reason']}" if bound["reason"] else f"{bound['probability']:.4g}",
            ]
            for bound in found["bounds"]
        ]
        yield from render(Table("What the bounds allow", ["bound", f"{event} is at most"], rows))

    return Answer(found, display)
