"""The least worst-case regret that any master can have, where it is known."""

import math
from typing import Any

THREE_EXPERTS = {
    1: 2 / 3,
    2: 5 / 6,
    3: 1,
    4: 9 / 8,
    5: 5 / 4,
    6: 65 / 48,
    7: 35 / 24,
    8: 595 / 384,
    10: 441 / 256,
    20: 2.408026,
}


def minimax(experts: int, rounds: int) -> dict[str, Any] | None:
    """Cover (1965) for two experts; for three, solved values, else Abbasi-Yadkori et al.'s (2017) limit.

    >>> round(minimax(2, 100)["regret"], 9)
    3.979461869
    """
    if experts <= 2:
        central = math.comb(rounds - 1, (rounds - 1) // 2)
        return {"regret": (experts - 1) * rounds * central / 2**rounds, "exact": True}
    if experts == 3:
        limit = math.sqrt(8 * rounds / (9 * math.pi))
        return {"regret": THREE_EXPERTS.get(rounds, limit), "exact": rounds in THREE_EXPERTS}
    return None
