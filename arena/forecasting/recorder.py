"""Following a block of series: their forecasts and weights, and where the master stands at the end."""

from contextlib import suppress
from typing import Any

import numpy as np

from arena.core.match import Match
from arena.core.tree import snapshot
from arena.core.validation import blaming
from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.forecasting.combiner import Combiner
from arena.forecasting.inputs import usable_range
from arena.kernels.layout import Array
from arena.rules import solo
from arena.rules.seating import Seating
from arena.store.record import Record


class ForecastRecorder:
    """Records a block's forecasts and weights. Its arrays have the block's rows, series after series."""

    seating: Seating
    master_seat: Any

    def __init__(self, match: Match, starts: Array) -> None:
        """Make room for the series that begin at `starts` among the game's rows."""
        self.match, self.firsts, self.lengths = match, starts[:-1] - starts[0], np.diff(starts)
        game: Any = match.game.protocol
        self.rows, self.is_whole_table = game.rows[starts[0] : starts[-1]], len(game.starts) == 2
        self.forecasts = np.full(len(self.rows), np.nan)
        self.weights = np.full((len(self.rows), match.game.experts), np.nan)
        self.waiting: list[tuple[int, Array, Any]] = []
        """Of a table of one series: the round, the advice and the master's state, for each row without an outcome."""

    def observe(self, report: RoundReport) -> None:
        """Record a stretch of rounds. A round that is not scored in some series comes alone."""
        rounds, played = report.stretch.rounds, report.stretch.rows
        offer, decision = played.offer, played.decision
        places = (np.arange(rounds.start - 1, rounds.stop - 1)[:, None] + self.firsts).ravel()
        attended = slice(None) if offer.attended is None else offer.attended
        self.forecasts[places[attended]] = np.asarray(decision.prediction)[attended]
        if decision.weights is not None:
            self.weights[places[attended]] = decision.weights[attended]
        if self.is_whole_table and np.isnan(played.move[-1]):
            advice = np.where(True if offer.awake is None else offer.awake, np.asarray(offer.advice), np.nan)
            self.waiting.append((rounds[-1], advice, snapshot(report.referee.seats["master"].state)))
        if rounds[-1] == self.match.game.rounds:
            self.seating, self.master_seat = report.referee.seating, report.referee.seats["master"]

    def last_state(self) -> Any:
        """Return the master's state once it has learned the outcomes still on their way. Call it once, after the
        game.
        """
        state, due = self.master_seat.state, self.seating.delay.due
        for delivery in (each for round in sorted(due) for each in due[round] if each.seat == "master"):
            state = self.seating.learn(state, delivery)
        return state

    def last_weights(self, state: Any) -> Array:
        """Return each series' weights for a next round in which all its own experts are awake and agree."""
        game, master, count = self.seating.match.game, self.match.master, len(self.lengths)
        table: Any = self.match.experts[0]
        seen = np.logical_or.reduceat(~np.isnan(table.advice)[self.rows], self.firsts) | self.is_whole_table
        level = np.clip(0.0, *usable_range(game.loss))
        weights = np.full(seen.shape, np.nan)
        for length in np.unique(self.lengths).tolist():
            offered = game.protocol.offer(game, length + 1, count, np.asfortranarray(np.where(seen, level, np.nan)))
            turn = offered.turn(game, length + 1, self.seating.rng("master", length + 1))
            with blaming(self.seating.title("master"), length + 1, self.seating.replicas):
                decided = solo.decide(master, state, turn).weights
            if decided is not None:
                weights[self.lengths == length] = decided[self.lengths == length]
        return weights

    def combiner(self, state: Any) -> Combiner:
        """Return a combiner that goes on from the end of a table of one series."""
        match, loss = self.match, self.match.game.loss_function
        game: Any = match.game.protocol
        keys = (self.rows + 1 if game.keys is None else game.keys[self.rows]).tolist()
        waiting = [(keys[round - 1], round, advice, then) for round, advice, then in self.waiting]
        open_keys = {key for key, *_ in waiting}
        scored = [] if game.keys is None else [key for key in keys if key not in open_keys]
        names = match.experts[0].names
        combiner = Combiner(names, match.master, loss=loss, range=loss.domain, gradient=match.game.gradient)
        combiner.open = True
        combiner._go_on_from(state, match.game.rounds, waiting, scored)
        return combiner

    def record(self) -> Record:
        """Return what the block stores. A master that sets experts aside tells how often by a method `rounds_aside`."""
        state, saved = self.last_state(), None
        if self.is_whole_table:
            combiner = self.combiner(state)
            with suppress(InputError):  # A plug-in's state may be more than JSON can hold.
                saved = combiner.to_json()
        arrays = {"forecasts": self.forecasts, "weights": self.weights, "last_weights": self.last_weights(state)}
        if hasattr(self.match.master, "rounds_aside"):
            arrays["rounds_aside"] = self.match.master.rounds_aside(state).sum(axis=0)
        return Record({"combiner": saved}, arrays)
