"""The exact worst case over 0/1 losses, for a master whose weights depend on the totals and the round.

V_T(s) = -min s,    V_(t-1)(s) = max over x in {0,1}^n of  w_t(s) . x + V_t(s + x)
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.game import solo
from arena.game.declarations import arena_draws, overridden_since
from arena.game.match import Match
from arena.game.messages import Decision, Turn
from arena.game.players import Master
from arena.game.rng import Rng, stream_keys
from arena.game.rules import Game
from arena.game.validation import blaming
from arena.game.watching import Watch
from arena.kernels.layout import Array, chosen, zeros
from arena.memory import require_memory
from arena.study.probes.worst_case.batch import Target, rounds_against
from arena.study.probes.worst_case.search import founders
from arena.study.progress import progress_bar

MOST_STEPS, MOST_STEPS_LIFTED = 1_400_000_000, 4_000_000
"""States times moves. The first admits 2 experts for 1,000 rounds, 3 for 160, 4 for 50 and 5 for 23."""
CHUNK, TRIAL_CELLS = 2**16, 10**6


class Solution(NamedTuple):
    regret: float
    losses: Array


class NotExact(Exception):
    """The master's weights are not a function of the totals and the round."""


def steps(game: Game) -> float:
    if game.experts > 16 or game.rounds > 10**5:
        return math.inf
    return 2**game.experts * sum(t**game.experts for t in range(1, game.rounds + 1))


def worst_case(target: Target, progress: bool) -> Solution | str:
    """The exact answer, or why there is none."""
    if reason := why_not_exact(target):
        return reason
    match, game = target.match, target.match.game
    require_memory(
        int(steps(game)) // 2**game.experts + 24 * game.rounds**game.experts, "Use fewer rounds, or --search."
    )
    try:
        try_to_refute(match)
        with progress_bar(int(steps(game)), progress, "Solving") as advance:
            solution = solve(match.master, game, advance)
        _compare_with_play(match, solution.losses[None].copy())
    except NotExact as refuted:
        return str(refuted)
    return solution


def why_not_exact(target: Target) -> str | None:
    master, game, facts = target.match.master, target.match.game, target.facts
    if reason := facts.why_no_law or facts.why_hidden_draws:
        return reason
    if method := overridden_since(master, "state_from_totals"):
        return (
            f"the master has its own {method}(), so its weights may depend on more than the loss totals and the round"
        )
    if master.state_from_totals(game, zeros(1, game.experts)) is None:
        return "the master's weights may depend on more than the loss totals and the round"
    most = MOST_STEPS if master.batch else MOST_STEPS_LIFTED
    return f"the exact answer would take more than {most:,} steps" if steps(game) > most else None


def try_to_refute(match: Match) -> None:
    """Raise NotExact if `state_from_totals` is wrong on any of many 0/1 sequences, patterned and random."""
    master, game = match.master, match.game
    count = int(np.clip(TRIAL_CELLS / (game.rounds * game.experts * (1 if master.batch else 50)), 16, 4096))
    rng = np.random.default_rng(0)
    sequences = founders(rng, game, count).round()
    sequences[::2] = rng.random(sequences[::2].shape) < rng.random((len(sequences[::2]), 1, game.experts))
    _compare_with_play(match, sequences)


def _compare_with_play(match: Match, sequences: Array) -> None:
    master, game = match.master, match.game
    totals = zeros(len(sequences), game.experts)
    for played in rounds_against(match, stream_keys(0, "search", range(1)), sequences):
        round, in_play = played.turn.round, _law(master, played.decision, game)
        for rows in (slice(None), slice(1), slice(-1, None)):  # Alone too, or weights that mix replicas would pass.
            if not np.allclose(_weights(master, game, round, totals[rows]), in_play[rows], rtol=0, atol=1e-10):
                raise NotExact(f"the master's weights in round {round} depend on more than the totals and the round")
        totals = totals + played.move


def solve(master: Master, game: Game, advance: Callable[[int], None]) -> Solution:
    """The largest regret, and a (rounds, experts) sequence that causes it."""
    n, moves = game.experts, np.array(list(itertools.product((0, 1), repeat=game.experts)))
    policies: list[Array] = []
    later: Any = None
    for t in range(game.rounds, 0, -1):  # Before round t each total is below t, and after it below t + 1.
        strides = (t + 1) ** np.arange(n - 1, -1, -1)
        values, policy = np.empty(t**n), np.empty(t**n, np.min_scalar_type(len(moves) - 1))
        size = max(64, CHUNK // len(moves))
        for first in range(0, t**n, size):
            here = slice(first, min(first + size, t**n))
            totals = np.array(np.unravel_index(np.arange(here.start, here.stop), (t,) * n))
            gains = moves @ _weights(master, game, t, totals.T.astype(float, order="F")).T
            if later is None:
                gains -= (totals + moves[:, :, None]).min(axis=1)
            else:
                gains += later[(moves @ strides)[:, None] + strides @ totals]
            values[here], policy[here] = gains.max(axis=0), gains.argmax(axis=0)
            advance(gains.size)
        later = values
        policies.append(policy)
    losses = np.zeros((game.rounds, n), int)
    for t, policy in enumerate(reversed(policies), 1):
        losses[t - 1] = moves[policy[np.ravel_multi_index(tuple(losses.sum(axis=0)), (t,) * n)]]
    return Solution(float(later[0]), losses.astype(float))


def _weights(master: Master, game: Game, round: int, totals: Array) -> Array:
    """Every state is visited, so a master that is never seen to draw or to change its totals does neither."""
    watch, handed = Watch(), totals.copy(order="F")
    turn = Turn(game, round, Rng(np.zeros(len(totals), np.uint64), round, tap=watch))
    with blaming(f"master '{master.label}'", round, range(len(totals))):
        decision = solo.decide(master, master.state_from_totals(game, handed), turn)
    if watch.took_numbers and (arena_draws(master) or not master.randomised):
        raise NotExact(f"the master takes random numbers of its own in round {round}, so its expected loss l is random")
    if not np.array_equal(handed, totals):
        raise NotExact(f"the master changes its totals while it decides, in round {round}")
    return _law(master, decision, game)


def _law(master: Master, decision: Decision, game: Game) -> Any:
    return decision.weights if master.randomised or decision.choice is None else chosen(decision.choice, game.experts)
