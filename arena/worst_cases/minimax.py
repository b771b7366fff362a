"""What no master can beat, and how far one master is from that.

core/optimal.py solves the game. Two experts have formulas, for any horizon. With k = ceil(T / 2) and a whole x >= 1,

    V(2, T) = (1/2) sum over t < T of P[a fair walk is at 0 after t steps]        (Cover 1965)
    the least P[regret >= x] for 0/1 losses = C(2k, k + x) / C(2k, k)

The second follows by induction, for the learner that plays each expert in inverse proportion to its margin.
"""

from numbers import Real
from typing import Any, cast

import numpy as np

from arena.core.optimal import OptimalPlay, Recursion, table_of
from arena.core.rng import stream_keys
from arena.errors import InputError
from arena.kernels.layout import Array
from arena.worst_cases.attacks import Attack
from arena.worst_cases.examining import require_question
from arena.worst_cases.judge import curve_of
from arena.worst_cases.pictures import MOST_BARS, MOST_CELLS, MOST_GAMES, round_edges
from arena.worst_cases.play import affordable_replicas, rounds_with
from arena.worst_cases.target import Target

CHEAP_WORK = 2.5e8  # What a worst case spends on optimal play, in the units of Recursion.work: a third of a second.
LARGEST = 10**7  # Rounds or experts. A formula keeps a number for each round.


def solved_game(experts: Any, rounds: Any, exceed: Any, levels: Any, progress: bool) -> dict[str, Any]:
    """Return the minimax regret or the least tail, with its curve over the horizon."""
    for name, number in (("experts", experts), ("rounds", rounds)):
        if not (isinstance(number, Real) and 1 <= cast(float, number) <= LARGEST and number % 1 == 0):
            raise InputError(f"{name} must be a whole number from 1 to {LARGEST:,}, not {number!r:.80}.")
    require_question(exceed, levels)
    game = Recursion(int(experts), int(rounds))
    if exceed is not None:
        game = Recursion(int(experts), int(rounds), float(exceed), int(levels or 1))
    values = by_horizon(game, progress)
    return {
        "experts": game.experts,
        "rounds": game.rounds,
        "exceed": game.exceed,
        "levels": None if exceed is None else game.levels,
        "value": float(values[-1]),
        "curve": curve_of(np.arange(1, game.rounds + 1), value=values),
    }


def by_horizon(game: Recursion, progress: bool = False) -> Array:
    """Return the value of the game for each horizon from 1 to its own."""
    if _is_lost(game) or game.experts == 1:
        return np.full(game.rounds, float(_is_lost(game)))
    if _has_formula(game):
        return _cover(game.rounds) if game.exceed is None else _least_tail_of_two(game.rounds, game.start + 1)
    return np.array([game.value_at_the_start(left, layer) for left, layer in enumerate(game.layers(progress))][1:])


def _is_lost(game: Recursion) -> bool:
    """Whether equal losses, which leave the regret at 0, already reach the threshold."""
    return game.exceed is not None and game.exceed <= 0


def _has_formula(game: Recursion) -> bool:
    return game.experts == 2 and game.levels == 1


def _cover(rounds: int) -> Array:
    evens = np.arange(2, rounds, 2)
    at_zero = np.cumprod(np.r_[1, (evens - 1) / evens])
    return (at_zero.cumsum() / 2).repeat(2)[:rounds]


def _least_tail_of_two(rounds: int, x: int) -> Array:
    """The tail is 0 while k < x, and 1 / C(2x, x) at k = x. Each further k multiplies it by k^2 / (k^2 - x^2)."""
    tails, first = np.zeros((rounds + 1) // 2), np.arange(1, x + 1)
    if x <= len(tails):
        factors = -np.log1p(-((x / np.arange(x + 1, len(tails) + 1)) ** 2))
        tails[x - 1 :] = np.exp(np.cumsum(np.r_[np.log(first / (first + x)).sum(), factors]))
    return tails.repeat(2)[:rounds]


def distance(target: Target, regret: float, exceed: float | None, probability: float | None) -> dict[str, Any] | None:
    """Return the minimax `regret` and the least `probability`, each with a master's ratio to it, where they are cheap.

    The probability is that for the levels that were asked for, or else for 0/1 losses, which finer ones can only raise.
    It is about masters that draw an expert. A master that sees the losses before it chooses plays another game.
    Three experts have an estimate beyond that, (2/3) (V(2, T) + V(2, T + 1)). It is not proved, and so not `exact`.
    """
    experts, rounds, is_the_regret = target.game.experts, target.game.rounds, target.metric is None
    if target.match.master.overrides("revise"):
        return None
    least = _if_cheap(Recursion(experts, rounds))
    is_exact = least is not None
    if least is None and experts == 3:
        least = float(2 / 3 * _cover(rounds + 1)[-2:].sum())
    if least is None:
        return None
    has_tail = exceed is not None and is_the_regret and target.facts.randomised
    tail = _if_cheap(Recursion(experts, rounds, exceed, target.levels or 1)) if has_tail else None
    return {
        "regret": least,
        "exact": is_exact,
        "ratio": regret / least if least and is_the_regret else None,
        "probability": tail,
        "tail_ratio": probability / tail if tail and probability is not None else None,
    }


def _if_cheap(game: Recursion) -> float | None:
    if _has_formula(game) or _is_lost(game) or game.experts == 1:
        return float(by_horizon(game)[-1])
    return table_of(game).value if game.work <= CHEAP_WORK else None


def given_away(target: Target, attack: Attack) -> list[dict[str, Any]]:
    """Return, if it is cheap, the picture of w . z + U_(r-1)(s + z) - U_r(s) in each round of a fixed sequence.

    These terms add up to the regret less the minimax regret.
    """
    match, game, losses = target.match, target.game, attack.losses
    is_the_solved_game = target.metric is None and not match.master.overrides("revise")
    if losses is None or not is_the_solved_game or Recursion(game.experts, game.rounds).work > CHEAP_WORK:
        return []
    games = 1 if target.repeats == 1 else int(np.clip(affordable_replicas(target, MOST_CELLS), 1, MOST_GAMES))
    rounds = rounds_with(match, attack.adversary(), stream_keys(match.seed, "picture", range(games)))
    paid = np.cumsum([0, *(played.score.expected.mean() for played in rounds)])
    optimal, edges = OptimalPlay(game.experts, game.rounds), round_edges(game.rounds, MOST_BARS)
    totals = np.vstack([np.zeros(game.experts), losses.cumsum(axis=0)])
    prospects = [paid[t] - totals[t].min() + optimal.to_come(t, totals[t, None])[0] for t in edges]
    title = "Where the master gives regret away, on its worst fixed sequence"
    described = {"kind": "given-away", "name": "given-away", "title": title}
    return [described | {"rounds": edges.tolist(), "amounts": np.diff(prospects).tolist()}]
