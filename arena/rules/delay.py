"""Late feedback: the observations that are on their way, and when each reaches which replicas.

Under a random delay, the feedback that arrives at once is of a different round in each replica. A master gets it in
one message for all, so that the cost does not grow with the range of the delay. Such a message has no one `round`,
`notes`, `rng` or `glimpse`. A master that reads those gets a message for each round, with the same result.
"""

from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from arena.core.messages import Feedback, PartialFeedback
from arena.kernels.layout import Array
from arena.kernels.queues import dequeue, enqueue, gather


class Delivery(NamedTuple):
    """What one player is to learn of a round."""

    seat: str
    observation: Any
    reached: Array | None = None
    """The replicas that it is for. None means all."""
    is_copy: bool = False
    """Whether it was made for this player alone, who may then change its arrays."""
    rounds: Array | None = None
    """Where the replicas hear of different rounds, the round of each. The observation is then in the Queues."""


class Delay:
    """The observations that are on their way in one block."""

    def __init__(self, shortest: int, longest: int) -> None:
        self.shortest, self.longest = shortest, longest
        self.due: dict[int, list[Delivery]] = {}
        self.queues: dict[str, Queues] = {}
        """Of the seats that may get several rounds in one message."""

    def exchange(self, round: int, sent: list[Delivery], delays: Array | None) -> list[Delivery]:
        """Take in this round's deliveries, and give out those that are due by its end."""
        for delivery in sent:
            if delivery.seat in self.queues and delays is not None:
                self.queues[delivery.seat].put(round, delivery, delays)
            elif delays is None or len(delays) == 1:
                delay = self.shortest if delays is None else int(delays[0])
                self.due.setdefault(round + delay, []).append(_for(delivery, delivery.reached))
            else:
                for delay in np.unique(delays).tolist():
                    mask = delays == delay if delivery.reached is None else (delays == delay) & delivery.reached
                    self.due.setdefault(round + delay, []).extend([_for(delivery, mask)] if mask.any() else [])
        return self.due.pop(round, []) + [each for queues in self.queues.values() for each in queues.take(round)]


def _for(delivery: Delivery, reached: Array | None) -> Delivery:
    """Return the delivery for these replicas. If they are not all, others will get the same arrays."""
    if reached is None or reached.all():
        return delivery._replace(reached=None)
    return Delivery(delivery.seat, delivery.observation, reached)


class NeedsOneRound(Exception):
    """The master has read a part of its feedback that cannot be given for several rounds at once."""


class _OfSeveralRounds:
    """Feedback in which each replica has a round of its own. A field is gathered when it is read."""

    queues: "Queues"
    rounds: Array
    gathered: dict[int, Any]
    """The fields that have been read, which the master may change in place."""

    def __iter__(self) -> Any:
        raise NeedsOneRound

    def __getitem__(self, place: Any) -> Any:
        if place not in self.gathered:
            self.gathered[place] = self.queues.gathered(place, self.rounds)
        return self.gathered[place]


def _of_several_rounds(kind: type[Feedback]) -> type:
    """Return that variant of a class of feedback. What the class hides stays hidden."""
    shown = [name for name in kind._fields[1:] if getattr(kind, name) is getattr(Feedback, name)]
    fields = {name: property(itemgetter(kind._fields.index(name))) for name in shown}
    return type(f"{kind.__name__}OfSeveralRounds", (_OfSeveralRounds, kind), fields)


_OF_SEVERAL_ROUNDS = {kind: _of_several_rounds(kind) for kind in (Feedback, PartialFeedback)}
_RNG = Feedback._fields.index("rng")


class Queues:
    """One master's feedback under a random delay. kernels/queues.py explains the slots."""

    def __init__(self, seat: str, slots: int, replicas: int) -> None:
        self.seat, self.round = seat, 0
        self.sent: list[Any] = [None] * slots
        self.ends, self.following = np.zeros((slots, replicas, 2), np.int32), np.zeros((slots, replicas), np.int32)
        self.kept: dict[int, Array | None] = {}
        """For each field that the master reads, by its place, its values as (slot, replica, width)."""
        self.needs_one_round = False

    def put(self, round: int, delivery: Delivery, delays: Array) -> None:
        """Send a round's feedback on its way."""
        feedback, reached, self.round = delivery.observation, delivery.reached, round
        self.sent[round % len(self.sent)] = feedback
        enqueue(self.ends, self.following, round, delays if reached is None else np.where(reached, delays, -1))
        self.needs_one_round |= type(feedback) not in _OF_SEVERAL_ROUNDS
        for place in () if self.needs_one_round else self.kept:
            self._keep(place, round % len(self.sent))

    def take(self, round: int) -> list[Delivery]:
        """Return what arrives at the end of this round, in the order in which each replica's was sent."""
        arrivals = dequeue(self.ends, self.following, round)
        if self.needs_one_round:
            return self.by_round(arrivals)
        return [
            Delivery(self.seat, None, reached, True, rounds)
            for rounds, reached in zip(arrivals, arrivals > 0, strict=True)
        ]

    def feedback_of(self, rounds: Array) -> Feedback:
        """Return one message with each replica's feedback of its round."""
        latest = self.sent[self.round % len(self.sent)]
        feedback: Any = tuple.__new__(_OF_SEVERAL_ROUNDS[type(latest)], latest)
        feedback.queues, feedback.rounds, feedback.gathered = self, rounds, {}
        return cast(Feedback, feedback)

    def gathered(self, place: int, rounds: Array) -> Array | None:
        """Return one field of that message. A replica that hears nothing gets the latest round's, as a filler."""
        latest = self.sent[self.round % len(self.sent)][place]
        if place == _RNG:  # It is None until it is handed over.
            raise NeedsOneRound
        if place not in self.kept:
            is_array = isinstance(latest, np.ndarray)
            self.kept[place] = np.empty((len(self.sent), *latest.shape), latest.dtype) if is_array else None
            for slot in (slot for slot, feedback in enumerate(self.sent) if feedback is not None):
                self._keep(place, slot)
        if self.needs_one_round:
            raise NeedsOneRound
        if (kept := self.kept[place]) is None:
            return None
        found = latest.copy("F")
        gather(kept.reshape(*kept.shape[:2], -1), rounds, found.T.reshape(-1, len(rounds)))
        return cast(Array, found)

    def _keep(self, place: int, slot: int) -> None:
        """Copy a field, which must be None in every round or else a vector or matrix in every round."""
        kept, value = self.kept[place], self.sent[slot][place]
        if kept is not None and isinstance(value, np.ndarray) and value.ndim <= 2:
            kept[slot] = value
        else:
            self.needs_one_round |= kept is not None or value is not None

    def by_round(self, arrivals: Array) -> list[Delivery]:
        """Return a message for each round among the arrivals, and give no other kind from now on."""
        self.needs_one_round, self.kept = True, {}
        sent = ((round, self.sent[round % len(self.sent)]) for round in np.unique(arrivals[arrivals > 0]).tolist())
        return [Delivery(self.seat, feedback, (arrivals == round).any(axis=0)) for round, feedback in sent]
