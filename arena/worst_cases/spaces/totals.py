"""A master as a function of the totals and the round: its weights there, its symmetries, and the tests of both."""

import inspect
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from arena.core.component import parameters_of
from arena.core.declarations import arena_draws, overridden_since
from arena.core.match import Match
from arena.core.messages import Turn
from arena.core.players import Master
from arena.core.rng import Rng, Watch
from arena.core.validation import blaming
from arena.errors import InputError
from arena.kernels.layout import Array, zeros
from arena.progress import progress_bar
from arena.rules import solo
from arena.worst_cases.intervals import UNMOVED, Interval, Intervals, NoEnclosure
from arena.worst_cases.play import law_of, rounds_on
from arena.worst_cases.playbooks import random_sequences
from arena.worst_cases.spaces.lattice import SYMMETRIES, Lattice
from arena.worst_cases.target import Target, Unsolved

TRIAL_CELLS = 200_000  # Sequences times rounds times experts, on which `state_from_totals` is compared with play.
QUICK_STEPS = 2 * 10**7  # On a lattice of up to so many steps, even a declared symmetry is tried in every state.
SAMPLED_STATES = 600_000  # Over all rounds, in which it is tried on a larger lattice.
PLAY_TOLERANCE = 1e-10  # Between a weight in play and the same weight from the totals.
INEXACT_SUMS = "or jump at a tie that sums of these losses miss by rounding (then take a power of 2 for levels)"


def why_no_totals(target: Target) -> str | None:
    """Return why the weights are not taken for a function of the totals and the round, before any test."""
    master, game = target.match.master, target.game
    if game.hides_losses:
        return "the master does not see all the losses"
    _require_method(master, "state_from_totals", "game", "totals")
    if master.overrides("state_from_totals") and (method := overridden_since(master, "state_from_totals")):
        return (
            f"the master has its own {method}(), so its weights may depend on more than the loss totals and the round"
        )
    if master.state_from_totals(game, zeros(1, game.experts)) is None:
        return "the master's weights may depend on more than the totals and the round (if not, see state_from_totals)"
    return None


def require_totals(target: Target) -> None:
    """Raise Unsolved unless the master can be put on a lattice."""
    target.require_known_law()
    if reason := why_no_totals(target):
        raise Unsolved(reason)


def _require_method(master: Master, name: str, *parameters: str) -> None:
    try:
        inspect.Signature(parameters_of(getattr(master, name))).bind(*parameters)
    except TypeError:
        raise InputError(f"'{master.label}' must declare {name} as {name}(self, {', '.join(parameters)}).") from None


def weights_at(match: Match, round: int, totals: Array) -> Array:
    """Return the master's weights in this round for each row of totals. It may neither draw nor change the totals."""
    master, game = match.master, match.game
    watch, handed = Watch(), totals.copy(order="F")
    turn = Turn(game, round, Rng(np.zeros(len(totals), np.uint64), round, tap=watch))
    with blaming(f"master '{master.label}'", round, range(len(totals))):
        decision = solo.decide(master, master.state_from_totals(game, handed), turn)
    if watch.took_numbers and (arena_draws(master) or not master.randomised):
        raise Unsolved(f"the master takes random numbers of its own in round {round}, so its expected loss l is random")
    if not (handed == totals).all():
        raise Unsolved(f"the master changes its totals while it decides, in round {round}")
    return np.asfortranarray(law_of(match, decision), dtype=float)


