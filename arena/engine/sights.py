"""What an adversary is sent. Its sight is enforced here, and everything that it gets is its own copy."""

from arena.game.messages import SIGHTS, Decision, Reveal, Turn, View
from arena.game.players import Adversary, Master
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.kernels.layout import Array, chosen

ADAPTIVE, INFORMED, CLAIRVOYANT = 1, 2, 3


class Blinds:
    def __init__(self, adversary: Adversary, master: Master, game: Game) -> None:
        self.level, self.master, self.game = SIGHTS.index(adversary.sight), master, game
        self.sees_this_round = self.level >= INFORMED
        self._choice: Array | None = None
        self._prediction: Array | None = None

    def before_advice(self, round: int, rng: Rng) -> View:
        return View(self.game, round, rng, None, _copy(self._choice), _copy(self._prediction))

    def before_move(self, turn: Turn, rng: Rng, decision: Decision | None = None) -> View:
        past = View(self.game, turn.round, rng, _copy(turn.context), _copy(self._choice), _copy(self._prediction))
        if decision is None or not self.sees_this_round:
            return past
        sees_play = self.level == CLAIRVOYANT or not self.master.randomised
        return past._replace(
            advice=_copy(turn.advice),
            weights=self._weights(decision),
            prediction=_copy(decision.prediction) if sees_play else None,
            choice=_copy(_choice(decision)) if self.level == CLAIRVOYANT else None,
        )

    def remember(self, decision: Decision) -> None:
        if self.level >= ADAPTIVE:
            self._choice, self._prediction = _copy(_choice(decision)), _copy(decision.prediction)

    def reveal(self, round: int, move: Array) -> Reveal:
        return Reveal(self.game, round, move.copy(order="K"), _copy(self._choice), _copy(self._prediction))

    def _weights(self, decision: Decision) -> Array | None:
        if self.master.randomised or decision.choice is None:
            return _copy(decision.weights)
        return chosen(decision.choice, self.game.experts).astype(float)


def _choice(decision: Decision) -> Array | None:
    if decision.choice is not None:
        return decision.choice
    if decision.vector is not None:
        return decision.vector
    return None if decision.weights is None else decision.weights.argmax(axis=1)


def _copy(array: Array | None) -> Array | None:
    return None if array is None else array.copy(order="K")
