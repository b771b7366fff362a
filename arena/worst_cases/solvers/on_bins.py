"""Strong adversaries against any learner with two arms, by value iteration on bins of its weights.

With G the regret that is still to come, the value of a round, a bin and a gap s_0 - s_1 is the largest

    (E exp(daring G) - 1) / daring,    which is E G where the daring is 0.

A mean takes no daring. A tail is governed by such an exponential moment, so it tries several, and its policy stops
once the regret is enough. With more arms, the policy for two is carried over, and the other arms lose 1. The model's
values are no bounds, so every policy is only a proposal.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from arena.kernels.bins import back_up
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.progress import progress_bar
from arena.scenario.compatibility import refusal
from arena.scoring.scorecard import metric_of
from arena.worst_cases.allowances import fixed_allowance
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.play import propose
from arena.worst_cases.spaces.bins import Bins, Layer, bins_of
from arena.worst_cases.target import Target, Unsolved

MOST_BINS = 750
FEWEST_BINS = 40  # A model that could have fewer is not made.
MODEL_STEPS = 4 * 10**6  # Bins times moves times arms times rounds, which the learner has to play.
MOST_WORK = 2 * 10**9  # Those steps times the gaps, in one value iteration.
MOST_MAP_CELLS = 6 * 10**6  # Bins times rounds times the columns of a saved map, which has a few rows for each.
FINEST = 4  # Levels.
DARINGS = (0, 2, 6, 20)  # For a tail, as multiples of 1 / threshold.
LARGEST_EXPONENT = 600  # Of daring times regret, so that nothing overflows.
TOLERANCE = 0.02  # The most of its value that a policy may give up, over all rounds, to be shorter.
SWEEPS = 20  # The most times that a fixed sequence is improved round by round.


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Propose policies, or for an oblivious adversary sequences, for each mean or tail bound on the regret."""
    facts = target.facts
    is_shown = target.may_solve and facts.randomised and not (facts.why_no_law or facts.why_hidden_draws)
    if not is_shown or facts.marginal or target.game.feedback.tosses_coin or target.game.experts < 2:
        return
    for bracket in brackets:
        metric = metric_of(bracket.bound)
        is_on_regret = bracket.bound.observed is None and (metric is None or metric.by_expert)
        if bracket.bound.kind != "sure" and is_on_regret and bracket.sight != "adaptive":
            for bins in target.once("bins", lambda: _models(target)):
                for attack in _attacks(target, bracket, bins):
                    propose(bracket, attack)


def _models(target: Target) -> list[Bins]:
    """Return a model for 0/1 losses and one for the finest affordable grid, as far as the master can be modelled."""
    two, rounds, models = target.in_game(experts=2), target.game.rounds, list[Bins]()

    def count(levels: int) -> int:
        steps = 2 * (levels + 1) ** 2 * rounds * target.slowdown
        storable = MOST_MAP_CELLS / (rounds * (target.game.experts + 4))
        return int(min(MOST_BINS, target.effort * MODEL_STEPS / steps, storable))

    def is_affordable(levels: int) -> bool:
        work = count(levels) * (levels + 1) ** 2 * rounds**2 * levels
        return count(levels) >= MOST_BINS / 2 and work <= target.effort * MOST_WORK

    # Nobody asked for a game of two arms, so the master may refuse it or fail at it.
    with suppress(Unsolved if target.game.experts == 2 else Exception):
        grids = [each for each in range(1, FINEST + 1) if (target.levels or FINEST) % each == 0]
        finest = max(filter(is_affordable, grids), default=1)
        if count(1) >= FEWEST_BINS and refusal(two.match) is None:
            models.extend(bins_of(two, levels, count(levels)) for levels in sorted({1, finest}))
    return models


def _attacks(target: Target, bracket: Bracket, bins: Bins) -> Iterator[Attack]:
    game, bound = target.game, bracket.bound
    others = ((0, 0), (0, game.experts - 2))
    if bracket.sight == "oblivious":
        losses = target.once(("sequence", bins.levels), lambda: _best_sequence(bins))
        yield Attack.of_losses(np.pad(losses, others, constant_values=1))
        return
    enough, darings, rivals = 2.0 * game.rounds, [0.0], [0, 1] if metric_of(bound) else [None]
    if bound.kind == "tail":
        allowed = fixed_allowance(bound, game)
        threshold = max(1, math.sqrt(game.rounds) if allowed is None else allowed)
        darings = sorted({min(daring / threshold, LARGEST_EXPONENT / game.rounds) for daring in DARINGS})
        if allowed is not None and not bound.is_anytime:
            enough = float(np.clip(allowed + 2 * ROUNDING * game.rounds, -enough, enough))
    for daring in darings:
        for rival in rivals:
            rows = target.once(("policy", bins.levels, daring, rival), partial(_policy, target, bins, daring, rival))
            yield Attack("policy-map", np.pad(np.insert(rows, 3, enough, axis=1), others, constant_values=1))


