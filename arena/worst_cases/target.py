"""The master under attack, and the claims that are made for it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import attrs

from arena.core.bounds import Bound
from arena.core.declarations import plays_the_match
from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import SIGHTS, Sight, View
from arena.core.metric import Metric
from arena.core.players import Adversary
from arena.kernels.layout import Array
from arena.scenario.claims import bounds_of, stated_bounds
from arena.scoring.facts import Facts, Observations, facts_of, why_no_expected_loss, why_not_applicable
from arena.scoring.inequalities import Markov
from arena.scoring.scorecard import Form, metric_of

EFFORT = 1.0  # Scales the work of searching and of refining the losses. It never depends on the clock.
NOISY_REPEATS = 32  # Replicas for each candidate whose loss is random.
UNBATCHED_SLOWDOWN = 50  # How many times slower the solvers take a master with batch = False to be.
T = TypeVar("T")


class Unsolved(Exception):
    """Raised by a solver or a space that cannot answer, with the reason."""


class Claim(NamedTuple):
    """Which of a master's bounds is meant. Names may repeat, and the list may change with the horizon."""

    position: int
    name: str


class Anyone(Adversary):
    """A stand-in for the adversary that is sought. It promises nothing, so no bound can rest on its means."""

    def move(self, state: None, view: View) -> Any:
        return [0] * view.game.experts


@attrs.frozen(eq=False)
class Target:
    """The match whose master is under attack, what a first examination showed of it, and what is asked."""

    match: Match
    facts: Facts
    repeats: int = 1
    """Replicas for each candidate: several where its loss is random."""
    metric: Metric | None = None
    """What is made as large as possible. None is the regret."""
    levels: int | None = None
    """The question is about losses in steps of 1 / levels alone. None asks about all losses in [0, 1]."""
    may_solve: bool = True
    progress: bool = False
    effort: float = attrs.Factory(lambda: EFFORT)
    scrutiny: float = 1.0
    """Scales the samples on which the master's declarations are tested."""
    known: dict[Hashable, Any] = attrs.Factory(dict)

    @property
    def game(self) -> Game:
        return self.match.game

    @property
    def first_grid(self) -> int:
        """The levels at which a solver starts: those asked about, or else the losses 0 and 1."""
        return self.levels or 1

    @property
    def slowdown(self) -> int:
        """The cost to a solver of one replica of this master, where that of a batched master is 1."""
        return 1 if self.match.master.batch else UNBATCHED_SLOWDOWN

    @property
    def form(self) -> Form:
        """Whether the means of the metric are taken on the master's weights or on its draws."""
        sight: Sight = "oblivious" if self.metric is None else "adaptive"
        return "actual" if why_no_expected_loss(self.facts, sight) else "expected"

    @property
    def claims(self) -> dict[Claim, Bound]:
        """The stated bounds, and each `delta`'s bound on the regret. The inequalities are no claims of the master."""
        stated = len(stated_bounds(self.match))
        return {
            Claim(position, bound.name): bound
            for position, bound in enumerate(bounds_of(self.match, self.facts))
            if position < stated or not (bound.observed or isinstance(bound, Markov))
        }

    @property
    def sequences(self) -> list[Array]:
        """The sequences of losses that any solver has found to hurt. Every search starts from them."""
        return self.once("sequences", list)

    def finest_grid(self, is_affordable: Callable[[int], bool], most: int) -> int:
        """Return the largest power of 2 up to `most` that is affordable as levels, unless levels were asked for."""
        levels = self.first_grid
        while self.levels is None and 2 * levels <= most and is_affordable(2 * levels):
            levels *= 2
        return levels

    def nearest_allowed(self, losses: Array) -> Array:
        """Return a copy with the nearest losses that the question allows. Whole numbers stay as they are."""
        return losses.copy() if self.levels is None else (losses * self.levels).round() / self.levels

    def in_game(self, **size: Any) -> "Target":
        """Return the same target in a game of other `rounds` or `experts`."""
        return attrs.evolve(self, match=attrs.evolve(self.match, game=attrs.evolve(self.game, **size)))

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Return `answer()`, which is worked out only once for each question and size of game."""
        key = (self.game.experts, self.game.rounds, question)
        if key not in self.known:
            self.known[key] = answer()
        return self.known[key]

    def strongest_sight(self, bound: Bound) -> Sight | None:
        """Return the strongest sight against which the bound is claimed and applies to this master, if there is one."""
        facts = self.facts
        if why_no_worst_case(metric_of(bound)):
            return None
        for sight in reversed(SIGHTS[: SIGHTS.index(bound.strongest_sight) + 1]):
            has_no_weights = sight == "informed" and facts.why_no_law
            may_read_l = bound.kind != "sure" and bound.observed is not None
            lacks_l = may_read_l and why_no_expected_loss(facts, sight) != facts.why_no_law
            if not (has_no_weights or lacks_l or why_not_applicable(bound, facts, sight, self.game)):
                return sight
        return None

    def require_known_law(self) -> None:
        """Raise Unsolved unless the master's play can be computed: its only chance is a draw from its weights."""
        if not self.may_solve:
            raise Unsolved("a search was asked for")
        if self.match.master.overrides("revise"):
            raise Unsolved("the master chooses after it has seen the losses")
        if self.game.feedback.tosses_coin:
            raise Unsolved("what the master is shown depends on a coin")
        facts = self.facts
        if reason := facts.why_no_law or facts.why_dependent or facts.why_hidden_draws or facts.why_draws_are_fixed:
            raise Unsolved(reason)

    def require_known_draws(self, sight: Sight) -> None:
        """Raise Unsolved unless the weights are the law of the draw, given all that such an adversary has seen."""
        self.require_known_law()
        if self.facts.marginal:
            raise Unsolved("the master's weights are not its law given its past choices")
        if sight == "clairvoyant" and self.facts.randomised:
            raise Unsolved("it is claimed against adversaries that see the draw")


def why_no_worst_case(metric: Metric | None) -> str | None:
    """Say why no solver can make this metric large, if none can."""
    if metric is not None and plays_the_match(metric):
        return f"'{metric.label}' asks what the adversary would have done against other choices: measure it in a run"
    return None


def target_of(match: Match, seen: Observations, metric: Metric | None = None, **asked: Any) -> Target:
    """Return the master of this match as a target, given what has been seen of it."""
    facts = facts_of(match.master, seen)
    may_read_draws = metric is not None and facts.randomised and (facts.marginal or not metric.has_two_forms)
    noisy = facts.why_no_law or facts.why_hidden_draws or seen.differs_by_choice or may_read_draws
    repeats = NOISY_REPEATS if noisy or match.game.feedback.tosses_coin else 1
    return Target(attrs.evolve(match, adversary=Anyone(label="any")), facts, repeats, metric, **asked)
