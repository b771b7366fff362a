"""Which matches can be played in one compiled loop, with just the results that tasks would give."""

from types import FunctionType
from typing import cast

from arena.core.declarations import arena_draws, replaced_method, takes_stretches
from arena.core.game import Full, Game
from arena.core.match import Match
from arena.core.players import Adversary, Master, Player
from arena.core.steps import Steps
from arena.core.weighted import TotalsMaster, WeightedMaster
from arena.engine.ahead import can_reply_ahead
from arena.engine.fused_loop import AdversaryParts, LoopParts, MasterParts
from arena.engine.tape import PLAYING, is_loss_game
from arena.kernels.compiler import is_step
from arena.rules.advice_game import AdviceGame
from arena.rules.feedback.bandit import Bandit
from arena.rules.self_play import SelfPlay


def why_not_fused(match: Match) -> str | None:
    """Say why the match cannot be played in one compiled loop. None if it can, as far as is known before compiling."""
    game, protocol = match.game, match.game.protocol
    for master, its_game in _masters(match):
        if reason := _why_no_steps(master, "master", its_game):
            return reason
    if match.delay != (0, 0):
        return "feedback is late"
    if all(replaced_method(game.feedback, kind, ("seen", "shown", "hides_losses")) for kind in (Full, Bandit)):
        return "only full and bandit feedback are fused"
    if isinstance(protocol, SelfPlay):
        is_usual = len(protocol.games) == 2 and not (protocol.alternate or match.recorded)
        return None if is_usual else "a matrix game is fused only for two players who move at once"
    if not (is_loss_game(match) or _is_plain_advice_game(match)):
        return (
            "beside matrix games, two are fused: that of losses, and that of advice and outcomes given ahead, for a "
            "master that learns from just those. In neither may an expert sleep"
        )
    return None if can_reply_ahead(match) else _why_no_steps(match.adversary, "adversary", game)


def parts_of(match: Match) -> LoopParts:
    """Return the parts of the loop for a match that can be fused."""
    protocol, adversary = match.game.protocol, match.adversary
    masters = [_master_parts(master, game) for master, game in _masters(match)]
    if isinstance(protocol, SelfPlay):
        pairs = zip(masters, protocol.counts_by_weights, strict=True)
        return LoopParts(tuple(parts._replace(counts_by_weights=by_weights) for parts, by_weights in pairs))
    has_steps = is_loss_game(match) and not _why_no_steps(adversary, "adversary", match.game)
    if can_reply_ahead(match) and (takes_stretches(adversary) or not has_steps):
        return LoopParts(tuple(masters))
    steps = cast(Steps, adversary.steps_in(match.game))
    return LoopParts(tuple(masters), AdversaryParts(steps.reply, steps.update, adversary.sight))


def _masters(match: Match) -> list[tuple[Master, Game]]:
    """Return each master with the game that it is told of, in the order of the players."""
    protocol = match.game.protocol
    masters = dict(zip(["master", *protocol.rival_seats()], [match.master, *match.rivals], strict=True))
    return [(masters[seat], protocol.game_of(seat, match.game)) for seat in protocol.master_seats()]


def _master_parts(master: Master, game: Game) -> MasterParts:
    steps, draws = cast(Steps, master.steps_in(game)), master.randomised
    parts = MasterParts(steps.reply, steps.update, draws, draws and arena_draws(master), "losses")
    if game.loss is not None:
        return parts._replace(feedback="outcome")
    return parts._replace(feedback="own loss") if game.hides_losses else parts


def _is_plain_advice_game(match: Match) -> bool:
    game, protocol = match.game, match.game.protocol
    is_usual = isinstance(protocol, AdviceGame) and replaced_method(protocol, AdviceGame, PLAYING) is None
    is_whole = isinstance(game.feedback, Full) and game.entry is None and match.latency is None
    return is_usual and is_whole and match.master.needs_advice and can_reply_ahead(match)


def _why_no_steps(player: Player, role: str, game: Game) -> str | None:
    title = f"the {role} '{player.label}'"
    if (steps := player.steps_in(game)) is None:
        return f"{title} has no steps"
    if not player.batch:
        return f"{title} is written for one replica"
    for method in ("decide", "weights", "commit", "revise", "move", "update"):
        derived = [getattr(base, method, None) for base in (Master, WeightedMaster, TotalsMaster, Adversary)]
        if getattr(type(player), method, None) not in (None, *derived):
            return f"{title} has its own {method}(), in the place of a step"
    for function in (steps.reply, steps.update):
        if isinstance(function, FunctionType) and not is_step(function):
            return f"{function.__name__}() of {title} is not marked with @arena.step"
    return None
