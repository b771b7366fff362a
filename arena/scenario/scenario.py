"""A scenario: who plays whom, for how long, and what is asked."""

import re
from typing import Any, get_args

import attrs
from attrs.validators import optional

from arena.core.component import between, positive
from arena.core.normal_form import MatrixGame
from arena.errors import InputError, unknown
from arena.rules.self_play import Feed
from arena.scenario.fields import (
    MOST_REPLICAS,
    MOST_ROUNDS,
    are_numbers,
    as_adversaries,
    as_alternate,
    as_bounds,
    as_decisions,
    as_delay,
    as_experts,
    as_feedback,
    as_game,
    as_gradient,
    as_loss,
    as_many,
    as_masters,
    as_metrics,
    as_real,
    as_reals,
    as_sweep,
    as_whole_number,
    as_whole_or_all,
    count_between,
    is_a_number,
    require_count,
)


@attrs.frozen(kw_only=True, eq=False)
class Scenario:
    """Every master plays every adversary, at every point of the sweep. Players are objects or specs.

    >>> Scenario(masters=["fpl", "hedge"], adversaries="chaser", experts=10, rounds=1000).replicas
    1000
    """

    masters: Any = attrs.field(default=(), converter=as_masters)
    adversaries: Any = attrs.field(default=(), converter=as_adversaries)
    experts: Any = attrs.field(default=None, converter=as_experts)
    """A number, where the adversary sets the losses; a list of experts that give advice; or a Countable."""
    rounds: int | None = attrs.field(
        default=None, converter=as_whole_number, validator=optional(count_between(1, MOST_ROUNDS))
    )
    """By default the length of the adversary's data, or else 1000."""
    replicas: int = attrs.field(default=1000, converter=as_whole_number, validator=count_between(1, MOST_REPLICAS))
    seed: int = attrs.field(default=0, converter=as_whole_number, validator=count_between(0, 2**64 - 1))
    loss: Any = attrs.field(default=None, converter=as_loss)
    """By default the 0/1 loss, where experts give advice."""
    gradient: bool = attrs.field(default=False, converter=as_gradient)
    decisions: Any = attrs.field(default=None, converter=as_decisions)
    deadline: float | None = attrs.field(default=None, converter=as_real, validator=[optional(is_a_number), positive])
    """Seconds that the experts have in each round."""
    latency: Any = attrs.field(default=None, converter=as_real, validator=[optional(are_numbers), between(0)])
    """The mean of a simulated, exponential response time: one number, or one for each expert."""
    delay: Any = attrs.field(default=0, converter=as_delay)
    """Rounds by which feedback is late: a number, or (fewest, most) for a uniform draw."""
    deltas: Any = attrs.field(default=(), converter=as_reals, validator=[are_numbers, between(0, 1, "()")])
    """Failure probabilities at which to check the tail bounds."""
    variance_budget: float | None = attrs.field(
        default=None, converter=as_real, validator=[optional(is_a_number), positive]
    )
    """b of Freedman's inequality, which must be fixed in advance. By default rounds / 4."""
    error_rate: float = attrs.field(default=0.05, converter=as_real, validator=[is_a_number, between(0, 0.5, "(]")])
    """The chance that any statistical verdict of the run is wrong, over all looks at it."""
    sweep: Any = attrs.field(factory=dict, converter=as_sweep)
    """Values for rounds, experts, delay, deadline, latency, or master.P, adversary.P or expert.P."""
    trace: Any = attrs.field(default=1, converter=as_whole_or_all)
    """How many replicas are logged in full, or "all"."""
    question: str | None = None
    """The title of the report."""
    game: Any = attrs.field(default=None, converter=as_game)
    """A matrix game for the players, or a Protocol. By default the kind follows from the experts and the decisions."""
    players: Any = attrs.field(default=(), converter=as_masters)
    """The masters that play a matrix game, in the place of masters and adversaries. One stands for all."""
    feed: Feed = "expected"
    """Whether a player's losses are averaged over the others' weights, or taken at their "draws"."""
    alternate: bool = attrs.field(default=False, converter=as_alternate)
    feedback: Any = attrs.field(default="full", converter=as_feedback)
    """Which losses the master gets to see: "full", "bandit", "graph:..." or "labels:p=P"."""
    metrics: Any = attrs.field(default=(), converter=as_metrics)
    """What to measure beside the regret: metrics, their specs, or functions of a round that are summed."""
    bounds: Any = attrs.field(default=(), converter=as_bounds)
    """Claims that are put to every master, beside its own."""
    curve_points: Any = attrs.field(default=None, converter=as_whole_or_all)
    """How many rounds a curve keeps, or "all". By default up to 2,000."""

    def __new__(cls, *unnamed: Any, **fields: Any) -> "Scenario":
        if unnamed:
            raise InputError("Name each field of a scenario, as in Scenario(masters='fpl', adversaries='chaser').")
        if strange := [name for name in fields if name not in attrs.fields_dict(cls)]:
            raise unknown("field of a scenario", strange[0], attrs.fields_dict(cls))
        return object.__new__(cls)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.feed, str) or self.feed not in get_args(Feed):
            raise unknown("feed", self.feed, get_args(Feed))
        if isinstance(self.game, MatrixGame):
            if self.masters or self.adversaries:
                raise InputError("A matrix game takes players, as in --player hedge, and no masters or adversaries.")
        elif self.players or self.alternate or self.feed != "expected":
            raise InputError("players, feed and alternate go with a matrix game, such as --game biased-pennies.")
        elif not self.masters or not self.adversaries:
            raise InputError("A scenario needs at least one master and one adversary.")
        is_a_count = type(self.trace) is int and 0 <= self.trace < 2**64
        if not is_a_count and str(self.trace) != "all":
            raise InputError(f"trace must be a number of replicas or 'all', not {self.trace!r}.")
        if str(self.curve_points) not in ("None", "all"):
            require_count("curve_points, unless it is 'all',", self.curve_points, 1, MOST_ROUNDS)
        if not isinstance(self.question, str | None):
            raise InputError(f"question must be text, not {self.question!r}.")
        players = (each for each in (*self.masters, *self.adversaries, *as_many(self.experts)) if attrs.has(type(each)))
        parameters = [pair for each in players for pair in attrs.asdict(each, recurse=False).items()]
        for name, text in (("question", self.question), *parameters):
            if isinstance(text, str) and re.search("[\ud800-\udfff]", text):
                raise InputError(f"The {name} {text!r} is not UTF-8, so a run cannot record it. Rename it.")

    @property
    def traced(self) -> int:
        """The number of replicas that are logged in full."""
        return MOST_REPLICAS if self.trace == "all" else int(self.trace)
