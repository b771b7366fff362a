"""The exact worst case over 0/1 losses, for a master whose weights depend on the totals and the round.

V_T(s) = -min s,    V_(t-1)(s) = max over x in {0,1}^n of  w_t(s) . x + V_t(s + x)
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from arena.game import solo
from arena.game.messages import Turn
from arena.game.players import Master
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.kernels.layout import Array, chosen, zeros

MOST_STEPS, MOST_STEPS_LIFTED = 1_400_000_000, 4_000_000
"""States times moves. The first admits 2 experts for 1,000 rounds, 3 for 160, 4 for 50 and 5 for 23."""
CHUNK = 2**16


def steps(game: Game) -> float:
    if game.experts > 16 or game.rounds > 10**5:
        return math.inf
    return 2**game.experts * sum(t**game.experts for t in range(1, game.rounds + 1))


def why_not_exact(master: Master, game: Game) -> str | None:
    lawless = master.randomised and not master.gives_law
    if lawless or master.state_from_totals(game, zeros(1, game.experts)) is None:
        return "the master's weights depend on more than the loss totals and the round"
    most = MOST_STEPS if master.batch else MOST_STEPS_LIFTED
    return f"the exact answer would take more than {most:,} steps" if steps(game) > most else None


def solve(master: Master, game: Game, advance: Callable[[int], None]) -> tuple[float, Array]:
    """The largest regret, and a (rounds, experts) sequence that causes it."""
    n, moves = game.experts, np.array(list(itertools.product((0, 1), repeat=game.experts)))
    policies: list[Array] = []
    later = None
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
    assert later is not None
    losses = np.zeros((game.rounds, n), int)
    for t, policy in enumerate(reversed(policies), 1):
        losses[t - 1] = moves[policy[np.ravel_multi_index(tuple(losses.sum(axis=0)), (t,) * n)]]
    return float(later[0]), losses.astype(float)


def _weights(master: Master, game: Game, round: int, totals: Array) -> Array:
    turn = Turn(game, round, Rng(np.zeros(len(totals), np.uint64), round))
    decision = solo.decide(master, master.state_from_totals(game, totals), turn)
    if master.randomised or decision.choice is None:
        assert decision.weights is not None
        return decision.weights
    return chosen(decision.choice, game.experts)
