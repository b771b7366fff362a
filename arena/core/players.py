"""The three roles.

A player holds only its parameters. Its state is a separate value: `init` makes it, `update` returns the
next one, and the method that replies only reads it. Any of them may be `async`.
"""

import inspect
from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Literal

from arena.core.bounds import Bound
from arena.core.component import Component
from arena.core.game import Game
from arena.core.messages import Decision, Hindsight, Sight, Turn, View
from arena.core.rng import Rng
from arena.core.steps import Steps, parts_of_reply
from arena.errors import InputError

Law = bool | Literal["marginal", "with-hidden-draws"]
"""A marginal law is given the losses alone. One with hidden draws is also given numbers that only the master sees."""


class Player(Component):
    """What masters, adversaries and experts have in common."""

    batch: ClassVar[bool] = True
    """False for a player written for one replica: its arrays then lack the replica axis."""
    recorded: ClassVar[bool] = False
    """True where replies cannot be recomputed. They are logged, and a replay reads them back."""
    takes_stretches: ClassVar[bool] = False
    """True declares that `move` or `advise` changes nothing, and works where `round` has an entry for each row."""

    def init(self, game: Game, rng: Rng) -> Any:
        """Return the state before the first round."""
        return None

    def close(self, state: Any) -> Any:
        """Release what `init` acquired. Called however the match ends."""

    def refusal(self, game: Game) -> str | None:
        """Say why this player cannot play the game, if it cannot."""
        return None

    def footprint(self, game: Game) -> int:
        """Return how many numbers of state a replica needs, beyond a few for each expert. It sets the block size."""
        return 0

    def steps(self, game: Game) -> Steps | None:
        """Return the player's rule as functions that Arena may compile. The methods that reply and learn call them."""
        return None

    def steps_in(self, game: Game) -> Steps | None:
        """Return `steps(game)`, which is called only once for each game."""
        known = game.steps_by_player
        if id(self) not in known:
            steps = self.steps(game) if inspect.ismethod(self.steps) else None  # It may be a parameter.
            if not isinstance(steps, Steps | None):
                raise InputError(f"steps() of {type(self).__name__} must return an arena.Steps, not {steps!r:.60}.")
            # The player is kept alive, so that no other gets its id.
            known[id(self)] = steps and self.completed(steps), self
        return known[id(self)][0]

    def completed(self, steps: Steps) -> Steps:
        """Return the steps with whatever the base class adds to them."""
        return steps

    def reply_by_steps(self, method: str, state: Any, message: Turn | View) -> Any:
        """Return the reply of the player's step, in the place of a method that it has not written."""
        if (steps := self.steps_in(message.game)) is None:
            raise self.lacks(method)
        return steps.reply(steps.parameters, state, message)

    def update(self, state: Any, message: Any, /) -> Any:
        """Return the state after a round. The message is a Feedback, a Reveal or a Lesson, by the player's role."""
        steps = self.steps_in(message.game)
        return state if steps is None or steps.update is None else steps.update(steps.parameters, state, message)

    def learns_in(self, game: Game) -> bool:
        """Whether it has any use for what happened in a round."""
        steps = self.steps_in(game)
        return self.overrides("update") or (steps is not None and steps.update is not None)

    @property
    def is_async(self) -> bool:
        methods = ("init", "decide", "weights", "revise", "move", "context", "advise", "update", "close")
        return any(inspect.iscoroutinefunction(getattr(type(self), name, None)) for name in methods)

    def overrides(self, method: str) -> bool:
        """Whether its class has replaced this method of the base class of its role."""
        role = next(role for role in (Master, Adversary, Expert) if isinstance(self, role))
        return getattr(type(self), method) is not getattr(role, method)


