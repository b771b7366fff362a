"""The hierarchy of experts (Hutter and Poland 2005, Theorem 9).

Class K holds the experts with K - 1 < k_i <= K and runs its own FPL, tuned for K. A meta FPL with
complexities 1/2 + 2 ln K chooses among the classes. Regret then grows with sqrt(k_i), not with k_i.

>>> import arena
>>> master = Hierarchy(complexities="log", feed="expected")
>>> arena.run(masters=master, adversaries="chaser", experts=8, rounds=50, replicas=4).verdicts["verdict"][0]
'holds'
"""

import math
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Law
from arena.core.rng import Rng
from arena.core.weighted import Complexities, WeightedMaster, complexities_for
from arena.kernels.layout import Array, zeros
from arena.masters import fpl
from arena.masters.fpl_theorems import PAPER, THEOREMS


class Level(NamedTuple):
    """One FPL of the hierarchy, over some of the experts or over the classes."""

    master: fpl.FPL
    game: Game
    members: Array
    state: fpl.State

    def decide(self, turn: Turn, awake: Array | None) -> Decision:
        if awake is not None:
            awake = awake | ~awake.any(axis=1, keepdims=True)
        return self.master.decide(self.state, Turn(self.game, turn.round, turn.rng, awake=awake))

    def learn(self, round: int, losses: Array, weights: Any) -> tuple["Level", Array]:
        own = (weights * losses).sum(axis=1)
        state = self.master.update(self.state, Feedback(self.game, round, losses, own, own))
        return self._replace(state=state), own


@attrs.frozen
class Hierarchy(WeightedMaster):
    """FPL over classes of experts of like complexity, each with its own FPL."""

    rate: Literal["time", "self-confident", "best-loss"] = "time"
    """time is Theorem 9(a); the other two are 9(b)."""
    feed: Literal["actual", "expected"] = "actual"
    """Which loss of each class the meta level learns from."""
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)

    @property
    def feeds_draws(self) -> bool:
        return self.randomised and self.feed == "actual"

    @property
    def gives_law(self) -> Law:
        return "with-hidden-draws" if self.feeds_draws else True

    @property
    def ignores_own_draws(self) -> bool:
        return not self.feeds_draws

    def class_numbers(self, game: Game) -> Array:
        return np.maximum(1, np.ceil(complexities_for(self.complexities, game)))

    def init(self, game: Game, rng: Rng) -> list[Level]:
        """The classes, then the meta level."""

        def level(members: Array, k: Array, **tuning: Any) -> Level:
            master = fpl.FPL(self.rate, complexities=tuple(k), play=self.play, **tuning)
            own_game = Game(len(members), game.rounds)
            return Level(master, own_game, members, master.init(own_game, rng))

        k, numbers = complexities_for(self.complexities, game), self.class_numbers(game)
        present = np.unique(numbers)
        classes = [level(np.flatnonzero(numbers == K), k[numbers == K], complexity_bound=K) for K in present]
        return [*classes, level(present, 0.5 + 2 * np.log(present), tuning="general")]

    def decide(self, state: list[Level], turn: Turn) -> Decision:
        *classes, meta = state
        awake = [None if turn.awake is None else turn.awake[:, level.members] for level in classes]
        inner = [level.decide(turn, mask) for level, mask in zip(classes, awake, strict=True)]
        manned = [mask.any(axis=1) for mask in awake if mask is not None]
        outer = meta.decide(turn, np.column_stack(manned) if manned else None)
        weights = zeros(turn.rng.replicas, turn.game.experts)
        for number, (level, decision) in enumerate(zip(classes, inner, strict=True)):
            weights[:, level.members] = np.asarray(outer.weights)[:, number, None] * decision.weights
        choice = None
        if outer.choice is not None:
            picks = np.array([level.members[d.choice] for level, d in zip(classes, inner, strict=True)])
            choice = picks[outer.choice, np.arange(len(weights))]
        return Decision(choice, weights, notes={"inner": inner, "outer": outer})

    def update(self, state: list[Level], feedback: Feedback) -> list[Level]:
        levels, fed = [], zeros(len(feedback.own), len(state) - 1)
        for number, (level, decision) in enumerate(zip(state[:-1], feedback.notes["inner"], strict=True)):
            losses = feedback.losses[:, level.members]
            level, expected = level.learn(feedback.round, losses, decision.weights)
            fed[:, number] = losses[np.arange(len(fed)), decision.choice] if self.feeds_draws else expected
            levels.append(level)
        return [*levels, state[-1].learn(feedback.round, fed, feedback.notes["outer"].weights)[0]]

    def bounds(self, game: Game) -> list[Bound]:
        K = self.class_numbers(game)
        inner_number, _, inner = THEOREMS[self.rate, "uniform"]
        outer_number, _, outer = THEOREMS[self.rate, "general"]

        def allowed(s: Tally) -> Any:
            within_class = inner(s.totals, K, K, math.nan, s.round)
            return within_class + outer(s.totals + within_class, 0.5 + 2 * np.log(K), 1, math.nan, s.round)

        return [
            Theorem(
                "Theorem 9(a)" if self.rate == "time" else "Theorem 9(b)",
                allowed,
                f"{'E[u - s]' if self.feeds_draws else 'l - s'} <= bound {inner_number} at K = ceil(k), "
                f"plus bound {outer_number} at k = 1/2 + 2 ln K",
                PAPER,
                kind="mean" if self.feeds_draws else "sure",
                metric="pseudo-regret" if self.feeds_draws else "regret",
                survives={"entry", "hidden-draws"},
            )
        ]
