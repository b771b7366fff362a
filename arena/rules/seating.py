"""The players of one block in their seats: their random numbers, the adversary's sight, and who is told what when."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from arena.core.game import Game
from arena.core.lifting import lift
from arena.core.match import Match
from arena.core.messages import Decision, Feedback, Hidden, Reveal, Turn, View
from arena.core.players import Adversary, Master, Player
from arena.core.rng import Rng, Tap, Watch, stream_keys
from arena.core.rounds import Round
from arena.core.tree import select, snapshot, with_own_arrays
from arena.errors import Foul, blame_plugin
from arena.kernels.layout import Array, chosen
from arena.rules.delay import Delay, Delivery as Delivery, Queues


class AdversaryView:
    """The maker of the adversary's messages, which hold copies of what its sight allows and nothing else."""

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


class Seating:
    """All that a driver needs beside the protocol. `taps` watch the random numbers of seats other than the master."""

    def __init__(self, match: Match, replicas: range, taps: Mapping[str, Tap] | None = None) -> None:
        match = match.game.protocol.in_block(match, replicas)
        self.match, self.replicas = match, replicas
        self.experts = [f"expert {number}" for number in range(len(match.experts))]
        protocol = match.game.protocol
        seats = ["master", "adversary", *self.experts, *protocol.rival_seats()]
        self.players: dict[str, Player] = dict(zip(seats, match.players, strict=True))
        self.learners = [seat for seat, player in self.players.items() if player.learns_in(self.game_of(seat))]
        self.revises = match.master.overrides("revise")
        streams = (*seats, "latency", "delay", "chance")
        self.keys = {name: stream_keys(match.seed, protocol.stream_of(name), replicas) for name in streams}
        self.memory: dict[str, Any] = {}
        """What the protocol carries from one round to the next."""
        self.watches = {seat: Watch() for seat in protocol.master_seats()}
        self.watch = self.watches["master"]
        self.taps: dict[str, Tap] = {**self.watches, **(taps or {})}
        self.view = AdversaryView(match)
        self.delay = Delay(*match.delay)
        if match.delay[0] < match.delay[1] and len(replicas) > 1 and protocol.delays(1, replicas) is None:
            slots = min(match.delay[1], match.game.rounds) + 2
            plain = [seat for seat in self.watches if self.players[seat].batch and not self.players[seat].is_async]
            self.delay.queues = {seat: Queues(seat, slots, len(replicas)) for seat in plain}
        self.lends_feedback = False
        """Whether the master gets the round's own arrays, since nobody reads them after it. That spares a copy."""

    def rng(self, stream: str, round: int, phase: int = 0) -> Rng:
        return Rng(self.keys[stream], round, phase, self.taps.get(stream))

    def game_of(self, seat: str) -> Game:
        return self.match.game.protocol.game_of(seat, self.match.game)

    def deliveries(self, played: Round) -> list[Delivery]:
        """Return the observations that arrive at the end of this round. Only the adversary's are never late."""
        protocol, round, sent, prompt = self.match.game.protocol, played.turn.round, [], []
        if protocol.asks_adversary and (self.view.sees_the_past or "adversary" in self.learners):
            prompt = self.told_to_the_adversary(protocol.observation(played, "adversary"))
        for seat in self.learners:
            if seat == "adversary":
                continue
            reached = protocol.reaches(played, seat)
            if reached is None or reached.any():
                sent.append(Delivery(seat, protocol.observation(played, seat), reached))
        return prompt + self.arriving(round, sent)

    def arriving(self, round: int, sent: list[Delivery]) -> list[Delivery]:
        """Send these observations on their way, and return those that are due at the end of this round."""
        if not self.delay.longest:
            return sent
        delays, (shortest, longest) = self.match.game.protocol.delays(round, self.replicas), self.match.delay
        if delays is None and longest > shortest:
            delays = shortest + self.rng("delay", round).integers(longest - shortest + 1)
        return self.delay.exchange(round, sent, delays)

    def learn(self, state: Any, delivery: Delivery) -> Any:
        """Return the state of a player without async methods, once it has learned from a delivery."""
        before = state if delivery.reached is None else snapshot(state)
        update = lift(self.players[delivery.seat]).update
        if delivery.rounds is None:
            return learned(before, update(state, self.handed_over(delivery)), delivery.reached)
        queues = self.delay.queues[delivery.seat]
        with suppress(Exception):  # It needs the round. Or it has a fault, which it will meet again.
            return learned(before, update(state, queues.feedback_of(delivery.rounds)), delivery.reached)
        for of_one_round in queues.by_round(delivery.rounds[None]):
            before = self.learn(before, of_one_round)
        return before

    def told_to_the_adversary(self, revealed: Reveal) -> list[Delivery]:
        """Keep the round for the adversary's next view, and return a delivery for it if it learns."""
        self.view.remember(revealed)
        return [Delivery("adversary", self.view.after(revealed))] if "adversary" in self.learners else []

    def handed_over(self, delivery: Delivery) -> Any:
        """Return the observation as its player gets it: with random numbers, and in arrays that it may change."""
        seat, observation, _, is_copy, _ = delivery
        if isinstance(observation, Feedback):
            if observation.rng is None:
                observation = observation._replace(rng=self.rng(seat, observation.round, 1))
            is_spare = is_copy or (self.lends_feedback and observation.round < observation.game.rounds)
            return observation if is_spare else with_own_arrays(observation)
        if isinstance(observation, Reveal):
            return observation._replace(rng=self.rng(seat, observation.round, 1).past_the_context())
        return observation

    def title(self, seat: str) -> str:
        """Return how an error message names the player in a seat."""
        player = self.players[seat]
        return f"{'master' if isinstance(player, Master) else seat} '{player.label or type(player).__name__}'"

    def blamed(self, seat: str, round: int, error: BaseException) -> BaseException:
        """Return what to raise for a player's error: a fault that names it, or its own exception with a note."""
        if isinstance(error, Foul | SystemExit):
            foul = error if isinstance(error, Foul) else Foul("called sys.exit")
            fault = foul.blame(self.title(seat), round, self.replicas)
            fault.__suppress_context__ = True
            return fault
        if isinstance(error, Exception):
            note, player = f"Raised by the {self.title(seat)} in round {round}.", self.players[seat]
            if isinstance(player, Adversary) and "None" in str(error):
                note += f" What lies beyond its sight, '{player.sight}', is None, and so is last_choice in round 1."
            blame_plugin(error, note)
        return error

    def blamed_on_the_game(self, round: int, error: Exception) -> Exception:
        """Return what to raise for an error between the players' replies, in the rules or the loss."""
        if isinstance(error, Foul):
            culprit = self.title("master") if isinstance(error, Hidden) else "loss function"
            return error.blame(culprit, round, self.replicas)
        blame_plugin(error, f"Raised by the rules of the game or by its loss, in round {round}.")
        return error


def learned(before: Any, after: Any, reached: Array | None) -> Any:
    """Return the state after an update. Where feedback reached only some replicas, `before` must be a snapshot."""
    if after is None and before is not None:
        raise Foul("returned no state from update")
    return after if reached is None else select(reached, after, before)
