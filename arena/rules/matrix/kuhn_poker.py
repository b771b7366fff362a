"""Kuhn's poker (1950) in normal form. Each player antes a chip and gets one of three cards.

The first player bets a chip or checks. After a bet the second calls or folds. After a check the second bets or checks,
and the first then calls or folds. An action of the matrix says what to do with each of the three cards.
"""

import itertools
from typing import Any

from arena.core.normal_form import MatrixGame

FIRST = list(itertools.product(("bet", "check-call", "check-fold"), repeat=3))  # Player 1's actions.
SECOND = list(itertools.product(itertools.product(("call", "fold"), ("bet", "check")), repeat=3))  # Player 2's actions.
DEALS = list(itertools.permutations(range(3), 2))


class KuhnPoker(MatrixGame):
    """Zero-sum, 27 x 64, in the chips that player 1 wins. Its value is -1/18."""

    in_payoffs = True

    def tables(self) -> Any:
        return [
            [sum(_winnings(first[own], *second[other], own > other) for own, other in DEALS) / 6 for second in SECOND]
            for first in FIRST
        ]

    def action_names(self, player: int) -> list[str]:
        plans = FIRST if player == 0 else [["/".join(replies) for replies in plan] for plan in SECOND]
        return [" ".join(f"{card}:{move}" for card, move in zip("JQK", plan, strict=True)) for plan in plans]


def _winnings(plan: str, after_bet: str, after_check: str, has_higher_card: bool) -> int:
    showdown = 1 if has_higher_card else -1
    if plan == "bet":
        return 2 * showdown if after_bet == "call" else 1
    if after_check == "check":
        return showdown
    return 2 * showdown if plan == "check-call" else -1
