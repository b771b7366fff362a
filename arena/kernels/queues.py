"""The queues of late feedback: for each replica and each coming round, the rounds whose feedback arrives then.

Round t has the slot t % slots. `ends[slot]` holds the first and the last round in each replica's queue for that slot's
round, and `following[slot]` the round that comes after that slot's own. A 0 stands for none.
"""

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array


@kernel
def enqueue(ends: Array, following: Array, round: int, delays: Array) -> None:
    """Queue a round in each replica, to arrive after its delay. A negative delay leaves the replica out."""
    slots = len(ends)
    for r in range(len(delays)):
        following[round % slots, r] = 0
        if 0 <= delays[r] < slots:
            queue = ends[(round + delays[r]) % slots, r]
            if queue[0]:
                following[queue[1] % slots, r] = round
            else:
                queue[0] = round
            queue[1] = round


@kernel
def dequeue(ends: Array, following: Array, round: int) -> Array:
    """Empty the queues of this round. Return a row with each replica's first round, one with its second, and so on."""
    slots, replicas = following.shape
    rows, row = [], ends[round % slots, :, 0].copy()
    ends[round % slots] = 0
    while row.any():
        rows.append(row)
        row = row.copy()
        for r in range(replicas):
            if row[r]:
                row[r] = following[row[r] % slots, r]
    arrivals = np.empty((len(rows), replicas), np.int64)
    for number in range(len(rows)):
        for r in range(replicas):
            arrivals[number, r] = rows[number][r]
    return arrivals


@kernel
def gather(kept: Array, rounds: Array, found: Array) -> None:
    """Copy each replica's numbers of its round from `kept`, (slot, replica, width), to `found`, (width, replica)."""
    for r in np.flatnonzero(rounds):
        numbers = kept[rounds[r] % len(kept), r]
        for i in range(len(found)):
            found[i, r] = numbers[i]
