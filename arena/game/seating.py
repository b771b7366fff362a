"""The players of one block in their seats: their random numbers, and the observations that go to each."""

from collections.abc import Mapping
from typing import Any

from arena.errors import Foul, blame_plugin
from arena.game.delay import Delay, Delivery
from arena.game.match import Match
from arena.game.messages import Feedback, Hidden, Reveal
from arena.game.players import Adversary, Master, Player
from arena.game.rng import Rng, Tap, Watch, stream_keys
from arena.game.rounds import Round
from arena.game.rules import Game
from arena.game.sights import AdversaryView
from arena.game.states import select
from arena.game.tree import with_own_arrays
from arena.kernels.layout import Array


class Seating:
    """All that a driver needs beside the protocol. `taps` are for the random numbers of others than the master."""

    def __init__(self, match: Match, replicas: range, taps: Mapping[str, Tap] | None = None) -> None:
        match = match.game.protocol.in_block(match, replicas)
        self.match, self.replicas = match, replicas
        self.experts = [f"expert {number}" for number in range(len(match.experts))]
        protocol, seats = (
            match.game.protocol,
            ["master", "adversary", *self.experts, *match.game.protocol.rival_seats()],
        )
        self.players: dict[str, Player] = dict(zip(seats, match.players, strict=True))
        self.learners = [seat for seat, player in self.players.items() if player.learns(self.game_of(seat))]
        self.revises = match.master.overrides("revise")
        streams = (*seats, "latency", "delay", "chance")
        self.keys = {name: stream_keys(match.seed, protocol.stream_of(name), replicas) for name in streams}
        self.memory: dict[str, Any] = {}
        """What the protocol carries from one round to the next."""
        self.watch = Watch()
        self.taps: dict[str, Tap] = {"master": self.watch, **(taps or {})}
        self.view = AdversaryView(match)
        self.delay = Delay(*match.delay)
        self.lends_feedback = False
        """Whether the master gets the round's own arrays, since nobody reads them after it. That spares a copy."""

    def rng(self, stream: str, round: int, phase: int = 0) -> Rng:
        return Rng(self.keys[stream], round, phase, self.taps.get(stream))

    def game_of(self, seat: str) -> Game:
        return self.match.game.protocol.game_of(seat, self.match.game)

    def deliveries(self, played: Round) -> list[Delivery]:
        """The observations that arrive at the end of this round. Only the adversary's are never late."""
        protocol, round, sent, prompt = self.match.game.protocol, played.turn.round, [], []
        if protocol.asks_adversary and (self.view.sees_the_past or "adversary" in self.learners):
            prompt = self.told_to_the_adversary(protocol.observation(played, "adversary"))
        for seat in self.learners:
            if seat == "adversary":
                continue
            if (reached := protocol.reaches(played, seat)) is None or reached.any():
                sent.append(Delivery(seat, protocol.observation(played, seat), reached))
        return prompt + self.arriving(round, sent)

    def arriving(self, round: int, sent: list[Delivery]) -> list[Delivery]:
        """Send these observations on their way, and return those that are due at the end of this round."""
        if not self.delay.longest:
            return sent
        delays = self.match.game.protocol.delays(round, self.replicas)
        return self.delay.exchange(round, sent, self.rng("delay", round), delays)

    def told_to_the_adversary(self, revealed: Reveal) -> list[Delivery]:
        """Its next view will show the round, and one that learns gets a message too."""
        self.view.remember(revealed)
        return [Delivery("adversary", self.view.after(revealed))] if "adversary" in self.learners else []

    def handed_over(self, delivery: Delivery) -> Any:
        """Return the observation as its player gets it: with random numbers, and in arrays that it may change."""
        seat, observation, _, is_copy = delivery
        if isinstance(observation, Feedback):
            if observation.rng is None:
                observation = observation._replace(rng=self.rng(seat, observation.round, 1))
            is_spare = is_copy or (self.lends_feedback and observation.round < observation.game.rounds)
            return observation if is_spare else with_own_arrays(observation)
        if isinstance(observation, Reveal):
            return observation._replace(rng=self.rng(seat, observation.round, 1).past_the_context())
        return observation

    def title(self, seat: str) -> str:
        player = self.players[seat]
        return f"{'master' if isinstance(player, Master) else seat} '{player.label or type(player).__name__}'"

    def blamed(self, seat: str, round: int, error: BaseException) -> BaseException:
        """What to raise for an error in a player's code: a fault that names it, or its own exception with a note."""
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
        """Likewise for an error between the players' replies."""
        if isinstance(error, Foul):
            return error.blame(
                self.title("master") if isinstance(error, Hidden) else "loss function", round, self.replicas
            )
        blame_plugin(error, f"Raised by the rules of the game or by its loss, in round {round}.")
        return error


def learned(before: Any, after: Any, reached: Array | None) -> Any:
    """The state after an update. Where feedback reached only some replicas, `before` must be a snapshot."""
    if after is None and before is not None:
        raise Foul("returned no state from update")
    return after if reached is None else select(reached, after, before)
