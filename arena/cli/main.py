"""The `arena` command: picks a subcommand, prints its answer, and turns errors into exit statuses.

A subcommand is a module with `add_arguments(parser)` and `execute(arguments) -> Answer`. It imports
heavy libraries inside `execute`, so that help answers at once.
"""

import argparse
import atexit
import gc
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib import import_module
from typing import Any, NoReturn

from arena.cli.answer import Answer
from arena.errors import ArenaError, InputError, printable, unknown

COMMANDS = {
    "run": "play a scenario and check its bounds",
    "replay": "play a run again and compare it with its log",
    "resume": "finish an interrupted run, or extend a finished one",
    "report": "redraw a run's page and export its figures",
    "list": "show the masters, adversaries, experts and losses",
    "check": "try to refute what a plug-in declares",
    "worst-case": "find the losses that hurt a master most",
    "tail": "estimate the probability of a far deviation",
    "combine": "combine the forecasts in a table",
    "winnow": "train and apply Balanced Winnow",
}
BAD_INPUT, INTERRUPTED = 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object and no more"
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    if argv is None:
        # The libraries make some 200,000 objects that live to the end; collecting among them is wasted.
        gc.set_threshold(300_000)
        atexit.register(gc.freeze)
    try:
        arguments = _parse(words)
        with _output_to_stderr() if as_json else nullcontext():
            answer = import_module(_module(arguments.command)).execute(arguments)
        try:
            _print(answer, as_json)
            sys.stdout.flush()
        except BrokenPipeError:  # The reader, such as head, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return answer.status
    except KeyboardInterrupt as error:
        return _fail("Interrupted.", error, as_json, INTERRUPTED)
    except ArenaError as error:
        return _fail(str(error), error, as_json)
    except Exception as error:
        if isinstance(error, OSError) and not hasattr(error, "raised_by_plugin"):
            return _fail(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.", error, as_json)
        traceback.print_exc()
        if as_json:
            _print(Answer({"error": f"{type(error).__name__}: {error}"}, list), as_json)
        return BAD_INPUT


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Whatever a plug-in prints, even through a library or a child, stays out of the JSON."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _module(command: str) -> str:
    return f"arena.cli.{command.replace('-', '_')}"


def _parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(prog="arena", description="Prediction with expert advice, with verdicts on the bounds.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    chosen = next((word for word in words if not word.startswith("-")), None)
    if chosen is not None and chosen not in COMMANDS:
        raise unknown("command", chosen, COMMANDS)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name == chosen:
            import_module(_module(name)).add_arguments(command)
    arguments, extra = parser.parse_known_args(words or ["--help"])
    if extra and extra[0].startswith("--"):
        raise unknown("flag", extra[0], _flags(commands.choices[arguments.command]))
    if extra:
        commands.choices[arguments.command].error(f"unexpected argument '{extra[0]}'")
    return arguments


def _flags(parser: argparse.ArgumentParser) -> list[str]:
    flags = [flag for action in parser._actions for flag in action.option_strings if flag.startswith("--")]
    for action in parser._actions:
        if isinstance(action.choices, dict):
            flags += [flag for subparser in action.choices.values() for flag in _flags(subparser)]
    return list(dict.fromkeys(flags))


def _print(answer: Answer, as_json: bool) -> None:
    if as_json:
        import orjson

        print(orjson.dumps(answer.data, option=orjson.OPT_SERIALIZE_NUMPY).decode())
        return
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 120)
    for part in answer.display():
        if isinstance(part, str):
            print(printable(part))
        else:
            console.print(part)


def _fail(message: str, error: BaseException, as_json: bool, status: int = BAD_INPUT) -> int:
    message = " ".join([message, *getattr(error, "__notes__", ())])
    print(f"arena: {printable(message)}", file=sys.stderr)
    if as_json:
        _print(Answer({"error": message}, list), as_json)
    return status
