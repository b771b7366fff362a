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
SMALLEST_BLOCK = 32  # Replicas, however many the experts, unless memory allows fewer.
LARGEST_BLOCK = 16_384  # Replicas, however few the experts.
LIFTED_BLOCK = 256  # Replicas, where a player with batch = False is called once for each.
BLOCK_MEMORY = 2**28  # Bytes that one block may take.
WORKING_ARRAYS = 16  # Arrays of replicas by experts that a round holds at once.
PROCESS_MEMORY = 300 * 2**20  # Bytes of a worker before it plays.
ROW_MEMORY = 200  # Bytes of one replica's row in the table of results.
MOST_BLOCKS = 10**6  # In a run, since each block has files of its own.


def replica_memory(match: Match) -> int:
    """Return about how many bytes one replica takes during play."""
    game = match.game
    metrics = (metric.in_block(match, range(1)) for metric in match.metrics)
    parts: tuple[Player | Metric, ...] = (match.master, match.adversary, *match.experts, *metrics)
    state = sum(part.footprint(game) for part in parts) + game.protocol.footprint(match)
    in_transit = 4 * min(game.longest_delay, game.rounds) * (game.experts + game.features + 2)
    working = WORKING_ARRAYS * (game.experts + game.arms) + 4 * game.experts * game.arms + 4 * game.features
    return 8 * (working + 2 * state + in_transit)


def block_size(match: Match) -> int:
    """Return the replicas in a block: a power of two that never depends on the number of workers or replicas."""
    if match.recorded:
        return 1
    cached = max(SMALLEST_BLOCK, CACHED_CELLS // (match.game.experts + match.game.features))
    largest = LARGEST_BLOCK if all(player.batch for player in match.players) else LIFTED_BLOCK
    largest = min(largest, match.game.protocol.largest_block(match) or largest)
    most = max(1, min(cached, largest, BLOCK_MEMORY // replica_memory(match)))
    return 2 ** (most.bit_length() - 1)


def block_count(match: Match, replicas: int) -> int:
    return -(-replicas // block_size(match))


def rough_seconds(match: Match, replicas: int) -> float:
    """Return a guess at the time of play, only good enough to say whether to start workers."""
    lifted = sum(not player.batch for player in match.players)
    a_replica = 1e-8 * (match.game.experts + match.game.features) + 1e-5 * lifted
    return match.game.rounds * (5e-5 * len(match.players) * block_count(match, replicas) + a_replica * replicas)


def disk_space(match: Match, replicas: int, traced: int) -> int:
    """Return about how many bytes a match writes, with `traced` replicas logged in full."""
    game = match.game
    advice = game.arms or (1 if game.loss else 0)  # Numbers from each expert in a round.
    a_trace = 100 + 30 * game.experts + 6 * game.features + 20 * game.experts * advice
    blocks = block_count(match, replicas)
    return game.rounds * (170 * blocks + a_trace * min(traced, replicas)) + 130 * replicas + 20_000 * blocks


def affordable_workers(plan: Plan, replicas: int, wanted: int) -> int:
    """Return as many of the wanted workers as memory allows, and refuse the run if it allows none."""
    blocks = max(replica_memory(match) * min(block_size(match), replicas) for match in plan.matches)
    rows = ROW_MEMORY * replicas * len(plan.matches)
    change = "fewer replicas or matches" if rows > blocks else "fewer experts, smaller players or a shorter delay"
    require_memory(blocks + rows, f"Use {change}.")
    return max(1, min(wanted, (free_memory() - rows) // (PROCESS_MEMORY + blocks)))


def require_disk(plan: Plan, replicas: int, place: Path, share: float = 1.0) -> None:
    """Refuse a run that the disk cannot hold, or with too many blocks. `share` is the part still to be played."""
    needed = share * sum(disk_space(match, replicas, plan.scenario.traced) for match in plan.matches)
    existing = next(folder for folder in (place.resolve(), *place.resolve().parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"The run needs about {size(needed)} of disk and {size(free)} is free. "
            "Use fewer rounds or replicas, a smaller --trace, or --out on another disk."
        )
    blocks = sum(block_count(match, replicas) for match in plan.matches)
    if blocks > MOST_BLOCKS:
        raise InputError(f"The run has {blocks:,} blocks, and the limit is {MOST_BLOCKS:,}. Use fewer replicas.")