def enclosed_weights(target: Target, round: int, totals: Intervals) -> list[Interval]:
    """Return each expert's weight on these cells, from `weights_from_totals` or else from the master's `weights`."""
    master: Any = target.match.master
    _require_method(master, "weights_from_totals", "totals", "turn")
    is_declared = master.overrides("weights_from_totals") and not overridden_since(master, "weights_from_totals")
    advice = "write them in plain NumPy, as weights_from_totals"
    if not (is_declared or arena_draws(master)):
        raise Unsolved(
            f"the master has its own decide(), which intervals cannot enter (if it has smooth weights, {advice})"
        )
    turn = Turn(target.game, round, Rng(np.zeros(1, np.uint64), round))
    try:
        with np.errstate(all="ignore"):
            if is_declared:
                weights = master.weights_from_totals(totals[None] if master.batch else totals, turn)
            else:
                state = master.state_from_totals(target.game, totals[None])
                weights = master.weights(state if master.batch else state[0], turn)
            return [Interval.of(each) for each in np.asarray(weights, object).reshape(target.game.experts)]
    except NoEnclosure as obstacle:
        reason = f"intervals cannot follow the weights through {obstacle}"
    except Exception as error:  # The same code runs on numbers, so the cause is the intervals.
        reason = f"on intervals the weights raise {type(error).__name__}: {str(error)[:100]}"
    raise Unsolved(f"{reason} (if they are smooth, {advice})")


def regrets_in_play(target: Target, sequences: Sequence[Array] = ()) -> list[float]:
    """Play the sequences, and return the expected regret at the end of each.

    Raise Unsolved if the weights in play differ from those that the totals give, on these or on many others.
    """
    match, game = target.match, target.game
    padded = [np.pad(losses, ((0, game.rounds - len(losses)), (0, 0))) for losses in sequences]
    trials = target.once("trials", lambda: _trial_sequences(target))
    totals, expected = zeros(len(padded) + len(trials), game.experts), []
    if not len(totals):
        return []
    levels = target.levels
    for played in rounds_on(match, np.array([*padded, *trials])):
        round = played.turn.round
        # Sums of thirds are inexact, and a tie must stay a tie.
        listed = totals if levels is None else (totals * levels).round() / levels
        if abs(weights_at(match, round, listed) - law_of(match, played.decision)).max() > PLAY_TOLERANCE:
            reason = f"the master's weights in round {round} depend on more than the totals and the round"
            raise Unsolved(reason + ("" if (listed == totals).all() else f", {INEXACT_SUMS}"))
        totals = totals + played.move
        expected.append(played.score.expected[: len(padded)])
    trials.clear()  # They have passed, and need not be played again.
    paid = np.array(expected).T
    return [paid[row, : len(losses)].sum() - losses.sum(axis=0).min() for row, losses in enumerate(sequences)]


def why_totals_are_refuted(target: Target) -> str | None:
    """Return how real play contradicts the master's `state_from_totals`, if it has one that a solver would use."""
    with suppress(Unsolved):
        require_totals(target)
        try:
            regrets_in_play(target)
        except Unsolved as why:
            return str(why)
    return None


