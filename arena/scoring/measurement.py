"""Measuring one metric in one block of replicas, by rounds or by stretches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from arena.core.declarations import declared
from arena.core.match import Match
from arena.core.metric import Metric, Played, Unmeasurable
from arena.core.rounds import Round, Stretch
from arena.core.totals import Totals, after_the_last_round
from arena.core.tree import select, snapshot
from arena.core.validation import as_array
from arena.errors import Foul, blame_plugin
from arena.kernels.layout import Array

Form = Literal["expected", "actual"]
FORMS: tuple[Form, Form] = ("expected", "actual")
MIXING = "it mixes the replicas (reduce with axis=1)"


class Measurement:
    """One metric's state in one block: a state for each form, or a single one where the forms cannot differ."""

    def __init__(self, metric: Metric, match: Match, replicas: range) -> None:
        self.metric = metric = metric.in_block(match, replicas)
        self.replicas, self.round = replicas, 0
        master, self.game = match.master, match.game
        self.randomised = master.randomised
        self.reason = metric.refusal(self.game)
        """Why it cannot be measured, once that is known."""
        self.read: set[str] = set()
        self.needs_each_round = declared(metric, "needs_each_round") is not False
        self.takes_stretches = declared(metric, "takes_stretches") is True
        self.wanted: Array = np.ones(1, bool)
        """For each round of the latest stretch, whether the values after it are kept."""
        self._kept: dict[Form, Array] = {}
        self.on_draws = metric.has_two_forms and master.randomised
        forms = FORMS if self.on_draws and master.gives_law else FORMS[1:]
        with self._blaming():
            self.states = {} if self.reason else {form: metric.init(self.game, len(replicas)) for form in forms}

    def add(self, played: Round, totals: Totals) -> None:
        """Measure one more round."""
        self.round, self._kept, scored = totals.round, {}, played.score.scored
        with self._blaming():
            for form, state in self.states.items():
                before = state if scored is None else snapshot(state)
                after = self._updated(form, state, played, totals, np.ones(1, bool))
                self.states[form] = after if scored is None else select(scored, after, before)

    def add_stretch(self, stretch: Stretch, totals: Totals, wanted: Array, at: Callable[[int], Any]) -> None:
        """Measure a stretch, and keep the values after the wanted rounds. `at` gives a round with its totals."""
        self.wanted = wanted
        if self.takes_stretches and self._adds_at_once(stretch, totals):
            return
        values = []
        for round, is_wanted in zip(stretch.rounds, wanted.tolist(), strict=True):
            if self.reason is None and (is_wanted or self.needs_each_round):
                self.add(*at(round))
            if is_wanted:
                values.append({form: self.value(form) for form in self.states})
        self._kept = {form: np.concatenate([each[form] for each in values]) for form in self.states}

    def _adds_at_once(self, stretch: Stretch, totals: Totals) -> bool:
        """Return whether one call could measure the stretch. If not, nothing has changed."""
        replicas, wanted, states, kept = len(self.replicas), self.wanted, {}, {}
        try:
            with np.errstate(all="ignore"):
                for form, state in self.states.items():
                    after = self._updated(form, snapshot(state), stretch.rows, totals, wanted)
                    values = np.asarray(self.metric.value(after), float)
                    states[form] = after_the_last_round(after, len(values), replicas)
                    by_round = values.reshape(-1, replicas, self._width)
                    by_round = by_round if len(by_round) == wanted.sum() else by_round[wanted]
                    kept[form] = by_round.reshape(-1, self._width)
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except (Exception, SystemExit):  # A real fault is met again round by round, which names its round.
            return False
        self.round, self.states, self._kept = stretch.rounds[-1], states, kept
        return True

    def _updated(self, form: Form, state: Any, played: Round, totals: Totals, wanted: Array) -> Any:
        on_draws = self.on_draws and form == "actual"
        after = self.metric.update(state, Played(played, totals, self.randomised, on_draws, self.read, wanted))
        if after is None:
            raise Foul("returned no state from update")
        return after

    @property
    def _width(self) -> int:
        return self.game.experts if self.metric.by_expert else 1

    def values(self, form: Form) -> Array:
        """Return the values after each wanted round of the latest stretch, in rows as the stretch has them."""
        if self.reason is not None:
            return np.full((self.wanted.sum() * len(self.replicas), self._width), np.nan)
        form = form if form in self.states else "actual"
        if form not in self._kept:
            self._kept[form] = self.value(form)
        return self._kept[form]

    @property
    def rests_on_the_law(self) -> bool:
        """Whether its only form has read the expected loss."""
        return bool(self.read) and not self.metric.has_two_forms

    def findings(self) -> dict[str, Any]:
        """Return the metric's entry in the block's record, after the last round."""
        gives_nan = any(np.isnan(self.value(form)).any() for form in FORMS)
        return {"reason": self.reason or ("it gives NaN" if gives_nan else None), "on_law": self.rests_on_the_law}

    def value(self, form: Form) -> Array:
        """Return the metric as a column, or a column for each expert. It is NaN where it cannot be measured."""
        shape = (len(self.replicas), self.game.experts) if self.metric.by_expert else (len(self.replicas),)
        if self.reason is None:
            with self._blaming():
                value = as_array(self.metric.value(self.states.get(form, self.states["actual"])), "its value")
                if value.shape != shape:
                    raise Foul(f"gave a value of shape {value.shape}, not {shape},")
                return value.astype(float).reshape(shape[0], -1)
        return np.full(shape, np.nan).reshape(shape[0], -1)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        title = f"metric '{self.metric.label}'"
        try:
            with np.errstate(all="ignore"):
                yield
        except Unmeasurable as why:
            self.reason, self.states = str(why), {}
        except Foul as foul:
            raise foul.blame(title, self.round, self.replicas) from None
        except SystemExit:
            raise Foul("called sys.exit").blame(title, self.round, self.replicas) from None
        except Exception as error:
            blame_plugin(error, f"Raised by the {title} in round {self.round}.")
            raise
