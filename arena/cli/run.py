"""`arena run`: play a scenario, given by flags or by a script, and check its bounds."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from arena.cli import flags
from arena.cli.output import Answer
from arena.errors import InputError

if TYPE_CHECKING:
    from arena.report.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("script", nargs="?", metavar="SCENARIO.py", help="a script that defines `scenario`; flags override it")
    flags.add_game(parser)
    add("--decisions", metavar="SPEC", help="a decision set in place of experts, such as grid:rows=3")
    add("--gradient", action="store_true", default=None, help="masters learn from the linearised loss")
    add("--delta", dest="deltas", type=float, action="append", metavar="P", help="check tail bounds at this level")
    add("--error-rate", type=float, metavar="P", help="for all statistical verdicts together (default 0.05)")
    add("--sweep", action="append", metavar="AXIS=A,B", help="such as rounds=100,1000 or master.rate=time,static")
    add("--metric", dest="metrics", action="append", metavar="SPEC", help="measure this too, such as swap")
    add("--curve-points", type=flags.whole_or("all"), metavar="N|all", help="rounds that a curve keeps (default 2000)")
    add("--game", metavar="FILE|SPEC", help="a matrix game for the players, or a kind of game from a plug-in")
    add("--player", dest="players", action="append", metavar="SPEC", help="a master that plays the matrix game")
    add("--feed", choices=("expected", "draws"), help="losses at the other players' weights (the default) or draws")
    add("--alternate", action="store_true", default=None, help="two players learn in turn")
    add("--trace", type=flags.whole_or("all"), metavar="N|all", help="replicas logged in full (default 1)")
    flags.add_out(parser)
    flags.add_run_options(parser)


def execute(arguments: Namespace) -> Answer:
    if not (arguments.script or arguments.game or (arguments.masters and arguments.adversaries)):
        raise InputError(
            "Give a scenario script, --master and --adversary, or --game and --player. 'arena list' shows the choices."
        )
    from arena.api import run
    from arena.plugins.sources import load_file
    from arena.plugins.specs import split
    from arena.running.manifest import scenario_in

    fields = flags.scenario_fields(arguments)
    script = load_file(Path(arguments.script)) if arguments.script else None
    if "sweep" in fields:
        sweep = scenario_in(script).sweep if script else {}
        axes = (text.partition("=") for text in fields["sweep"])
        fields["sweep"] = sweep | {axis: split(values) for axis, _, values in axes}
    options = {name: getattr(arguments, name) for name in ("out", "workers", "cluster", "engine")}
    return answer(run(arguments.script, **options, **fields))


def answer(result: "Result") -> Answer:
    """Return what the command prints of a finished run. The status is 1 if a bound was violated."""
    return Answer(result.to_json(), result.lines, int(result.violated))