def _trial_sequences(target: Target) -> list[Array]:
    game, rng = target.game, np.random.default_rng(0)
    count = int(np.clip(target.scrutiny * TRIAL_CELLS / (game.rounds * game.experts * target.slowdown), 16, 1024))
    sequences = target.nearest_allowed(random_sequences(rng, game, min(count // 2, 64)))
    chances, levels = rng.random((count // 2, 1, game.experts)), target.first_grid
    return [*sequences, *rng.binomial(levels, chances, (count // 2, game.rounds, game.experts)) / levels]


def symmetries_of(target: Target, levels: int, wanted: Collection[str], untold_steps: float = 0) -> list[str]:
    """Return the wanted symmetries that the master is known to have on this grid.

    One that is neither declared nor proved is tried in every state, on a lattice of up to `untold_steps`.
    """
    declared, found = _declared_symmetries(target.match), list[str]()

    def holds(name: str) -> bool:
        if name == "shift" and name not in declared and _shift_is_proved(target):
            return True
        is_sampled = name in declared and target.levels is None  # Real losses need it between the grid's points too.
        if is_sampled and not target.once(("sampled", name), lambda: _holds_on_a_sample(target, name)):
            return False
        lattice, quick = Lattice(target.game, levels, found), target.scrutiny * QUICK_STEPS / target.slowdown
        if name not in declared:
            return lattice.fits(untold_steps) and _holds_everywhere(target, lattice, name)
        if levels == target.first_grid and lattice.fits(quick):
            return _holds_everywhere(target, lattice, name)
        return is_sampled or _holds_on_a_sample(target, name)

    for name in SYMMETRIES:
        question = name, levels, name not in declared and untold_steps > 0
        if name in wanted and target.once(question, partial(holds, name)):
            found.append(name)
    return found


def _declared_symmetries(match: Match) -> Collection[str]:
    master = match.master
    _require_method(master, "symmetries", "game")
    declared = () if overridden_since(master, "symmetries") else master.symmetries(match.game)
    if not isinstance(declared, Collection):
        raise InputError(f"symmetries() of '{master.label}' gave {declared!r:.60}, not a list such as {[*SYMMETRIES]}.")
    return declared


def _shift_is_proved(target: Target) -> bool:
    """Whether the code of the weights shows, in every round, that a shift of all totals cancels out."""

    def prove() -> bool:
        anywhere = np.zeros((1, target.game.experts))
        with suppress(Unsolved):
            return all(
                weight.response == UNMOVED
                for round in range(1, target.game.rounds + 1)
                for weight in enclosed_weights(target, round, Intervals.of_cells(anywhere, anywhere + round))
            ) and _holds_on_a_sample(target, "shift")  # A weights_from_totals may differ from the real weights.
        return False

    return target.once("shift is proved", prove)


def _holds_everywhere(target: Target, lattice: Lattice, name: str) -> bool:
    lattice.explore()
    with progress_bar(lattice.visits, target.progress, f"Trying each {name}") as advance:
        for round in range(1, lattice.game.rounds + 1):
            for chunk in lattice.chunks(round - 1):
                if not _holds_at(target, round, lattice.states[chunk], lattice.levels, name):
                    return False
                advance(chunk.stop - chunk.start)
    return True


def _holds_on_a_sample(target: Target, name: str) -> bool:
    """Whether it holds in some states of every round, and in all states of the early ones, which every game meets."""
    game, levels = target.game, target.levels or 64  # Real totals are tried on the finest grid that is solved.
    budget = target.scrutiny * SAMPLED_STATES / target.slowdown
    samples = _samples(game.experts, int(np.clip(budget / game.rounds, 8, 2000)))
    for round, (places, spreads, offsets) in zip(range(1, game.rounds + 1), samples, strict=False):
        top = (round - 1) * levels
        if game.experts * math.log(top + 1) <= math.log(budget / 100):
            states = np.indices([top + 1] * game.experts).reshape(game.experts, -1).T
        else:
            spreads = ((top + 1) ** spreads).astype(int)  # Close races matter most.
            states = (places * (top - spreads + 1)).astype(int) + (offsets * (spreads + 1)).astype(int)
        if not _holds_at(target, round, states, levels, name):
            return False
    return True


def _samples(experts: int, count: int) -> Iterator[tuple[Array, Array, Array]]:
    rng = np.random.default_rng(0)
    while True:
        uniforms = rng.random((2 + experts, count)).T
        yield uniforms[:, :1], uniforms[:, 1:2], uniforms[:, 2:]


def _holds_at(target: Target, round: int, states: Array, levels: int, name: str) -> bool:
    """Whether the symmetry holds in these states, relative to each weight: a far tail depends on the small ones."""
    n, by_expert = states.shape[1], np.ascontiguousarray(states.T)
    if name == "shift":
        orders, images = [list(range(n))], [by_expert - by_expert.min(axis=0)]
    else:  # A swap and a rotation generate every permutation.
        orders = [list(order) for order in {(*range(min(n, 2))[::-1], *range(2, n)), (*range(1, n), 0)}]
        images = [by_expert[order] for order in orders]
    weights = weights_at(target.match, round, np.concatenate([by_expert, *images], axis=1).T / levels).T
    same = np.concatenate([weights[order, : len(states)] for order in orders], axis=1)
    return bool((abs(weights[:, len(states) :] - same) <= 1e-11 * same + 1e-300).all())
