"""The four artificial experiments of de Rooij, van Erven, Grunwald and Koolen (JMLR 15, 2014).

After the first round, each is (1, 0) or (0, 1), whichever brings s_0 - s_1 closer to f(t).
"""

from typing import Literal

import attrs

import arena

from .alternating import ForTwoExperts


@attrs.frozen
class AdaHedgeDesign(ForTwoExperts):
    """Keeps the gap between two experts near 0, 3/2, t^0.4 or t^0.6: designs 1 to 4."""

    design: Literal[1, 2, 3, 4] = 1

    def init(self, game: arena.Game, rng: arena.Rng) -> float:
        return 0.0

    def move(self, gap: float, view: arena.View) -> tuple[float, float]:
        if view.round == 1:
            return (0.5 if self.design == 1 else 1, 0)
        target = (0, 1.5, view.round**0.4, view.round**0.6)[self.design - 1]
        return (1, 0) if gap < target else (0, 1)

    def update(self, gap: float, reveal: arena.Reveal) -> float:
        return gap + float(reveal.move[0, 0] - reveal.move[0, 1])
