"""Following one metric through one block of replicas."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from arena.errors import Foul, blame_plugin
from arena.game.declarations import declared
from arena.game.match import Match
from arena.game.metric import Metric, Played, Unmeasurable
from arena.game.rounds import Round
from arena.game.states import select, snapshot
from arena.game.totals import Totals
from arena.game.validation import as_array
from arena.kernels.layout import Array

Form = Literal["expected", "actual"]
FORMS: tuple[Form, Form] = ("expected", "actual")
MIXING = "it mixes the replicas (reduce with axis=1)"


class Measurement:
    """A metric with one form is measured once, and so is any metric of a master that does not draw."""

    def __init__(self, metric: Metric, match: Match, replicas: range) -> None:
        self.metric, self.replicas, self.round = metric, replicas, 0
        master, self.game = match.master, match.game
        self.randomised = master.randomised
        self.reason = metric.refusal(self.game)
        """Why it cannot be measured, once that is known."""
        self.read: set[str] = set()
        self.needs_each_round = declared(metric, "needs_each_round") is not False
        self.on_draws = metric.has_two_forms and master.randomised
        forms = FORMS if self.on_draws and master.gives_law else FORMS[1:]
        with self._blaming():
            self.states = {} if self.reason else {form: metric.init(self.game, len(replicas)) for form in forms}

    def add(self, played: Round, totals: Totals) -> None:
        self.round, scored = totals.round, played.score.scored
        with self._blaming():
            for form, state in self.states.items():
                before = state if scored is None else snapshot(state)
                after = self.metric.update(
                    state, Played(played, totals, self.randomised, self.on_draws and form == "actual", self.read)
                )
                if after is None:
                    raise Foul("returned no state from update")
                self.states[form] = after if scored is None else select(scored, after, before)

    @property
    def rests_on_the_law(self) -> bool:
        """Whether its only form has read the expected loss."""
        return bool(self.read) and not self.metric.has_two_forms

    def findings(self) -> dict[str, Any]:
        """Call it after the last round."""
        gives_nan = any(np.isnan(self.value(form)).any() for form in FORMS)
        return {"reason": self.reason or ("it gives NaN" if gives_nan else None), "on_law": self.rests_on_the_law}

    def value(self, form: Form) -> Array:
        """A column, or a column for each expert. It is NaN where the metric cannot be measured."""
        shape = (len(self.replicas), *[self.game.experts] * self.metric.by_expert)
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
