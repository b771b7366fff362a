"""`arena tail`: estimate the probability of a far deviation, and compare it with the bounds."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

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
    from arena.far_tails.estimate import estimate_tail
    from arena.report.terminal import render
    from arena.report.wording import Table
    from arena.scenario.claims import require_tail_bounds
    from arena.scenario.plan import plan
    from arena.scenario.scenario import Scenario

    scenario = Scenario(**flags.scenario_fields(arguments))
    require_tail_bounds(plan(scenario).matches[0])
    found = estimate_tail(scenario, arguments.exceed, arguments.of, workers=arguments.workers)

    def display() -> Iterator[Any]:
        event = f"P[{'u - l' if found['of'] == 'deviation' else found['of']} >= {found['exceed']:g}]"
        yield f"{found['master']} against {found['adversary']}"
        relation = "=" if found["reliable"] else "is at least about"
        limits = f"[{found['low']:.4g}, {found['high']:.4g}]"
        yield f"{event} {relation} {found['probability']:.4g}, with the 95% limits {limits}"
        paths = f"in effect {found['effective_paths']:,.0f} of {found['replicas']:,} paths carry the weight"
        luck = ", and the other players' luck is tilted too" if found["tilts_luck"] else ""
        yield f"The master's tilt is {found['tilt']:.3g}{luck}; {paths}."
        if found["warning"]:
            yield found["warning"]
        yield ""
        rows = [[bound["name"], _allowance(bound)] for bound in found["bounds"]]
        if rows:
            yield from render(Table("What the bounds allow", ["bound", f"{event} is at most"], rows))

    return Answer(found, display, int(any(bound["violated"] for bound in found["bounds"])))


def _allowance(bound: dict[str, Any]) -> str:
    failure = bound["failure"]
    if failure and failure["low"] > failure["delta"]:
        return (
            f"VIOLATED: it fails with a probability of at least {failure['low']:.3g}, and claims {failure['delta']:g}"
        )
    if bound["reason"]:
        return f"not-applicable: {bound['reason']}"
    violated = ": VIOLATED, since the lower limit is above it" if bound["violated"] else ""
    return f"{bound['probability']:.4g}{violated}"