def _policy(target: Target, bins: Bins, daring: float, rival: int | None) -> Array:
    """Return the best policy as rows of a round, a share, a gap and two losses.

    The regret is against the `rival`, or else against the better arm. A gap that the rounds left cannot close, or
    that is too large to afford, counts as the largest one that is kept.
    """
    levels, moves, rounds = bins.levels, bins.moves, len(bins.layers)
    steps = sum(layer.lower.size for layer in bins.layers)
    widest = 0 if rival is not None else max(levels, int(target.effort * MOST_WORK / steps))
    gaps = np.arange(-widest, widest + 1)
    if rival is None:
        rises = np.minimum(moves[:, :1] + gaps.clip(min=0), moves[:, 1:] - gaps.clip(max=0))
    else:
        rises = moves[:, rival, None]
    regrets = (moves[:, :, None] - rises[:, None]) / levels
    gains, factors = np.expm1(daring * regrets) / daring if daring else regrets, np.exp(daring * regrets)
    later, rows = np.zeros((1, 1)), []
    with progress_bar(rounds, target.progress, "Iterating the values") as advance:
        for round, layer in reversed(list(enumerate(bins.layers, 1))):
            reach = min(widest, levels * min(round - 1, rounds - round + 1))
            window = slice(widest - reach, widest + reach + 1)
            later = np.pad(later, ((0, 0), (reach + levels - later.shape[1] // 2,) * 2), "edge")
            starts = levels + moves[:, 0] - moves[:, 1]
            worths = np.ascontiguousarray(gains[:, :, window]), np.ascontiguousarray(factors[:, :, window])
            later, best = back_up(later, layer.law, layer.lower, layer.fraction, starts, *worths, TOLERANCE / rounds)
            places, gap = _changes(best)
            edges = layer.least_shares[places], (gaps[window][gap] - 0.5) / levels
            rows.append(np.column_stack([np.full(len(gap), round), *edges, moves[best[places, gap]] / levels]))
            advance(1)
    return np.concatenate(rows[::-1])


def _changes(best: Array) -> tuple[Array, Array]:
    """Return the bins and gaps at which a round's policy starts or changes."""
    is_new = np.ones(best.shape, bool)
    is_new[:, 1:] = best[:, 1:] != best[:, :-1]
    is_new[1:] &= (best[1:] != best[:-1]).any(axis=1, keepdims=True)
    return np.divmod(np.flatnonzero(is_new), best.shape[1])


def _best_sequence(bins: Bins) -> Array:
    """Return a fixed sequence with a large mean regret against arm 1.

    Each sweep gives every round its best move, given the law of the state before it and the moves after it.
    """
    rounds, top, found = len(bins.layers), len(bins.moves) - 1, []
    only_second, only_first = bins.levels, top - bins.levels  # The moves (0, 1) and (1, 0).
    for opening, share in ((only_second, 0), (only_second, 0.3), (top, 0.5)):
        played, value = np.where(np.arange(rounds) < share * rounds, opening, only_first), -np.inf
        for _ in range(SWEEPS):
            later, worths = np.zeros(1), []
            for layer, move in zip(bins.layers[::-1], played[::-1], strict=True):
                worths.append(_worth(bins, layer, later))
                later = worths[-1][:, move]
            if later[0] < value + 1e-3 * abs(later[0]):
                break
            mass: Array = np.ones(1)
            value = later[0]
            for round, (layer, worth) in enumerate(zip(bins.layers, worths[::-1], strict=True)):
                mass = np.pad(mass, (0, len(layer.law)))[: len(layer.law)]
                move = played[round] = (mass @ worth).argmax()
                flow, lower, part = mass[:, None] * layer.law, layer.lower[:, move], layer.fraction[:, move]
                mass = np.bincount(np.r_[lower, lower + 1].ravel(), np.r_[flow * (1 - part), flow * part].ravel())
        found.append((later[0], played))
    return bins.moves[max(found, key=lambda pair: pair[0])[1]] / bins.levels


def _worth(bins: Bins, layer: Layer, later: Array) -> Array:
    """Return the mean regret against arm 1 from this round on, for each bin and move."""
    following = later[layer.lower] + layer.fraction * np.diff(later, append=later[-1])[layer.lower]
    regrets = (bins.moves - bins.moves[:, 1:]) / bins.levels
    return np.einsum("bma,ba->bm", regrets + following, layer.law)
