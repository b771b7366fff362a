"""The errors that users see: as one message, or with only their own frames."""

import difflib
import functools
import re
import traceback
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
PLUMBING = ("arena", "trio", "outcome", "loky", "concurrent", "contextlib")
"""The packages whose frames a user's traceback is spared."""
FROZEN = (
    "A player is frozen: declare its parameters as annotated fields under @attrs.frozen, "
    "and keep what changes in the state that init and update return."
)
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029"  # Controls and line breaks.
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # Changes of the direction of writing.
    r"\ud800-\udfff\ufffe\uffff]"  # Not characters. A file's name that is not UTF-8 has them.
)


class ArenaError(Exception):
    """Base of every error whose message says all there is to say."""


class InputError(ArenaError, ValueError):
    """A file, flag or parameter is wrong."""


class PlayerFault(ArenaError):
    """A player broke the rules of the game."""


class Foul(PlayerFault):
    """A bad reply, before the referee has said whose and when."""

    def __init__(self, what: str, row: int | None = None, advice: str = "") -> None:
        super().__init__(what)
        self.row, self.advice = row, advice

    def blame(self, player: str, round: int, replicas: range) -> PlayerFault:
        """Return this foul as an error that names the player, the round and the replicas."""
        rows = replicas if self.row is None else replicas[self.row : self.row + 1]
        where = f"replica {rows[0]}" if len(rows) == 1 else f"replicas {rows[0]} to {rows[-1]}"
        return PlayerFault(f"The {player} {self} in round {round}, {where}. {self.advice}".rstrip())


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """Return the error for a name that is not among the choices, with the nearest match."""
    valid = [str(choice) for choice in choices]
    nearest = difflib.get_close_matches(str(name).lower(), valid, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"Unknown {what} '{name}'.{hint} Choices: {', '.join(valid) or 'none'}.")


def blame_plugin(error: Exception, note: str) -> None:
    """Mark a user's own exception, so that it keeps its traceback whatever its type."""
    if not isinstance(error, ArenaError):
        error.add_note(f"{note} {FROZEN}" if type(error).__name__ == "FrozenInstanceError" else note)
        error.raised_by_plugin = True  # type: ignore[attr-defined]


def users_frames(error: BaseException) -> list[TracebackType]:
    """Return the entries of a traceback that are not in Arena, nor in the libraries that it plays with."""
    entries, entry = [], error.__traceback__
    while entry is not None:
        if str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0] not in PLUMBING:
            entries.append(entry)
        entry = entry.tb_next
    return entries


def keep_frames_as_a_note(error: BaseException) -> None:
    """Put the user's frames into a note of a plug-in's exception, since a traceback cannot leave a worker."""
    if hasattr(error, "raised_by_plugin"):
        if frames := traceback.StackSummary.extract((each.tb_frame, each.tb_lineno) for each in users_frames(error)):
            error.add_note(f"On a worker, at:\n{''.join(frames.format()).rstrip()}")
        error.has_frames_in_a_note = True  # type: ignore[attr-defined]


def without_plumbing(error: BaseException) -> BaseException:
    """Return a plug-in's exception with only the user's own frames. Any other is returned as it is."""
    entries = users_frames(error)
    if hasattr(error, "has_frames_in_a_note"):
        error.__cause__ = None  # The pool's copy of the worker's whole traceback.
    elif not hasattr(error, "raised_by_plugin"):
        return error
    shortened = None
    for entry in reversed(entries):
        shortened = TracebackType(shortened, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return error.with_traceback(shortened)


def entry_point(function: Function) -> Function:
    """Decorate a function that users call. A mistake of theirs then shows their own frames, and none of Arena's."""

    @functools.wraps(function)
    def called(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except ArenaError as error:
            error.__traceback__ = None
            raise
        except Exception as error:
            without_plumbing(error)
            raise

    return cast(Function, called)


def printable(text: str, keep: str = "") -> str:
    r"""Return users' text on one line, with each character escaped that a terminal would obey or XML refuses.

    >>> print(printable("\x1b[2J\n\u202eΔ"))
    \x1b[2J\n\u202eΔ
    """
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)
