"""Combining forecasts one round at a time, for a live loop."""

import json
import math
import operator
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.core.declarations import why_weights_are_ignored
from arena.core.game import Game
from arena.core.lifting import lift
from arena.core.messages import Decision, Turn
from arena.core.rng import Rng, stream_keys
from arena.core.rounds import Offer
from arena.core.tree import state_from_data, state_to_data
from arena.errors import Foul, InputError, PlayerFault, unknown
from arena.files import as_path, write_atomically
from arena.forecasting.inputs import (
    DEFAULT_MASTER,
    LARGEST,
    Key,
    checked_horizon,
    combining,
    complaint,
    forecast_loss,
    meaning_of,
    number,
    plain_key,
    require_combinable,
    true_or_false,
    usable_range,
)
from arena.kernels.layout import Array
from arena.kernels.scoring import all_within
from arena.plugins.description import Describer, NeedsCode, rebuild_plain
from arena.plugins.trust import NeedsTrust
from arena.rules import solo
from arena.rules.kinds import with_protocol
from arena.rules.variations import linearised
from arena.store.files import StoredFile
from arena.store.upgrade import upgraded_combiner

FORMAT = 3
OPEN_ENDED = 10**9


class Issued(NamedTuple):
    """A forecast that awaits its outcome."""

    key: Key
    """As it was given."""
    turn: Turn
    offer: Offer
    decision: Decision | None
    state: Any
    forecasts: Array


