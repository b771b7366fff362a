"""What an adversary does, as data for a figure: its sequence, or its policy as a map over the round and a state."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.core.rng import stream_keys
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.worst_cases.attacks import Attack
from arena.worst_cases.play import affordable_replicas, law_of, rounds_with
from arena.worst_cases.spaces.bins import mark_of
from arena.worst_cases.target import Target

MOST_BARS = 200  # Of a sequence. A longer one is drawn as the means of stretches.
MOST_EXPERTS = 8  # Of a sequence: those with the least totals.
COLUMNS = 50  # Of a map.
ROWS = 30
MOST_GAMES = 1000  # That are played for a map.
MOST_CELLS = 10**6  # Games times rounds times experts, for a map.


def pictures(target: Target, attack: Attack, name: str, title: str, is_for_a_tail: bool) -> Iterator[dict[str, Any]]:
    """Yield the picture of a fixed sequence, or the maps of an adversary that adapts."""
    if attack.losses is not None:
        if target.game.experts > MOST_EXPERTS:
            title += f", for the {MOST_EXPERTS} best of {target.game.experts:,} experts"
        yield {"kind": "sequence", "name": name, "title": title} | _sequence(attack.losses)
        return
    losses, states = _played(target, attack)
    for state in ("weight", "regret" if is_for_a_tail else "gap"):
        if state in states:
            labels, moves = _kinds_of_move(losses, state)
            described = {"kind": "map", "name": f"{name}-{state}", "title": title, "state": state, "moves": labels}
            yield described | _map(states[state], moves)


def round_edges(rounds: int, most: int) -> Array:
    """Return where stretches of one even length begin, and the end. An odd one would make an alternation flicker."""
    length = 1 if rounds <= most else 2 * -(-rounds // (2 * most))
    return np.r_[np.arange(0, rounds, length), rounds]


def _sequence(losses: Array) -> dict[str, Any]:
    edges, experts = round_edges(len(losses), MOST_BARS), np.sort(losses.sum(axis=0).argsort()[:MOST_EXPERTS])
    means = np.add.reduceat(losses[:, experts], edges[:-1]) / np.diff(edges)[:, None]
    return {"rounds": edges.tolist(), "experts": experts.tolist(), "losses": means.T.round(4).tolist()}


def _played(target: Target, attack: Attack) -> tuple[Array, dict[str, Array]]:
    """Return the losses of some games as (rounds, games, experts), and the states in which they were given."""
    match = target.match
    games = int(np.clip(affordable_replicas(target, MOST_CELLS), 1, MOST_GAMES))
    rounds = [
        (played.move, played.score.actual, law_of(match, played.decision))
        for played in rounds_with(match, attack.adversary(), stream_keys(match.seed, "picture", range(games)))
    ]
    losses, actual, laws = zip(*rounds, strict=True)
    totals, paid = (np.cumsum(each, axis=0) - each for each in (np.array(losses), np.array(actual)))
    states = {"regret": paid - totals.min(axis=2)}
    if match.game.experts > 1:
        states["gap"] = totals[:, :, 0] - totals[:, :, 1:].min(axis=2)
    if all(law is not None for law in laws):
        first = np.ravel([law[:, 0] for law in laws])
        states["weight"] = mark_of(np.column_stack([first, 1 - first])).reshape(paid.shape)
    return np.array(losses), states


def _kinds_of_move(losses: Array, state: str) -> tuple[list[str], Array]:
    """Return the names of what a move can do to the expert that the state is about, and which each move did."""
    if state == "regret":
        totals = np.cumsum(losses, axis=0) - losses
        own = np.where(totals <= totals.min(axis=2, keepdims=True) + ROUNDING, losses, 0).max(axis=2)
        names = ["hits a leader", "spares the leader"]
    else:
        own = losses[:, :, 0]
        names = ["hits expert 0", "hits expert 1" if losses.shape[2] == 2 else "spares expert 0"]
    least = losses.min(axis=2)
    kinds = np.select([own > least, losses.max(axis=2) > least, least > 0], [0, 1, 2], default=3)
    return [*names, "equal losses", "no losses"], kinds


def _map(states: Array, moves: Array) -> dict[str, Any]:
    """Return the commonest kind of move in each cell of rounds and states; -1 where no game came."""
    edges, low, span = round_edges(len(states), COLUMNS), states.min(), np.ptp(states)
    is_whole = np.allclose(states, states.round())
    height = max(1, np.ceil(span / ROWS)) if is_whole else span / ROWS or 1
    low -= 0.5 if is_whole else height / 2
    rows = ((states - low) // height).astype(int)
    counts = np.zeros((len(edges) - 1, rows.max() + 1, moves.max() + 1), int)
    np.add.at(counts, (edges.searchsorted(np.arange(len(states)), "right")[:, None] - 1, rows, moves), 1)
    cells = np.where(counts.any(axis=2), counts.argmax(axis=2), -1)
    return {
        "rounds": edges.tolist(),
        "states": (low + height * np.arange(rows.max() + 2)).tolist(),
        "cells": cells.tolist(),
    }
