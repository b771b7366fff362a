"""An adversary that learns to predict the master's next choice, knowing nothing of the master.

Five rules each guess the choice, and the one with the best recent record is believed:

    the last choice;    the leader;    the choice made most often of late;
    what followed the last choice when it last fared as it just did;
    the leader after adding offsets to the totals, which move whenever this guess is wrong.

The last rule learns any perturbation that is drawn once.
"""

from typing import NamedTuple

import attrs
import numpy as np

import arena


class State(NamedTuple):
    totals: arena.Array
    offsets: arena.Array
    counts: arena.Array
    sequels: arena.Array
    """For each situation, the choice that last followed it."""
    situation: arena.Array
    """Twice the last choice, plus 1 if it lost more than 1/2."""
    guesses: arena.Array
    """The next choice as each rule guesses it, a column each."""
    record: arena.Array
    """How well each rule has guessed, a column each."""


RULES = 5  # Ways of guessing the choice.
BY_OFFSETS = 0  # The column of the rule that guesses from the learned offsets.


@attrs.frozen
class Predictor(arena.Adversary):
    """Learns to predict any master's next choice from its past ones, and gives that expert a loss of 1."""

    discount: float = attrs.field(default=0.9, validator=arena.between(0, 1))
    """What a correct guess still counts a round later."""
    sight = "adaptive"

    def refusal(self, game: arena.Game) -> str | None:
        return "it predicts a choice among experts" if game.decisions else None

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        rows, n = rng.replicas, game.experts
        totals, offsets, counts = (arena.zeros(rows, n) for _ in range(3))
        sequels = np.tile(np.arange(n).repeat(2), (rows, 1))
        guesses = np.zeros((rows, RULES), int, order="F")
        return State(totals, offsets, counts, sequels, np.zeros(rows, int), guesses, arena.zeros(rows, RULES))

    def prediction(self, state: State) -> arena.Array:
        return state.guesses[np.arange(len(state.guesses)), state.record.argmax(axis=1)]

    def move(self, state: State, view: arena.View) -> arena.Array:
        return arena.chosen(self.prediction(state), view.game.experts)

    def update(self, state: State, reveal: arena.Reveal) -> State:
        rows, choice = np.arange(len(state.totals)), reveal.choice
        played, guess = arena.chosen(choice, reveal.game.experts), state.guesses[:, BY_OFFSETS]
        scores = state.totals + state.offsets
        correction = (scores[rows, choice] - scores[rows, guess] + 0.5) * (guess != choice)
        offsets, totals = state.offsets - played * correction[:, None], state.totals + reveal.move
        counts = self.discount * state.counts + played
        state.sequels[rows, state.situation] = choice
        situation = 2 * choice + (reveal.move[rows, choice] > 0.5)
        leaders = (totals + offsets).argmin(axis=1), totals.argmin(axis=1)
        guesses = np.array([*leaders, choice, counts.argmax(axis=1), state.sequels[rows, situation]]).T
        record = self.discount * state.record + (state.guesses == choice[:, None])
        return State(totals, offsets, counts, state.sequels, situation, guesses, record)
