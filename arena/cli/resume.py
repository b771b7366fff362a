"""arena resume"""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.answer import Answer
from arena.cli.run import answer


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run(parser, trust=True)
    parser.add_argument("--replicas", type=flags.whole, metavar="R", help="extend the study to this many")
    flags.add_means(parser)


def execute(arguments: Namespace) -> Answer:
    from arena.api import resume

    options = {name: getattr(arguments, name) for name in ("replicas", "trust", "workers", "cluster")}
    return answer(resume(arguments.run, **options))
