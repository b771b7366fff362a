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


@arena.step
def best_guess(state: State) -> arena.Array:
    return arena.picked(state.guesses, state.record.argmax(axis=1))


@arena.step
def hit_the_guess(discount: float, state: State, view: arena.View) -> arena.Array:
    return arena.chosen(best_guess(state), view.game.experts)


@arena.step
def learn(discount: float, state: State, reveal: arena.Reveal) -> State:
    choice, experts, guess = reveal.choice, reveal.game.experts, state.guesses[:, BY_OFFSETS]
    played, scores = arena.chosen(choice, experts), state.totals + state.offsets
    correction = (arena.picked(scores, choice) - arena.picked(scores, guess) + 0.5) * (guess != choice)
    offsets, totals = state.offsets - played * correction[:, None], state.totals + reveal.move
    counts = discount * state.counts + played
    sequels = np.where(arena.chosen(state.situation, 2 * experts), choice[:, None], state.sequels)
    situation = 2 * choice + (arena.picked(reveal.move, choice) > 0.5)
    by_offsets, leader, commonest = (totals + offsets).argmin(axis=1), totals.argmin(axis=1), counts.argmax(axis=1)
    guesses = np.vstack((by_offsets, leader, choice, commonest, arena.picked(sequels, situation))).T
    record = discount * state.record + (state.guesses == choice[:, None])
    return State(totals, offsets, counts, sequels, situation, guesses, record)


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
        sequels = np.asfortranarray(np.tile(np.arange(n).repeat(2), (rows, 1)))
        guesses = np.zeros((rows, RULES), int, order="F")
        return State(totals, offsets, counts, sequels, np.zeros(rows, int), guesses, arena.zeros(rows, RULES))

    def prediction(self, state: State) -> arena.Array:
        return best_guess(state)

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps(float(self.discount), hit_the_guess, learn)
