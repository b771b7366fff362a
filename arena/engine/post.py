"""Feedback on its way. A random delay is drawn for each replica, so a delivery may reach only some."""

from collections import defaultdict
from typing import Any

import numpy as np

from arena.engine.seat import Mail, Seat
from arena.game.messages import Lesson
from arena.game.rng import Rng, stream_keys
from arena.game.scoring import Round
from arena.game.states import snapshot


class Post:
    def __init__(self, delay: tuple[int, int], seed: int, replicas: range) -> None:
        self.shortest, self.longest = delay
        self.keys = stream_keys(seed, "delay", replicas)
        self._due: defaultdict[int, list[tuple[Seat, Mail]]] = defaultdict(list)

    def dispatch(self, played: Round, master: Seat, experts: list[Seat]) -> None:
        """Send off this round's feedback, and deliver whatever is due by the end of the round."""
        round, game = played.turn.round, played.turn.game
        feedback = snapshot(played.feedback) if self.longest else played.feedback
        self._send(round, [master], feedback, played.score.scored)
        if experts:
            outcome, known = played.move.copy(), ~np.isnan(played.move)
            outcome.flags.writeable = False
            self._send(
                round, experts, Lesson(game, round, outcome, played.turn.context), None if known.all() else known
            )
        for seat, mail in self._due.pop(round, ()):
            seat.post(*mail)

    def _send(self, round: int, seats: list[Seat], message: Any, to: Any) -> None:
        if not self.longest and to is None:
            for seat in seats:
                seat.post(message)
            return
        groups = {self.shortest: to}
        if self.longest > self.shortest:
            delays = self.shortest + Rng(self.keys, round).integers(self.longest - self.shortest + 1)
            groups = {int(delay): (delays == delay) & (True if to is None else to) for delay in np.unique(delays)}
        for delay, reached in groups.items():
            if reached is None or reached.any():
                mail = (message, None if reached is None or reached.all() else reached)
                self._due[round + delay] += [(seat, mail) for seat in seats]
