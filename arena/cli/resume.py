"""`arena resume`: finish an interrupted run, or extend a finished one."""

from argparse import ArgumentParser, Namespace

from arena.cli import flags
from arena.cli.output import Answer
from arena.cli.run import answer


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run(parser, trust=True)
    parser.add_argument("--replicas", type=flags.whole, metavar="R", help="extend the study to this many")
    flags.add_run_options(parser)


def execute(arguments: Namespace) -> Answer:
    from arena.api import resume
    from arena.store.folder import Folder

    options = {name: getattr(arguments, name) for name in ("replicas", "trust", "workers", "cluster", "engine")}
    result = resume(arguments.run, **options)
    with Folder(result.path).distrusted():  # A summary of format 1 is shown as it was stored.
        shown = answer(result)
        lines = list(shown.display())
    return Answer(shown.data, lambda: lines, shown.status)
