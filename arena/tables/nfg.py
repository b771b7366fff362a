"""Gambit's .nfg files: every player's payoff for each cell of a game, the first player's action changing fastest."""

import math
import os
import re
from fractions import Fraction
from typing import NamedTuple, NoReturn

import numpy as np

from arena.errors import InputError
from arena.files import as_path, read_text

LARGEST_FILE, MOST_PAYOFFS = 10**8, 10**7
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}"]|[^\s{}",]+', re.DOTALL)
NUMBER = re.compile(r"[+-]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?)", re.ASCII)


class Nfg(NamedTuple):
    """A game as Gambit's file gives it."""

    payoffs: np.ndarray
    """(players, actions of player 1, actions of player 2, ...)."""
    actions: tuple[tuple[str, ...], ...]
    """Their names; empty where the file gives none."""


def read_nfg(path: str | os.PathLike[str]) -> Nfg:
    """Read a game in Gambit's strategic format, with its payoffs listed by cell or by outcome."""
    try:
        text = read_text(as_path(path), LARGEST_FILE)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as that.") from None
    tokens = _Tokens(str(path), text)
    for words in (("NFG",), ("1",), ("R", "D")):
        tokens.take(" or ".join(words), tokens.next.upper() in words)
    tokens.text()
    players = len(tokens.texts())
    counts, actions = _actions(tokens)
    if players < 2 or len(counts) != players or not all(counts):
        tokens.fail(f"at least one action for each of 2 or more players (it names {players})")
    if players * math.prod(counts) > MOST_PAYOFFS:
        raise InputError(f"{path} has more than {MOST_PAYOFFS:,} payoffs, which is the limit.")
    if tokens.next.startswith('"'):
        tokens.text()
    if tokens.next == "{":
        outcomes = _outcomes(tokens, players)
        cells = [outcomes[tokens.whole("the number of an outcome", len(outcomes))] for _ in range(math.prod(counts))]
    else:
        cells = [[tokens.number() for _ in range(players)] for _ in range(math.prod(counts))]
    if tokens.next:
        tokens.fail("the end of the file")
    return Nfg(np.ascontiguousarray(np.reshape(cells, (*counts[::-1], players)).T), actions)


def _actions(tokens: "_Tokens") -> tuple[list[int], tuple[tuple[str, ...], ...]]:
    """Read each player's number of actions, and their names if all have them."""
    counts, names = list[int](), list[tuple[str, ...]]()
    tokens.brace("{")
    while tokens.next != "}":
        names += [tokens.texts()] if tokens.next == "{" else [()]
        counts.append(len(names[-1]) or tokens.whole("a number of actions", MOST_PAYOFFS))
    tokens.brace("}")
    return counts, tuple(names) if all(names) else ()


def _outcomes(tokens: "_Tokens", players: int) -> list[list[float]]:
    """Read each outcome's payoffs. Outcome 0 pays everyone nothing."""
    outcomes = [[0.0] * players]
    tokens.brace("{")
    while tokens.next != "}":
        tokens.brace("{")
        tokens.text()
        outcomes.append([tokens.number() for _ in range(players)])
        tokens.brace("}")
    tokens.brace("}")
    return outcomes


class _Tokens:
    """The words of a file, which are taken one at a time."""

    def __init__(self, source: str, text: str) -> None:
        """Start at the first word."""
        self.source, self.whole_text, self.found = source, text, TOKEN.finditer(text)
        self.next, self.place = "", 0
        self.take("", True)

    def fail(self, wanted: str) -> NoReturn:
        """Refuse the file at the next word, and say what was wanted there."""
        line, found = self.whole_text.count("\n", 0, self.place) + 1, f"{self.next!r:.40}" if self.next else "no more"
        raise InputError(f"{self.source}, line {line}: expected {wanted}, and found {found}.")

    def take(self, wanted: str, fits: object) -> str:
        """Return the next word if it fits, and move on."""
        if not fits:
            self.fail(wanted)
        taken, following = self.next, next(self.found, None)
        self.next, self.place = (following[0], following.start()) if following else ("", self.place)
        return taken

    def brace(self, brace: str) -> None:
        """Take an opening or a closing brace."""
        self.take(brace, self.next == brace)

    def text(self) -> str:
        """Take text in quotation marks."""
        return self.take("text in quotation marks", len(self.next) > 1 and self.next[0] == '"')[1:-1].replace(
            '\\"', '"'
        )

    def texts(self) -> tuple[str, ...]:
        """Take a list of texts between braces."""
        self.brace("{")
        texts = []
        while self.next != "}":
            texts.append(self.text())
        self.brace("}")
        return tuple(texts)

    def number(self) -> float:
        """Take a payoff, which may be a fraction."""
        word = self.take("a payoff", len(self.next) < 100 and NUMBER.fullmatch(self.next))
        return float(Fraction(word) if "/" in word else word)

    def whole(self, wanted: str, limit: int) -> int:
        """Take a whole number below a limit."""
        return int(
            self.take(f"{wanted} below {limit:,}", re.fullmatch("[0-9]{1,9}", self.next) and int(self.next) < limit)
        )
