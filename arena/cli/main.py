"""The `arena` command: picks a subcommand, prints its answer, and turns errors into exit statuses.

A subcommand is a module with `add_arguments(parser)` and `execute(arguments) -> Answer`. It imports
heavy libraries inside `execute`, so that help answers at once.
"""

import argparse
import atexit
import errno
import faulthandler
import gc
import os
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import Any, NoReturn

from arena.cli import interrupts, output
from arena.errors import ArenaError, InputError, printable, unknown, without_plumbing

COMMANDS = {
    "run": "play a scenario and check its bounds",
    "replay": "play a run again and compare it with its log",
    "resume": "finish an interrupted run, or extend a finished one",
    "report": "redraw a run's page and export its figures",
    "list": "show the masters, adversaries, experts and losses",
    "check": "try to refute what a plug-in declares",
    "worst-case": "verify or refute a master's bounds, and find its worst adversary",
    "minimax": "solve for the least worst case that any master can have",
    "tune": "find the parameters of a master that have the least worst case",
    "tail": "estimate the probability of a far deviation",
    "combine": "combine the forecasts in a table",
    "winnow": "train and apply Balanced Winnow",
}
BAD_INPUT = 2
"""The exit status for bad input and for a player's fault."""
STARTING_MEMORY = 200 * 10**6
"""The bytes that must be free to load the libraries."""
_failure_told = threading.Event()


class Parser(argparse.ArgumentParser):
    """A parser that takes --json, allows no abbreviations, and raises its complaints as InputError."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object and no more"
        )

    def error(self, message: str) -> NoReturn:
        """Raise the complaint, where argparse would print it and exit."""
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. Without `argv` it is the program, and takes over the process."""
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    try:
        if argv is None:
            _take_over_process(as_json)
        output.spell_what_cannot_be_encoded()
        arguments = _parse(words)
        if argv is None:
            _make_room()
            _load_for_good(arguments.command)
        with output.diverted_to_stderr() if as_json else nullcontext():
            answer = import_module(_module(arguments.command)).execute(arguments)
        try:
            if as_json:
                output.show_json(answer.data)
            else:
                output.show(answer.display())
            sys.stdout.flush()
        except BrokenPipeError:  # The reader, such as head, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return answer.status
    except (KeyboardInterrupt, Exception) as error:
        return _fail(error, as_json)


def _take_over_process(as_json: bool) -> None:
    """Set what only a program may: how Ctrl-C and crashes are reported, and when garbage is collected."""
    real_output = os.dup(1)

    def last_words() -> None:
        """Report Ctrl-C past sys.stdout and sys.stderr, whose locks the stuck main thread may hold."""
        if not _failure_told.is_set():
            os.write(2, b"arena: Interrupted.\n")
            if as_json:
                os.write(real_output, b'{"error":"Interrupted."}\n')

    interrupts.watch(last_words)
    faulthandler.enable(2, all_threads=False)  # If a plug-in crashes the interpreter, this names the signal and line.
    # The libraries make some 200,000 objects that live to the end; collecting among them is wasted.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)


def _load_for_good(command: str) -> None:
    """Load the libraries, and hide them from the collection of garbage with which each block starts."""
    if command in ("run", "resume"):
        import_module("arena.api")
        gc.freeze()


def _make_room() -> None:
    """Refuse to start with too little memory, and spare addresses where those are limited."""
    from arena.memory import require_memory, spare_addresses

    require_memory(STARTING_MEMORY, "Arena cannot start: raise the limit of the process (ulimit) or its container.")
    spare_addresses()


def _module(command: str) -> str:
    return f"arena.cli.{command.replace('-', '_')}"


def _parse(words: list[str]) -> argparse.Namespace:
    """Parse the command line. Only the chosen subcommand's module is imported."""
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
        raise unknown("flag", extra[0], long_flags(commands.choices[arguments.command]))
    if extra:
        commands.choices[arguments.command].error(f"unexpected argument '{extra[0]}'")
    return arguments


def long_flags(parser: argparse.ArgumentParser) -> list[str]:
    """Return the long flags of a parser and of its subcommands."""
    flags = [flag for action in parser._actions for flag in action.option_strings if flag.startswith("--")]
    for action in parser._actions:
        if isinstance(action.choices, dict):
            flags += [flag for subparser in action.choices.values() for flag in long_flags(subparser)]
    return list(dict.fromkeys(flags))


def _fail(error: BaseException, as_json: bool) -> int:
    """Report an error, and return the exit status."""
    # A library that is interrupted, as in its import, may raise an error of its own instead.
    interrupted = isinstance(error, KeyboardInterrupt) or interrupts.pressed.is_set()
    cause = "Interrupted." if interrupted else _cause(error)
    if cause:
        message = " ".join([cause, *getattr(error, "__notes__", ())])
        output.tell(message)
    else:
        message = f"{type(error).__name__}: {error}"
        print(
            printable("".join(traceback.format_exception(without_plumbing(error))), keep="\n\t"),
            end="",
            file=sys.stderr,
        )
    if as_json:
        output.show_json({"error": message})
        sys.stdout.flush()
    _failure_told.set()
    return interrupts.INTERRUPTED if interrupted else BAD_INPUT


def _cause(error: BaseException) -> str | None:
    """Return the one message that says all about an error, or None if it needs its traceback."""
    if isinstance(error, ArenaError):
        return str(error)
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        traceback.clear_frames(error.__traceback__)  # Frees what the failed work held.
        detail = f" ({error})" if str(error) else ""
        return f"Memory ran out{detail}. Make the job smaller, or allow it more memory."
    if isinstance(error, OSError) and not hasattr(error, "raised_by_plugin"):
        return f"{error.filename or 'Cannot go on'}: {error.strerror or error}."
    return None
