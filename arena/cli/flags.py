"""Flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


def whole(text: str) -> int:
    """Parse a whole number, written as 10000, 10_000 or 1e4."""
    try:
        return int(text) if "e" not in text.lower() or float(text) % 1 else int(float(text))
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a whole number") from None


def whole_or(word: str) -> Any:
    """Return a parser of a whole number or this word."""
    return lambda text: word if text.lower() == word else whole(text)


def delay(text: str) -> Any:
    """Parse a number of rounds, or a range such as 0..5."""
    return tuple(map(whole, text.split(".."))) if ".." in text else whole(text)


def add_game(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--master", dest="masters", action="append", metavar="SPEC", help="such as fpl:rate=time; see arena list")
    add("--adversary", dest="adversaries", action="append", metavar="SPEC", help="such as chaser")
    experts = parser.add_mutually_exclusive_group().add_argument
    experts("--experts", type=whole, metavar="N", help="how many, where the adversary sets the losses (default 2)")
    experts("--expert", dest="experts", action="append", metavar="SPEC", help="an expert that gives advice")
    add("--rounds", type=whole, metavar="T", help="default 1000, or the length of the adversary's data")
    add("--replicas", type=whole, metavar="R", help="independent games of each match (default 1000)")
    add("--seed", type=whole, metavar="S", help="default 0")
    add("--feedback", metavar="SPEC", help="full (the default), bandit, graph:shape=path or labels:p=0.1")
    add("--loss", metavar="SPEC", help="scores the advice (default zero-one)")
    add("--delay", type=delay, metavar="D", help="rounds by which feedback is late: 3, or 0..5 for a random one")
    add("--deadline", type=float, metavar="SECONDS", help="an expert that misses it sleeps for the round")
    add("--latency", type=float, metavar="SECONDS", help="simulate response times with this mean")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=whole, metavar="W", help="processes (default: all cores, for long runs)")


def add_run_options(parser: ArgumentParser) -> None:
    add_workers(parser)
    add = parser.add_argument
    add("--cluster", metavar="ADDRESS", help="play on the Dask cluster with this scheduler")
    add(
        "--engine",
        default="auto",
        metavar="auto|tasks|fused",
        help="whether players with steps play in a compiled loop",
    )


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the new run's folder (default: one under runs/)")


def add_run(parser: ArgumentParser, trust: bool) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder")
    if trust:
        parser.add_argument("--trust", action="store_true", help="allow code and commands stored in the run")


def scenario_fields(arguments: Namespace) -> dict[str, Any]:
    """Return the flags that were given and that name a field of a scenario."""
    import attrs

    from arena.scenario.scenario import Scenario

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    return {name: value for name, value in given.items() if name in attrs.fields_dict(Scenario)}
