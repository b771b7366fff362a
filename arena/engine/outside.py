"""Players that are other programs. docs/outside.md gives the protocol."""

from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np

from arena.core.component import as_tuple, between, positive
from arena.core.game import Game
from arena.core.messages import Decision, Sight, Turn, View
from arena.core.players import Adversary, Expert
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster
from arena.engine.child import Child, ChildFailure
from arena.engine.seat import Absent
from arena.errors import Foul, InputError
from arena.rules.advice_game import checked_advice

PROTOCOL = 1


class Outside:
    """What the three roles share. One child plays one replica."""

    recorded = True
    command: str | tuple[str, ...]
    timeout: float

    async def init(self, game: Game, rng: Rng) -> Child:
        if self.command is None:
            raise InputError("This would start an outside command. Pass --trust to allow that.")
        child = await Child.start(self.command, self.timeout)
        start = {"type": "start", "protocol": PROTOCOL, "experts": game.experts, "rounds": game.rounds}
        child.unsent.append(start | {"labels": game.labels, "seed": int(rng.integers(2**31)[0])})
        return child

    def update(self, state: Child, message: Any) -> Child:
        state.unsent.append(_line("feedback", message))
        return state

    async def close(self, state: Child) -> None:
        await state.stop()


@attrs.frozen
class OutsideExpert(Outside, Expert):
    """An expert in another program. It answers with `advice`; null is asleep."""

    command: str | tuple[str, ...] = attrs.field(converter=as_tuple)
    size: int = attrs.field(default=1, validator=between(1))
    timeout: float = attrs.field(default=10.0, validator=positive)
    on_failure: Literal["error", "sleep"] = "error"
    withheld = ("command",)
    may_abstain = True

    async def advise(self, state: Child, turn: Turn) -> Any:
        def read(advice: Any) -> Any:
            rows = advice if isinstance(advice, list) else [advice] * (self.size if advice is None else 1)
            return checked_advice(turn.game, 1, self.size, True, [[np.nan if x is None else x for x in rows]])

        try:
            return await _ask(state, "advise", turn, "advice", read)
        except Foul as foul:
            if self.on_failure == "error":
                raise
            state.fail(state.failure or str(foul).rstrip(","))
            raise Absent(str(state.failure)) from None


@attrs.frozen
class OutsideMaster(Outside, WeightedMaster):
    """A master in another program. It answers with `weights`, and Arena makes the draw."""

    command: str | tuple[str, ...] = attrs.field(converter=as_tuple)
    timeout: float = attrs.field(default=10.0, validator=positive)
    withheld = ("command",)
    gives_law = True

    def needs_range(self) -> bool:
        return False

    async def decide(self, state: Child, turn: Turn) -> Decision:  # type: ignore[override]
        return await _ask(state, "decide", turn, "weights", lambda weights: self.commit([weights], turn))


@attrs.frozen
class OutsideAdversary(Outside, Adversary):
    """An adversary in another program. It answers with `move`: the losses, or the outcome."""

    command: str | tuple[str, ...] = attrs.field(converter=as_tuple)
    sight: Sight = "adaptive"  # type: ignore[misc]
    sets: Literal["losses", "outcome"] = "losses"  # type: ignore[misc]
    features: int = attrs.field(default=0, validator=between(0))
    timeout: float = attrs.field(default=10.0, validator=positive)
    withheld = ("command",)

    async def context(self, state: Child, view: View) -> Any:
        return await _ask(state, "context", view, "context", lambda context: [context])

    async def move(self, state: Child, view: View) -> Any:
        return await _ask(state, "move", view, "move", lambda move: [move])


async def _ask(child: Child, kind: str, message: Any, key: str, read: Callable[[Any], Any]) -> Any:
    try:
        answer = await child.ask(_line(kind, message))
    except ChildFailure as failure:
        raise Foul(str(failure)) from None
    if key not in answer:
        raise Foul(f'answered without "{key}"')
    return read(answer[key])


def _line(kind: str, message: Any) -> dict[str, Any]:
    parts = message._asdict()
    if parts.get("glimpse"):
        parts |= {"seen": message.seen, "seen_losses": message.seen_losses, "chances": message.chances}
    arrays = {name: part[0].tolist() for name, part in parts.items() if isinstance(part, np.ndarray)}
    return {"type": kind, "round": message.round, **arrays}