class Master(Player):
    """The learner, whose regret is measured. A new one writes `decide` or `steps`."""

    plays_vectors: ClassVar[bool] = False
    """Whether it plays on a decision set instead of experts."""
    needs_advice: ClassVar[bool] = False
    """Whether it works from the advice and the outcome."""

    # The declarations. scoring/facts.py weighs them against what is seen, and declarations.py says when they lapse.

    @property
    def randomised(self) -> bool:
        """Whether it draws at random. False declares that its loss is its expected loss."""
        return True

    @property
    def gives_law(self) -> Law:
        """Whether it declares that a choice comes with its probabilities, given the past losses and choices."""
        return False

    @property
    def ignores_own_draws(self) -> bool:
        """Whether it declares that its weights follow from the past losses alone."""
        return False

    def state_from_totals(self, game: Game, totals: Any) -> Any:
        """Return the state after any losses with these totals. That declares that the weights depend on no more."""
        return None

    def weights_from_totals(self, totals: Any, turn: Turn) -> Any:
        """Return the weights at these totals in plain NumPy, for a master whose own code intervals cannot enter."""
        return None

    def symmetries(self, game: Game) -> Collection[str]:
        """Return "shift" if only the gaps between the totals matter, and "permutation" if experts are alike."""
        return ()

    @property
    def needs_horizon(self) -> bool:
        """Whether it is tuned to the number of rounds."""
        return False

    def decide(self, state: Any, turn: Turn) -> Decision:
        weights, notes, choice = parts_of_reply(self.reply_by_steps("decide", state, turn))
        return Decision(choice, weights, notes=notes._asdict() if notes else {})

    def revise(self, state: Any, hindsight: Hindsight) -> Decision:
        """Return the final decision, given the round's losses. Only a yardstick that may see them overrides this."""
        return hindsight.decision

    def bounds(self, game: Game) -> Sequence[Bound]:
        """Return the guarantees that the master claims in this game."""
        return ()

    def admit(self, state: Any, newcomers: int) -> Any:
        """Return the state with more experts, as if they had slept until now; None if the rule depends on n."""
        return None


class Adversary(Player):
    """The player that sets the losses or the outcome. A new one writes `move` or `steps`."""

    sight: ClassVar[Sight] = "oblivious"
    sets: ClassVar[str] = "losses"
    """Either "losses", (replicas, experts), or the advice game's "outcome", (replicas,)."""
    loss_range: ClassVar[tuple[float, float] | None] = (0.0, 1.0)
    """The range of the losses that it sets; None for no limits."""
    may_withhold: ClassVar[bool] = False
    """Whether a NaN outcome means that the round is not scored. Otherwise it is a fault."""

    @property
    def remembers(self) -> int | None:
        """Declares that its losses depend on the master only through so many last choices. That is its memory."""
        return None

    @property
    def why_unbounded(self) -> str | None:
        """Where its losses leave [0, 1], if the user may not have meant them to."""
        return None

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
        """The number of rounds to take where the scenario states none."""
        return None

    def means(self, game: Game, round: int) -> Any:
        """Return each expert's mean loss. That declares that the rounds are independent, which bounds by gaps need."""
        raise self.lacks("means")

    def context(self, state: Any, view: View) -> Any:
        """Return the (replicas, features) context, which the others see before they move."""
        raise self.lacks("context")

    def move(self, state: Any, view: View) -> Any:
        """Return the losses or the outcome, as `sets` says."""
        return self.reply_by_steps("move", state, view)


class Expert(Player):
    """A player that gives the master advice. A new one writes `advise`."""

    may_abstain: ClassVar[bool] = False
    """Whether NaN advice means asleep. Otherwise it is a fault."""

    @property
    def size(self) -> int:
        """How many experts this one task speaks for."""
        return 1

    @property
    def arms(self) -> int:
        """If its advice is a distribution over arms, (replicas, size, arms), how many arms there are."""
        return 0

    @property
    def names(self) -> Sequence[str]:
        """A name for each expert that it speaks for."""
        return [str(self.label)] if self.size == 1 else [f"{self.label} #{i}" for i in range(self.size)]

    def advise(self, state: Any, turn: Turn) -> Any:
        """Return predictions of shape (replicas, size), or (replicas,) for a single expert."""
        raise self.lacks("advise")
