"""The three roles.

A player holds only its parameters. Its state is a separate value: `init` makes it, `update` returns the
next one, and the method that replies only reads it. Any of them may be `async`.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from arena.game.bounds import Bound
from arena.game.component import Component
from arena.game.messages import Decision, Feedback, Hindsight, Lesson, Reveal, Sight, Turn, View
from arena.game.rng import Rng
from arena.game.rules import Game


class Player(Component):
    batch: ClassVar[bool] = True
    """False for a player written for one replica: its arrays then lack the replica axis."""
    recorded: ClassVar[bool] = False
    """True where replies cannot be recomputed. They are logged, and a replay reads them back."""

    def init(self, game: Game, rng: Rng) -> Any:
        return None

    def close(self, state: Any) -> Any:
        """Release what `init` acquired. Called however the match ends."""

    def refusal(self, game: Game) -> str | None:
        """Why this player cannot play the game, if it cannot."""
        return None

    def footprint(self, game: Game) -> int:
        """Numbers of state a replica, beyond a few for each expert. It decides the block size."""
        return 0

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method).__module__ != __name__


class Master(Player):
    plays_vectors: ClassVar[bool] = False
    """Whether it plays on a decision set instead of experts."""

    @property
    def randomised(self) -> bool:
        return True

    @property
    def gives_law(self) -> bool:
        """Whether a drawn choice comes with the exact weights that it was drawn from."""
        return False

    @property
    def draws_afresh(self) -> bool:
        return True

    @property
    def uses_own_draws(self) -> bool:
        """Whether its weights depend on the choices played, as a rate on the actual loss does."""
        return False

    @property
    def hides_draws(self) -> bool:
        """Whether its state depends on draws other than the choice played."""
        return not self.draws_afresh

    @property
    def needs_horizon(self) -> bool:
        """Whether it is tuned to the number of rounds."""
        return False

    def decide(self, state: Any, turn: Turn) -> Decision:
        raise NotImplementedError

    def revise(self, state: Any, hindsight: Hindsight) -> Decision:
        """Overridden only by a yardstick that is allowed to see the round's losses."""
        return hindsight.decision

    def update(self, state: Any, feedback: Feedback) -> Any:
        return state

    def bounds(self, game: Game) -> Sequence[Bound]:
        return ()

    def admit(self, state: Any, newcomers: int) -> Any:
        """The state with more experts, as if they had slept until now; None if the rule depends on n."""
        return None

    def state_from_totals(self, game: Game, totals: Any) -> Any:
        """The state after any losses with these totals; None if the weights depend on more than that."""
        return None


class Adversary(Player):
    sight: ClassVar[Sight] = "oblivious"
    sets: ClassVar[str] = "losses"
    """Either "losses", (replicas, experts) in [0, 1], or the advice game's "outcome", (replicas,)."""
    may_withhold: ClassVar[bool] = False
    """Whether a NaN outcome means that the round is not scored. Otherwise it is a fault."""

    @property
    def features(self) -> int:
        """The width of the context that it reveals."""
        return 0

    @property
    def alphabet(self) -> tuple[Any, ...] | None:
        """Its outcomes under the 0/1 loss, where they are not just 0 and 1."""
        return None

    @property
    def natural_experts(self) -> int | None:
        """The number of experts to take where the scenario states none."""
        return None

    @property
    def natural_rounds(self) -> int | None:
        return None

    def context(self, state: Any, view: View) -> Any:
        raise NotImplementedError

    def move(self, state: Any, view: View) -> Any:
        raise NotImplementedError

    def update(self, state: Any, reveal: Reveal) -> Any:
        return state


class Expert(Player):
    may_abstain: ClassVar[bool] = False
    """Whether NaN advice means asleep. Otherwise it is a fault."""

    @property
    def size(self) -> int:
        """How many experts this one task speaks for."""
        return 1

    @property
    def names(self) -> Sequence[str]:
        """A name for each of them."""
        return [str(self.label)] if self.size == 1 else [f"{self.label} #{i}" for i in range(self.size)]

    def advise(self, state: Any, turn: Turn) -> Any:
        """Predictions of shape (replicas, size), or (replicas,) for a single expert."""
        raise NotImplementedError

    def update(self, state: Any, lesson: Lesson) -> Any:
        return state
