"""The master under attack, and the claims that are made for it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import attrs

from arena.core.bounds import Bound
from arena.core.match import Match
from arena.core.messages import Sight, View
from arena.core.metric import Metric
from arena.core.players import Adversary
from arena.errors import InputError
from arena.kernels.layout import Array
from arena.scenario.claims import bounds_of, stated_bounds
from arena.scenario.compatibility import refusal
from arena.scoring.facts import Facts, Observations, facts_of, why_no_expected_loss
from arena.scoring.inequalities import Markov
from arena.scoring.scorecard import Form

NOISY_REPEATS = 32  # Replicas for each candidate whose loss is random.
UNBATCHED_SLOWDOWN = 50  # How many times slower the solvers take a master with batch = False to be.
T = TypeVar("T")


class NotExact(Exception):
    """Raised, with the reason, by a method that cannot give an exact answer."""


@attrs.frozen
class Unsolved:
    """The result where no method has an exact answer."""

    reasons: list[str]

    def __str__(self) -> str:
        return ", and ".join(dict.fromkeys(self.reasons))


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
    asked_levels: int | None = None
    """The question is about losses in steps of 1 / asked_levels alone. None asks about all losses in [0, 1]."""
    may_solve: bool = True
    progress: bool = False
    known: dict[Hashable, Any] = attrs.Factory(dict)

    @property
    def solver_levels(self) -> int:
        """The solvers cover the losses in steps of 1 / solver_levels: those asked about, or else 0 and 1."""
        return self.asked_levels or 1

    @property
    def slowdown(self) -> int:
        """The cost to a solver of one replica of this master, where that of a batched master is 1."""
        return 1 if self.match.master.batch else UNBATCHED_SLOWDOWN

    @property
    def solvers_cover_it(self) -> bool:
        """Whether the solvers' losses are all that the question allows, so that what they find is exact."""
        return self.asked_levels is not None

    @property
    def form(self) -> Form:
        """Whether the means of the metric are taken on the master's weights or on its draws."""
        sight: Sight = "oblivious" if self.metric is None else "adaptive"
        return "actual" if why_no_expected_loss(self.facts, sight) else "expected"

    def nearest_allowed(self, losses: Array) -> Array:
        """Return a copy with the nearest losses that the question allows. Whole numbers stay as they are."""
        return losses.copy() if self.asked_levels is None else self.nearest_on_grid(losses)

    def nearest_on_grid(self, losses: Array) -> Array:
        """Return the nearest losses that the solvers cover."""
        return (losses * self.solver_levels).round() / self.solver_levels

    def over(self, rounds: int) -> "Target":
        """Return the same target in a game of so many rounds."""
        return attrs.evolve(self, match=attrs.evolve(self.match, game=attrs.evolve(self.match.game, rounds=rounds)))

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Return `answer()`, which is worked out only once for each question and horizon."""
        key = (self.match.game.rounds, question)
        if key not in self.known:
            self.known[key] = answer()
        return self.known[key]

    @property
    def claims(self) -> dict[Claim, Bound]:
        """The stated bounds, and each `delta`'s bound on the regret. The inequalities are no claims of the master."""
        stated = len(stated_bounds(self.match))
        return {
            Claim(position, bound.name): bound
            for position, bound in enumerate(bounds_of(self.match, self.facts))
            if position < stated or not (bound.observed or isinstance(bound, Markov))
        }

    def is_on_grid(self, losses: Array) -> bool:
        """Whether these losses are among those that the solvers cover."""
        return bool((losses == self.nearest_on_grid(losses)).all())

    def require_measurable(self, why_not: str | None) -> None:
        if self.metric is not None and why_not:
            raise InputError(f"The metric '{self.metric.label}' cannot be measured: {why_not}.")

    def question(self, allowed: float, **kind: Any) -> Bound:
        """Return a bound on the metric at the end. If it allows 1, its tightness is the metric's value."""
        survives = tuple(self.match.game.departures)
        return Bound("", lambda _: allowed, anytime=False, metric=self.metric or "regret", survives=survives, **kind)  # type: ignore[arg-type]

    def at_shorter_horizons(self, claim: Claim, tightness: Callable[["Target", Bound], Any]) -> dict[int, Any]:
        """Return the claim's tightness in games of an eighth, a quarter and half of the rounds, by their length."""
        found = {}
        for rounds in sorted({self.match.game.rounds // share for share in (8, 4, 2)} - {0}):
            shorter = self.over(rounds)
            try:
                if refusal(shorter.match) is None:
                    found[rounds] = tightness(shorter, shorter.claims[claim])
            except Exception:  # Nobody asked for this horizon, so a master may fail at it.
                continue
        return found


def target_of(match: Match, seen: Observations, metric: Metric | None = None, **asked: Any) -> Target:
    """Return the master of this match as a target, given what has been seen of it."""
    facts = facts_of(match.master, seen)
    may_read_draws = metric is not None and facts.randomised and (facts.marginal or not metric.has_two_forms)
    noisy = facts.why_no_law or facts.why_hidden_draws or seen.differs_by_choice or may_read_draws
    repeats = NOISY_REPEATS if noisy or match.game.feedback.tosses_coin else 1
    return Target(attrs.evolve(match, adversary=Anyone(label="any")), facts, repeats, metric, **asked)


def attempt(*methods: Callable[[], T]) -> T | Unsolved:
    """Return the answer of the first method that has an exact one, or else why none has."""
    reasons = []
    for method in methods:
        try:
            return method()
        except NotExact as why:
            reasons.append(str(why))
    return Unsolved(reasons)


def why_unsolved(result: object) -> str | None:
    """Return the reasons of an `Unsolved` as one clause, and None for any other result."""
    return str(result) if isinstance(result, Unsolved) else None
