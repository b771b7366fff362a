"""arena combine"""

import shlex
from argparse import ArgumentParser, Namespace
from decimal import Decimal
from typing import Any

from arena.cli import flags
from arena.cli.output import Answer
from arena.errors import InputError

FLAGS = {"masters": "--master", "continue_": "--continue", "gradient": "--no-gradient"}
"""The flags that are not spelled as their keywords."""


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the flags. Each is a keyword of `arena.combine`."""
    add = parser.add_argument
    add("source", metavar="FILE", help="CSV, xlsx or Parquet: a row a round, a column an expert")
    add("--outcome", metavar="COLUMN", help="what was forecast; a row without it gets a forecast")
    add("--outcomes", metavar="FILE", help="a second table with the outcomes, by series and date")
    add("--where", nargs="+", action="extend", metavar="COLUMN=VALUE", help="keep only these rows")
    add("--master", dest="masters", action="append", metavar="SPEC", help="default guarded-ml-poly")
    add("--loss", metavar="SPEC", help="square (the default), absolute, percentage or pinball:q=Q")
    add(
        "--no-gradient",
        dest="gradient",
        action="store_false",
        default=None,
        help="learn from the loss, not its gradient",
    )
    add("--delay", type=flags.whole, metavar="D", help="each outcome is known D rows late")
    add(
        "--range",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="of all values, for masters that need one",
    )
    add(
        "--use",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="the experts (default: all columns of forecasts)",
    )
    add("--exclude", nargs="+", action="extend", metavar="COLUMN", help="columns or models that are not experts")
    add("--switches", type=flags.whole, metavar="M", help="of the best sequence in hindsight (default 3)")
    add("--continue", dest="continue_", metavar="RUN", help="add the rows to that run's table, with its settings")
    add("--append", action="store_true", default=None, help="with --continue: every row is new, as without dates")
    flags.add_out(parser)
    add = parser.add_argument_group("for many series, horizons, quantiles or models in one table").add_argument
    add("--by", nargs="+", action="extend", metavar="COLUMN", help="each series has its own weights")
    add("--dated", metavar="COLUMN", help="the date of the outcome (default: the only column of dates)")
    add("--dates-mark", choices=("start", "end"), help="which end of its period that date is (default start)")
    add("--issued", metavar="COLUMN", help="when the forecast was made; it learns from periods that were over by then")
    add("--known-through", metavar="COLUMN", help="the last date whose outcome the forecast knew")
    add("--horizon", metavar="COLUMN", help="how far ahead the forecast looks (default: a column with such a name)")
    add("--per-horizon", action="store_true", default=None, help="each horizon has its own weights")
    add("--quantile", metavar="COLUMN", help="the level; each has its own weights and pinball loss")
    add("--expert-column", metavar="COLUMN", help="the model's name, where each model has its own row")
    add("--value-column", metavar="COLUMN", help="and its forecast")
    add = parser.add_argument_group("for a file that can be read in two ways").add_argument
    add("--decimal", choices=("point", "comma"))
    add("--dates", choices=("day-first", "month-first", "unchecked"))
    add("--sheet", metavar="NAME")
    add("--last-row", choices=("data", "total"))
    add("--encoding", metavar="NAME", help="of a text file, such as cp1250")
    add("--missing", nargs="+", action="extend", metavar="WORD", help="what stands for a blank, such as ND or -999")


def execute(arguments: Namespace) -> Answer:
    """Combine the table. A question about it ends with the command that answers it."""
    from arena.forecasting.combination import combine
    from arena.tables.grid import Question

    options = {name: value for name, value in vars(arguments).items() if value is not None and name != "command"}
    try:
        result = combine(**{name: value for name, value in options.items() if name != "json"})
    except Question as question:
        command = _command(options | question.answer)
        raise InputError(f"{question.reason} To read it so, run: {command}") from None
    return Answer(result.to_json(), result.lines, int(result.violated))


def _command(options: dict[str, Any]) -> str:
    """Write the command that has these options, quoted for a shell."""
    source = options["source"]
    words = ["arena", "combine", f"./{source}" if source.startswith("-") else source]
    for name, value in options.items():
        flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
        if name == "source" or value is None:
            continue
        if isinstance(value, bool):
            words.append(flag)
        elif name == "range":
            words += [flag, *(f"{Decimal(repr(end)):f}" for end in value)]  # argparse takes -1e+20 for a flag.
        else:
            for each in map(str, value if isinstance(value, list) else [value]):
                words += [f"{flag}={each}"] if each.startswith("-") else [flag, each]
    return shlex.join(words)