class Combiner:
    """Combines forecasts live: call `predict` with the experts' forecasts, and `update` with the outcome.

    A forecast that is missing, None or NaN is an expert asleep. Where outcomes come late, give each forecast a `key`,
    such as its date. A key is scored once. Without a list of `experts`, the default master takes in new names.

    >>> combiner = Combiner()
    >>> combiner.predict({"gam": 100, "trees": 200})
    150.0
    >>> combiner.update(120)
    >>> round(combiner.weights["gam"], 3)
    0.667
    """

    def __init__(
        self,
        experts: Iterable[str] | None = None,
        master: Any = DEFAULT_MASTER,
        *,
        loss: Any = "square",
        gradient: bool = True,
        range: tuple[float, float] | None = None,
        rounds: int | None = None,
    ) -> None:
        """Start with no rounds played. The options are those of `combine`; `rounds` is for a master tuned to it."""
        self.master, self.loss = combining(master), forecast_loss(loss, range)
        self.gradient, self.horizon = true_or_false(gradient, "gradient"), checked_horizon(rounds)
        self.open = experts is None
        self.experts: tuple[str, ...] = ()
        self.rounds = 0
        """How many forecasts have been issued."""
        self._pending: dict[Key, Issued] = {}
        self._scored: dict[Key, None] = {}
        """Both are by the meaning of a key."""
        self._player, self._limits = lift(self.master), usable_range(self.loss)
        self._state: Any = None
        require_combinable(self.master, horizon_known=rounds is not None)
        if reason := self.master.refusal(self._game_for(2)):
            raise InputError(f"The master '{self.master.label}' cannot combine: {reason}.")
        if experts is not None:
            self._admit(list(experts) if isinstance(experts, Iterable) else [experts])

    def predict(self, forecasts: Mapping[str, float | None], key: Any = None) -> float | None:
        """Return the combined forecast, or None if no expert is awake. Asking again under one key replaces it."""
        if not (hasattr(forecasts, "keys") and hasattr(forecasts, "items")):
            raise InputError(f"predict takes the forecasts by name, as in {{'a': 1, 'b': 2}}, not {forecasts!r:.80}.")
        if not self.rounds and (reason := why_weights_are_ignored(self.master)):  # Here, so that saved ones go on.
            raise InputError(f"The master '{self.master.label}' cannot combine: {reason}.")
        key = key if key is None else plain_key(key)
        meaning = key if key is None else meaning_of(key)
        round = self._pending[meaning].turn.round if meaning in self._pending else self.rounds + 1
        row = self._complete_row(forecasts)
        offered = None if row is None else Offer(row)
        row = self._any_row(forecasts, round) if row is None else row
        issued = self._issue(key, row, round, self._state, offered)
        if meaning not in self._scored:
            self._pending[meaning] = issued
            self.rounds += round > self.rounds
        return None if issued.decision is None else issued.decision.prediction.item()  # type: ignore[union-attr]

    def update(self, outcome: float | None, key: Any = None) -> None:
        """Learn from the outcome of the forecast issued under `key`. None closes the round without learning."""
        key = key if key is None else plain_key(key)
        meaning = key if key is None else meaning_of(key)
        if meaning in self._scored:
            raise InputError(f"The outcome under the key {key!r} has been learned already. Each key is scored once.")
        if meaning not in self._pending:
            known = f"Waiting: {self.waiting[:10]}." if self._pending else "Call predict first."
            raise InputError(f"No forecast awaits an outcome under the key {key!r}. {known}")
        _, turn, offered, decision, _, _ = self._pending[meaning]
        value = outcome if type(outcome) is float else number(outcome, turn.round, "the outcome")
        ordinary = self._limits[0] <= value <= self._limits[1] and abs(value) > 1 / LARGEST
        if not ordinary and (reason := complaint(value, self.loss, is_outcome=True)):
            raise InputError(f"Round {turn.round}, the outcome: {reason}.")
        if decision is not None and value == value:
            move = np.array([value])
            if self.gradient:
                news = turn.game.protocol.feedback(turn, decision, move, linearised(turn.game, offered, decision, move))
            else:
                news = solo.finish(self.master, self._state, turn, offered, decision, move).feedback
            self._state = self._player.update(self._state, news._replace(rng=Rng(_KEYS, turn.round, phase=1)))
        del self._pending[meaning]
        if key is not None and value == value:
            self._scored[meaning] = None

    @property
    def waiting(self) -> list[Key]:
        """Return the keys of the forecasts that await their outcome."""
        return [issued.key for issued in self._pending.values()]

    @property
    def weights(self) -> dict[str, float]:
        """Return the weights for the next round, if every expert is awake in it."""
        if not self.experts:
            return {}
        level = np.full((1, len(self.experts)), np.clip(0.0, *self._limits))
        decision = self._issue(None, level, self.rounds + 1, self._state).decision
        return (
            {}
            if decision is None or decision.weights is None
            else dict(zip(self.experts, decision.weights[0].tolist(), strict=True))
        )

    def _game_for(self, experts: int) -> Game:
        """Return the game that the master is told of."""
        return with_protocol(Game(experts, self.horizon or OPEN_ENDED, self.loss, gradient=self.gradient))

    def _issue(self, key: Key, row: Array, round: int, state: Any, offered: Offer | None = None) -> Issued:
        """Have the master in this state decide on a row of forecasts."""
        offered = offered or self._game.protocol.offer(self._game, round, 1, row)
        turn = Turn(self._game, round, Rng(_KEYS, round), None, offered.advice, offered.awake)
        if offered.attended is not None:
            return Issued(key, turn, offered, None, state, row)
        try:
            return Issued(key, turn, offered, solo.decide(self.master, state, turn), state, row)
        except Foul as foul:
            raise foul.blame(f"master '{self.master.label}'", round, _ONE) from None

    def _complete_row(self, forecasts: Mapping[str, float | None]) -> Array | None:
        """Return the row quickly in the usual case: every expert, in order, with a usable number. Else None."""
        if not self.experts or (*forecasts.keys(),) != self.experts:
            return None
        try:
            row = np.fromiter(forecasts.values(), float, len(self.experts))
        except (TypeError, ValueError, OverflowError):
            return None
        return row[None] if all_within(row, *self._limits) else None

    def _any_row(self, forecasts: Mapping[str, float | None], round: int) -> Array:
        """Return the row of any forecasts, after checking each and taking in new experts."""
        values = {name: number(value, round, f"expert {name!r}") for name, value in forecasts.items()}
        for name, value in values.items():
            if reason := complaint(value, self.loss, is_outcome=False):
                raise InputError(f"Round {round}, expert {name!r}: {reason}.")
        known = set(self.experts)
        if (strangers := [name for name in values if name not in known]) and not self.open:
            raise unknown("expert", strangers[0], self.experts)
        if strangers or not self.experts:
            self._admit(strangers)
        return np.array([[values.get(name, math.nan) for name in self.experts]])

    def _admit(self, names: list[str]) -> None:
        """Take in new experts, as if they had slept until now."""
        if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise InputError(f"A combiner needs experts with distinct names, as text, not {names}.")
        game = self._game_for(len(self.experts) + len(names))
        if not self.experts:
            state = solo.init(self.master, game, Rng(_KEYS, 0))
        elif (state := self.master.admit(self._state, len(names))) is None:
            raise InputError(f"'{self.master.label}' cannot take in {names[0]!r} later. List all experts at the start.")
        self.experts, self._game, self._state = (*self.experts, *names), game, state
        for meaning, (key, turn, _, _, then, row) in self._pending.items():
            row = np.pad(row, ((0, 0), (0, len(names))), constant_values=np.nan)
            self._pending[meaning] = self._issue(key, row, turn.round, self.master.admit(then, len(names)))

    def _go_on_from(
        self, state: Any, rounds: int, waiting: Iterable[tuple[Key, int, Array, Any]], scored: Iterable[Key]
    ) -> None:
        """Take over a state. Each that waits has its key, its round, the forecasts, and the state at the time."""
        self._state, self.rounds = state, rounds
        self._pending = {meaning_of(key): self._issue(key, row, round, then) for key, round, row, then in waiting}
        self._scored = dict.fromkeys(key for key in map(meaning_of, scored) if key not in self._pending)

    def to_json(self) -> str:
        """Return the combiner as text, from which it resumes exactly."""
        describe, now = Describer().describe, state_to_data(self._state)
        waiting = [
            {
                "key": key,
                "round": turn.round,
                "forecasts": describe(row[0].tolist()),
                "state": None if (then := state_to_data(state)) == now else then,
            }
            for key, turn, _, _, state, row in self._pending.values()
        ]
        settings = {
            "master": describe(self.master),
            "loss": describe(self.loss),
            "gradient": self.gradient,
            "horizon": self.horizon,
        }
        progress = {
            "experts": self.experts,
            "open": self.open,
            "rounds": self.rounds,
            "state": now,
            "scored": list(self._scored),
        }
        return json.dumps({"kind": "arena-combiner", "format": FORMAT, **settings, **progress, "waiting": waiting})

    @classmethod
    def from_json(cls, text: str | bytes, master: Any = None) -> "Combiner":
        """Read a saved combiner. Nothing in it is trusted, so a master that is not installed must be given again."""
        try:
            saved = json.loads(text)
            if saved["kind"] != "arena-combiner" or saved["format"] not in range(1, FORMAT + 1):
                raise InputError(f"This combiner has format {saved['format']}, and this Arena reads 1 to {FORMAT}.")
            loss = rebuild_plain(saved["loss"])
            options = {"loss": loss, "range": loss.domain, "gradient": saved["gradient"], "rounds": saved["horizon"]}
            master = combining(rebuild_plain(saved["master"]) if master is None else master)
            saved, master = upgraded_combiner(saved, master)
            combiner = cls(saved["experts"] or None, master, **options)
            if _identity(Describer().describe(combiner.master)) != _identity(saved["master"]):
                was, now = saved["master"], combiner.master.label
                raise InputError(
                    f"It was saved with '{was['label']}', not '{now}'. Its parameters: {was['parameters']}"
                )
            state, waiting = state_from_data(combiner._state, saved["state"]), []
            for entry in saved["waiting"]:
                then = state if entry["state"] is None else state_from_data(state, entry["state"])
                row = np.array([[x["float"] if isinstance(x, dict) else x for x in entry["forecasts"]]], dtype=float)
                waiting.append(
                    (entry["key"], operator.index(entry["round"]), row.reshape(1, len(combiner.experts)), then)
                )
            combiner.open = bool(saved["open"])
            combiner._go_on_from(state, operator.index(saved["rounds"]), waiting, saved["scored"])
        except NeedsCode as needed:
            raise InputError(
                f"The combiner's master is {needed}, which is not installed. Pass it as master=."
            ) from None
        except NeedsTrust as needed:
            raise InputError(f"{needed.reason} Pass the master itself as master=.") from None
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, PlayerFault):
            raise InputError("This is not a saved combiner, or it is damaged.") from None
        return combiner

    def save(self, path: str | Path) -> None:
        """Write the combiner to a file, all or nothing."""
        write_atomically(as_path(path, "The place to save to"), self.to_json().encode())

    @classmethod
    def load(cls, path: str | Path, master: Any = None) -> "Combiner":
        """Read a combiner from a file, as `from_json` does from text."""
        file = as_path(path, "A saved combiner").resolve(strict=True)
        return cls.from_json(StoredFile(file.parent, file.name).read(), master)


_ONE = range(1)
_KEYS = stream_keys(0, "master", _ONE)


def _identity(master: dict[str, Any]) -> Any:
    """Return what makes two described masters the same: the class and the parameters."""
    return master.get("name") or master.get("class") or master["code"], master["parameters"]
