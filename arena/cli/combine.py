"""arena combine"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli import flags
from arena.cli.answer import Answer

MOST_SERIES = 12


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help="CSV, xlsx or Parquet: a row a round, a column an expert")
    add("--outcome", metavar="COLUMN", help="what was forecast; a row without it gets a forecast")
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
    flags.add_out(parser)
    add = parser.add_argument_group("for many series, horizons, quantiles or models in one table").add_argument
    add("--by", nargs="+", action="extend", metavar="COLUMN", help="each series has its own weights")
    add("--issued", metavar="COLUMN", help="when the forecast was made; it learns from no later outcome")
    add("--dated", metavar="COLUMN", help="the date of the outcome (default: the latest column of dates)")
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
    from arena.forecasting.combination import combine
    from arena.report import forecast_tables, terminal, wording

    options = {name: value for name, value in vars(arguments).items() if value is not None}
    result = combine(**{name: value for name, value in options.items() if name not in ("command", "json")})
    found = result.findings

    def display() -> Iterator[Any]:
        lines = [f"Outcome: {found['outcome']}", f"Experts: {', '.join(found['experts'])}"]
        lines += [f"Carried along: {', '.join(found['carried'])}"] if found["carried"] else []
        if forecast_tables.has_several(found):
            lines.append(f"Series: {len(found['series']):,}, by {', '.join(found['series'][0]['key'])}")
        lines += [found["knew"], *found["notes"], *(pair["reason"] for pair in result.summary["skipped"]), ""]
        yield from lines
        for table in forecast_tables.tables(found, MOST_SERIES):
            yield from terminal.render(table)
        if wording.has_verdicts(result.summary):
            yield from terminal.verdict_lines(result.summary)
        yield found["conclusion"]
        yield f"Forecasts and weights: {result.path / 'forecasts.csv'}"
        yield f"Report: {result.path / 'report.html'}"

    return Answer(result.to_json(), display, int(result.violated))
