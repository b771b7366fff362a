"""The least worst-case regret that any master can have, where it is known.

    V(2, T) = T C(T - 1, floor((T - 1) / 2)) / 2^T        (Cover 1965)
    V(3, T) = (2/3) (V(2, T) + V(2, T + 1))

The second formula is not proved. It agrees with the solution of the game for every T up to 1,000.
"""

import math
from typing import Any

CHECKED_ROUNDS = 1000  # How far the formula for three experts has been compared with the solution.


def minimax(experts: int, rounds: int) -> dict[str, Any] | None:
    """Return the minimax `regret`, and whether it is known to be `exact`. None for more than three experts.

    >>> round(minimax(2, 100)["regret"], 9), round(minimax(3, 100)["regret"], 9)
    (3.979461869, 5.332478905)
    """
    if experts <= 2:
        return {"regret": (experts - 1) * _cover(rounds), "exact": True}
    if experts == 3:
        return {"regret": 2 * (_cover(rounds) + _cover(rounds + 1)) / 3, "exact": rounds <= CHECKED_ROUNDS}
    return None


def _cover(rounds: int) -> float:
    return float(rounds * math.comb(rounds - 1, (rounds - 1) // 2) / 2**rounds)
