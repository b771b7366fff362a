"""The person at the terminal as the adversary."""

import itertools
import sys

import attrs

import arena

READ_AT_ONCE = 2**16  # Characters, so that an endless line cannot fill the memory.
MOST_IDLE_LINES = 100  # Lines without a bit, after which the input is given up.


@attrs.define
class Sitting:
    typed: list[int] = attrs.Factory(list)
    guessed: int = 0


class Person(arena.Adversary):
    """You type 0s and 1s, one or many a line, and the master tries to predict them."""

    sight = "adaptive"
    sets = "outcome"
    recorded = True
    batch = False

    def init(self, game: arena.Game, rng: arena.Rng) -> Sitting:
        _say(f"Type {game.rounds} bits, 0 or 1, as many on a line as you like. Try to be unpredictable.")
        return Sitting()

    def move(self, sitting: Sitting, view: arena.View) -> int:
        lines = itertools.count()
        while not sitting.typed:
            if next(lines) == MOST_IDLE_LINES:
                raise arena.InputError(f"The input gave no bit in {MOST_IDLE_LINES} lines.")
            _say(f"bit {view.round} of {view.game.rounds}> ", end="")
            try:
                line = sys.stdin.readline(READ_AT_ONCE)
            except UnicodeDecodeError:
                raise arena.InputError("The input is not text. Type 0s and 1s.") from None
            if not line:
                raise arena.InputError(f"The input ended after {view.round - 1} of {view.game.rounds} bits.")
            bits = "".join(line.replace(",", " ").split())
            if set(bits) <= {"0", "1"}:
                sitting.typed = [int(bit) for bit in reversed(bits)]
            else:
                _say("Only 0 and 1, please. That line was not counted.")
        return sitting.typed.pop()

    def update(self, sitting: Sitting, reveal: arena.Reveal) -> Sitting:
        bit, guess = int(reveal.move), int(reveal.prediction > 0.5)
        sitting.guessed += bit == guess
        _say(f"you {bit}, guess {guess}    master {sitting.guessed} : {reveal.round - sitting.guessed} you")
        return sitting


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)
