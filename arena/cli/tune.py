"""`arena tune`: find the parameters of a master that have the least worst case."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from arena.cli import worst_case
from arena.cli.output import Answer
from arena.errors import InputError


def named_range(text: str) -> tuple[str, tuple[float, float]]:
    """Parse NAME=LOW..HIGH."""
    try:
        name, ends = text.split("=")
        low, high = map(float, ends.split(".."))
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not NAME=LOW..HIGH, such as eta=0.01..10") from None
    return name.strip().replace("-", "_"), (low, high)


def add_arguments(parser: ArgumentParser) -> None:
    worst_case.add_arguments(parser)
    parser.add_argument(
        "--vary",
        type=named_range,
        action="append",
        required=True,
        metavar="NAME=LOW..HIGH",
        help="a parameter of the master and its range; give one or two",
    )


def execute(arguments: Namespace) -> Answer:
    from arena.api import tune

    vary = dict(arguments.vary)
    if len(vary) < len(arguments.vary) or len(vary) > 2:
        raise InputError("Give --vary for one parameter, or for two different ones.")
    found = tune(arguments.master, vary, **{name: getattr(arguments, name) for name in worst_case.OPTIONS})
    return Answer(found, found.lines, int(bool(found.worst_case.violations)))
