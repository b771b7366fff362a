"""Any Python callable as an expert.

>>> import arena
>>> echo = lambda history: history[-1] if history else 0
>>> result = arena.run(masters="ftl", adversaries="recorded:outcomes=0011", experts=[echo], replicas=1)
>>> result.replicas["best_loss"][0]
1.0
"""

import inspect
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from arena.core.component import parameters_of
from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.experts.basics import votes


@attrs.frozen
class Function(Expert):
    """function(history) or function(history, context), plain or async. Returning None means asleep."""

    function: Callable[..., Any]
    batch = False
    may_abstain = True

    def footprint(self, game: Game) -> int:
        return 4 * game.rounds

    def init(self, game: Game, rng: Rng) -> tuple[list[Any], bool]:
        parameters = parameters_of(self.function)
        required = [each for each in parameters if each.default is each.empty or each.name == "context"]
        return [], len(required) > 1

    def advise(self, state: tuple[list[Any], bool], turn: Turn) -> Any:
        history, wants_context = state
        answer = self.function(history, turn.context) if wants_context else self.function(history)

        def encode(advice: Any) -> Any:
            if advice is None:
                return np.nan
            return turn.game.encode(advice) if votes(turn.game) else advice

        async def awaited() -> Any:
            return encode(await answer)

        return awaited() if inspect.isawaitable(answer) else encode(answer)

    def update(self, state: tuple[list[Any], bool], lesson: Lesson) -> tuple[list[Any], bool]:
        outcome = float(lesson.outcome)
        if not np.isnan(outcome):
            state[0].append(lesson.game.alphabet[int(outcome)] if votes(lesson.game) else outcome)
        return state
