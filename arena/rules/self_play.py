"""Masters against each other in a matrix game. To each of them it is the loss game, with its actions for experts.

A match follows one player, which sits as the master. Every player has random numbers of its own, whichever is followed,
so the matches of one game are views of the same play.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.normal_form import MatrixGame, NormalForm
from arena.core.players import Adversary
from arena.core.rounds import Offer, Round, Stretch
from arena.kernels.layout import Array, chosen
from arena.rules.loss_game import LossGame
from arena.rules.protocol import Ask, Asking
from arena.rules.seating import Delivery, Seating

Feed = Literal["expected", "draws"]


class Move(NamedTuple):
    """A player's decision, with the turn that it answers."""

    turn: Turn
    decision: Decision


@attrs.frozen
class OtherPlayers(Adversary):
    """A stand-in for the adversary, with the sight that the play of the others amounts to. It is never asked."""

    sight: Any = "adaptive"  # type: ignore[misc]


@attrs.frozen(eq=False)
class SelfPlay(LossGame):
    """The protocol of a matrix game, as the followed player sees it."""

    matrix: MatrixGame
    form: NormalForm
    games: tuple[Game, ...]
    """The loss game that each player is told of."""
    followed: int
    feed: Feed
    alternate: bool
    counts_by_weights: tuple[bool, ...]
    """For each player, whether the others are fed its law in place of its draw."""
    asks_adversary = False
    has_usual_rules = True

    def seat_of(self, player: int) -> str:
        return "master" if player == self.followed else f"player {player + 1}"

    def rival_seats(self) -> list[str]:
        return [self.seat_of(player) for player in range(len(self.games)) if player != self.followed]

    def master_seats(self) -> list[str]:
        return [self.seat_of(player) for player in range(len(self.games))]

    def footprint(self, match: Match) -> int:
        actions, rivals = self.form.actions, zip(self.rival_seats(), match.rivals, strict=True)
        held = sum(rival.footprint(self.game_of(seat, match.game)) for seat, rival in rivals)
        return held + 8 * sum(actions) + math.prod(actions) // min(actions)

    def expert_names(self, match: Match) -> list[str]:
        return self.matrix.action_names(self.followed)

    def stream_of(self, seat: str) -> str:
        return f"player {self.followed + 1}" if seat == "master" else seat

    def game_of(self, seat: str, game: Game) -> Game:
        return game if seat == "adversary" else self.games[self._player_in(seat)]

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if match.master.overrides("revise"):
            return "master", "it decides after the losses are set, which here depend on its decision"
        if self.alternate and match.master.recorded:
            return "master", "an outside master cannot alternate"
        return super().refusal(match)

    def notes(self, game: Game) -> Iterator[str]:
        yield from super().notes(game)
        yield from self.matrix.notes()
        fed = "averaged over the others' weights" if self.feed == "expected" else "at the others' draws"
        yield f"Each player's losses are {fed}{', and the two alternate' if self.alternate else ''}."

    def round(self, seating: Seating, round: int) -> Asking[Round]:
        if self.alternate:
            rounds, strategies = yield from self._in_turn(seating, round)
            losses = [self.form.losses_of(0, strategies), rounds[1].move]
        else:
            moves = yield from self._ask(seating, round, range(len(self.games)))
            strategies = [self.strategy(player, move.decision) for player, move in enumerate(moves)]
            rounds = [self._settled(seating, player, move, strategies) for player, move in enumerate(moves)]
            losses = [each.move for each in rounds]
        rounds = [each._replace(strategies=strategies, losses_by_player=losses) for each in rounds]
        return rounds[self.followed]._replace(of_each_player=tuple(rounds))

    def _in_turn(self, seating: Seating, round: int) -> Asking[tuple[list[Round], list[Array]]]:
        """Play a round in turn: player 1 learns from it and moves again, and player 2 is scored against that move."""
        if round == 1:
            (seating.memory["first"],) = yield from self._ask(seating, round, [0])
        first = seating.memory["first"]
        (second,) = yield from self._ask(seating, round, [1])
        strategies = [self.strategy(0, first.decision), self.strategy(1, second.decision)]
        of_first = self._settled(seating, 0, first, strategies)
        news = Delivery(self.seat_of(0), self.games[0].protocol.observation(of_first, "master"))
        (seating.memory["first"],) = yield from self._ask(seating, round + 1, [0], (news,))
        strategies[0] = self.strategy(0, seating.memory["first"].decision)
        return [of_first, self._settled(seating, 1, second, strategies)], strategies

    def _ask(self, seating: Seating, round: int, players: Any, mail: tuple[Delivery, ...] = ()) -> Asking[list[Move]]:
        asks = []
        for player in players:
            seat, game = self.seat_of(player), self.games[player]
            turn = Turn(game, min(round, game.rounds), seating.rng(seat, round))  # In turn, one move follows the last.
            check = partial(game.protocol.checked_decision, master=seating.players[seat], turn=turn)
            asks.append(Ask(seat, "decide", turn, check, mail if seat in seating.learners else ()))
        return [Move(ask.message, decision) for ask, decision in zip(asks, (yield asks), strict=True)]

    def strategy(self, player: int, decision: Decision) -> Array:
        """Return what the others' losses are worked out from: this player's weights, or its draw."""
        if decision.choice is None or self.counts_by_weights[player]:
            return cast(Array, decision.weights)
        return chosen(decision.choice, self.games[player].experts).astype(float)

    def together(self, views: list[Stretch]) -> Stretch:
        """Return the followed player's stretch, from each player's own."""
        strategies = [self.strategy(player, view.rows.decision) for player, view in enumerate(views)]
        losses = [view.rows.move for view in views]
        rows = [view.rows._replace(strategies=strategies, losses_by_player=losses) for view in views]
        if len(views[0].rounds) == 1:
            return Stretch.of(rows[self.followed]._replace(of_each_player=tuple(rows)))
        views = [view._replace(rows=each) for view, each in zip(views, rows, strict=True)]
        return views[self.followed]._replace(of_each_player=tuple(views))

    def _settled(self, seating: Seating, player: int, move: Move, strategies: list[Array]) -> Round:
        game, master = self.games[player], seating.players[self.seat_of(player)]
        losses = self.form.losses_of(player, strategies)
        coin = None
        if game.feedback.tosses_coin:
            coin = seating.rng("chance", move.turn.round).uniform(len(self.games))[:, player]
        return game.protocol.settle(master, move.turn, Offer(coin=coin), move.decision, losses)

    def observation(self, played: Round, seat: str) -> Any:
        if seat == "adversary" or not played.of_each_player:
            return super().observation(played, seat)
        return super().observation(played.of_each_player[self._player_in(seat)], "master")

    def reaches(self, played: Round, seat: str) -> Array | None:
        has_learned_already = self.alternate and seat == self.seat_of(0)
        return np.zeros(len(played.move), bool) if has_learned_already else None

    def _player_in(self, seat: str) -> int:
        return self.followed if seat == "master" else int(seat.removeprefix("player ")) - 1
