"""Block sizes, and refusing at once a run that cannot fit."""

import shutil
from pathlib import Path

from arena.core.match import Match
from arena.core.metric import Metric
from arena.core.players import Player
from arena.errors import InputError
from arena.memory import free_memory, require_memory, size
from arena.scenario.plan import Plan

CACHED_CELLS = 163_840
"""Replicas times experts in a block: enough to hide a round's overhead, few enough to stay in cache."""
SMALLEST_BLOCK, LARGEST_BLOCK, LIFTED_BLOCK = 32, 16_384, 256
BLOCK_MEMORY = 2**28
WORKING_ARRAYS = 16
PROCESS_MEMORY, ROW_MEMORY = 300 * 2**20, 200
MOST_BLOCKS = 10**6


def replica_memory(match: Match) -> int:
    game = match.game
    parts: tuple[Player | Metric, ...] = (match.master, match.adversary, *match.experts, *match.metrics)
    state = sum(part.footprint(game) for part in parts) + game.protocol.footprint(match)
    in_transit = 4 * min(game.longest_delay, game.rounds) * (game.experts + game.features + 2)
    working = WORKING_ARRAYS * (game.experts + game.arms) + 4 * game.experts * game.arms + 4 * game.features
    return 8 * (working + 2 * state + in_transit)


def block_size(match: Match) -> int:
    """It follows from the game alone, never from the number of workers or replicas."""
    if match.recorded:
        return 1
    size = max(SMALLEST_BLOCK, CACHED_CELLS // (match.game.experts + match.game.features))
    largest = LARGEST_BLOCK if all(player.batch for player in match.players) else LIFTED_BLOCK
    largest = min(largest, match.game.protocol.largest_block(match) or largest)
    return 2 ** (max(1, min(size, largest, BLOCK_MEMORY // replica_memory(match))).bit_length() - 1)


def block_count(match: Match, replicas: int) -> int:
    return -(-replicas // block_size(match))


def rough_seconds(match: Match, replicas: int) -> float:
    """Only good enough to say whether starting workers is worth a second."""
    lifted = sum(not player.batch for player in match.players)
    a_replica = 1e-8 * (match.game.experts + match.game.features) + 1e-5 * lifted
    return match.game.rounds * (5e-5 * len(match.players) * block_count(match, replicas) + a_replica * replicas)


def disk_space(match: Match, replicas: int, traced: int) -> int:
    game = match.game
    a_trace = 100 + 30 * game.experts + 6 * game.features + 20 * game.experts * (game.arms or bool(game.loss))
    blocks = block_count(match, replicas)
    return game.rounds * (170 * blocks + a_trace * min(traced, replicas)) + 130 * replicas + 20_000 * blocks


def affordable_workers(plan: Plan, replicas: int, wanted: int) -> int:
    """As many of the wanted workers as memory allows; an error if it allows none."""
    blocks = max(replica_memory(match) * min(block_size(match), replicas) for match in plan.matches)
    rows = ROW_MEMORY * replicas * len(plan.matches)
    change = "fewer replicas or matches" if rows > blocks else "fewer experts, smaller players or a shorter delay"
    require_memory(blocks + rows, f"Use {change}.")
    return max(1, min(wanted, (free_memory() - rows) // (PROCESS_MEMORY + blocks)))


def require_disk(plan: Plan, replicas: int, place: Path, share: float = 1.0) -> None:
    """`share` is the part of the run that is still to be played."""
    needed = share * sum(disk_space(match, replicas, plan.scenario.traced) for match in plan.matches)
    free = shutil.disk_usage(
        next(folder for folder in (place.resolve(), *place.resolve().parents) if folder.exists())
    ).free
    if needed > free:
        raise InputError(
            f"The run needs about {size(needed)} of disk and {size(free)} is free. "
            "Use fewer rounds or replicas, a smaller --trace, or --out on another disk."
        )
    if (blocks := sum(block_count(match, replicas) for match in plan.matches)) > MOST_BLOCKS:
        raise InputError(f"The run has {blocks:,} blocks, and the limit is {MOST_BLOCKS:,}. Use fewer replicas.")
