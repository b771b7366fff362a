"""What an adversary is sent. Its sight is enforced here, and everything that it gets is its own copy."""

from arena.game.match import Match
from arena.game.messages import Decision, Reveal, Turn, View
from arena.game.rng import Rng
from arena.kernels.layout import Array, chosen


class AdversaryView:
    def __init__(self, match: Match) -> None:
        self.protocol, self.sight, self.draws = match.game.protocol, match.adversary.sight, match.master.randomised
        self.game = self.protocol.game_of("adversary", match.game)
        self.sees_the_past = self.sight != "oblivious"
        self.sees_this_round = self.sight in ("informed", "clairvoyant")
        self.last_choice: Array | None = None
        self.last_prediction: Array | None = None

    def before_advice(self, round: int, rng: Rng) -> View:
        return View(self.game, round, rng, None, _copy(self.last_choice), _copy(self.last_prediction))

    def before_move(self, turn: Turn, rng: Rng, decision: Decision | None = None) -> View:
        past = View(
            self.game, turn.round, rng, _copy(turn.context), _copy(self.last_choice), _copy(self.last_prediction)
        )
        if decision is None:
            return past
        sees_draw = self.sight == "clairvoyant"
        return past._replace(
            advice=_copy(turn.advice),
            weights=self._weights(decision, turn),
            prediction=_copy(decision.prediction) if sees_draw or not self.draws else None,
            choice=_copy(self.protocol.shown_choice(decision)) if sees_draw else None,
        )

    def remember(self, revealed: Reveal) -> None:
        if self.sees_the_past:
            self.last_choice, self.last_prediction = _copy(revealed.choice), _copy(revealed.prediction)

    def after(self, revealed: Reveal) -> Reveal:
        move = revealed.move.copy(order="K")
        return Reveal(self.game, revealed.round, move, _copy(self.last_choice), _copy(self.last_prediction))

    def _weights(self, decision: Decision, turn: Turn) -> Array | None:
        if self.draws or decision.choice is None:
            return None if decision.weights is None else _copy(self.protocol.shown_weights(decision.weights, turn))
        return chosen(decision.choice, self.game.experts).astype(float)


def _copy(array: Array | None) -> Array | None:
    return None if array is None else array.copy(order="K")
