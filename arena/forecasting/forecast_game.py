"""The game that a table of forecasts is played as: the advice game, with its forecasts and its last state kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.forecasting.combiner import Combiner
from arena.forecasting.terms import LOSSES
from arena.game.component import as_tuple
from arena.game.lifting import lift
from arena.game.match import Match
from arena.game.protocols.advice_game import AdviceGame
from arena.game.seating import Seating
from arena.runs.record import Record


@attrs.frozen
class ForecastGame(AdviceGame):
    """The advice game as `arena combine` plays it, keeping each forecast and a combiner that goes on from the end."""

    waiting: tuple[str | int, ...] = attrs.field(default=(), converter=as_tuple)
    """The keys of the last rows, which have no outcome yet."""
    plain_text = ("waiting",)

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if type(match.game.loss) not in LOSSES or match.master.randomised:
            return "master", "this game takes a loss for forecasts and play=weights, as arena combine gives it"
        return super().refusal(match)

    def followers(self, match: Match, replicas: range) -> Sequence["ForecastKeeper"]:
        return [ForecastKeeper(match, self.waiting)] if replicas == range(1) else []


class ForecastKeeper:
    seating: Seating
    master_seat: Any

    def __init__(self, match: Match, waiting: Sequence[str | int]) -> None:
        self.match, rounds = match, match.game.rounds
        self.forecasts, self.weights = np.full(rounds, np.nan), np.full((rounds, match.game.experts), np.nan)
        self.keys = dict(enumerate(waiting, rounds - len(waiting) + 1))
        self.waiting: list[tuple[str | int, int, Any, Any]] = []

    def observe(self, report: RoundReport) -> None:
        """Its one replica has a row for each round. A round without an outcome comes alone."""
        rounds, offer, decision = report.stretch.rounds, report.stretch.rows.offer, report.stretch.rows.decision
        rows, round = slice(rounds.start - 1, rounds.stop - 1), rounds[-1]
        if offer.attended is None:
            self.forecasts[rows] = decision.prediction
            self.weights[rows] = np.nan if decision.weights is None else decision.weights
        if round in self.keys:
            advice = np.where(True if offer.awake is None else offer.awake, np.asarray(offer.advice), np.nan)
            self.waiting.append((self.keys[round], round, advice, report.referee.seats["master"].state))
        if round == self.match.game.rounds:
            self.seating, self.master_seat = report.referee.seating, report.referee.seats["master"]

    def combiner(self) -> Combiner:
        """Call it once, after the game. The outcomes that were still on their way are learned from first."""
        match, state, due = self.match, self.master_seat.state, self.seating.delay.due
        for delivery in (each for round in sorted(due) for each in due[round] if each.seat == "master"):
            state = lift(match.master).update(state, self.seating.handed_over(delivery))
        names, loss = [name for expert in match.experts for name in expert.names], match.game.loss_function
        combiner = Combiner(names, match.master, loss=loss, range=loss.domain, gradient=match.game.gradient)
        combiner._go_on_from(state, match.game.rounds, self.waiting)
        return combiner

    def record(self) -> Record:
        combiner, saved = self.combiner(), None
        with suppress(InputError):  # A plug-in's state may be more than JSON can hold.
            saved = combiner.to_json()
        facts = {"last_weights": combiner.weights, "combiner": saved}
        return Record(facts, {"forecasts": self.forecasts, "weights": self.weights})
