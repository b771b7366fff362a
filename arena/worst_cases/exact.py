"""The facts that the lattice of totals rests on, and the tests that try to refute them."""

import inspect
import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from arena.core.declarations import arena_draws, overridden_since
from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.players import Master
from arena.core.rng import Rng, Watch, stream_keys
from arena.core.validation import blaming
from arena.errors import InputError
from arena.kernels.layout import Array, chosen, zeros
from arena.progress import progress_bar
from arena.rules import solo
from arena.worst_cases.batch import rounds_against
from arena.worst_cases.lattice import Lattice
from arena.worst_cases.search import founders
from arena.worst_cases.target import NotExact, Target, Unsolved, attempt

TRIAL_CELLS = 10**6  # Sequences times rounds times experts, on which `state_from_totals` is compared with play.
QUICK_STEPS = 2 * 10**7  # On a lattice of up to so many steps, even a declared symmetry is tried in every state.
SAMPLED_STATES = 600_000  # Over all rounds, in which it is tried on a larger lattice.
SYMMETRIES = ("shift", "permutation")


def why_no_method(target: Target) -> str | None:
    """Return what rules out the lattice and the game tree alike, if anything does."""
    if not target.may_solve:
        return "it was asked for"
    if target.match.master.overrides("revise"):
        return "the master chooses after it has seen the losses"
    if target.match.game.feedback.tosses_coin:
        return "what the master is shown depends on a coin"
    facts = target.facts
    return facts.why_no_law or facts.why_dependent or facts.why_hidden_draws or facts.why_draws_are_fixed


def why_not_exact(target: Target) -> str | None:
    """Return why the weights are not taken for a function of the totals and the round, before any test."""
    master, game = target.match.master, target.match.game
    if reason := why_no_method(target):
        return reason
    if game.hides_losses:
        return "the master does not see all the losses"
    _require_method(master, "state_from_totals", "game", "totals")
    if master.overrides("state_from_totals") and (method := overridden_since(master, "state_from_totals")):
        return (
            f"the master has its own {method}(), so its weights may depend on more than the loss totals and the round"
        )
    if master.state_from_totals(game, zeros(1, game.experts)) is None:
        return "the master's weights may depend on more than the loss totals and the round"
    return None


def require_exact(target: Target) -> None:
    """Raise NotExact if `why_not_exact` has a reason."""
    if reason := why_not_exact(target):
        raise NotExact(reason)


def lattice_for(target: Target, wanted: Collection[str] = SYMMETRIES, untold: bool = False) -> Lattice:
    """Return the smallest lattice, of those with the wanted symmetries, that the master is known to fit.

    With `untold`, symmetries that were not declared are sought too, by trying every state.
    """
    require_exact(target)
    declared = _declared_symmetries(target.match)
    hoped = [name for name in SYMMETRIES if name in wanted and (untold or name in declared)]
    Lattice(target, hoped)  # Refuse a size past the limit before any test.
    trial = target.once("trial", lambda: attempt(lambda: try_to_refute(target)))
    if isinstance(trial, Unsolved):
        raise NotExact(str(trial))
    return Lattice(target, [name for name in hoped if _has_symmetry(target, name, name in declared)])


def _declared_symmetries(match: Match) -> Collection[str]:
    master = match.master
    _require_method(master, "symmetries", "game")
    declared = () if overridden_since(master, "symmetries") else master.symmetries(match.game)
    if not isinstance(declared, Collection):
        raise InputError(f"symmetries() of '{master.label}' gave {declared!r:.60}, not a list such as {[*SYMMETRIES]}.")
    return declared


def _require_method(master: Master, name: str, *parameters: str) -> None:
    try:
        inspect.signature(getattr(master, name)).bind(*parameters)
    except TypeError:
        raise InputError(f"'{master.label}' must declare {name} as {name}(self, {', '.join(parameters)}).") from None


def try_to_refute(target: Target) -> None:
    """Raise NotExact if `state_from_totals` is wrong on any of many sequences, patterned and random."""
    game, levels = target.match.game, target.solver_levels
    count = int(np.clip(TRIAL_CELLS / (game.rounds * game.experts * target.slowdown), 16, 4096))
    rng = np.random.default_rng(0)
    sequences = founders(rng, game, count)
    sequences = np.where(sequences < 0, sequences, target.nearest_on_grid(sequences))
    chances = rng.random((len(sequences[::2]), 1, game.experts))
    sequences[::2] = rng.binomial(levels, chances, sequences[::2].shape) / levels
    compare_with_play(target.match, sequences, levels)


def compare_with_play(match: Match, sequences: Array, levels: int) -> None:
    """Raise NotExact if the weights in play of these sequences differ from those that their totals give."""
    steps = zeros(len(sequences), match.game.experts)
    for played in rounds_against(match, stream_keys(0, "search", range(1)), sequences):
        round, in_play = played.turn.round, _law(match, played.decision)
        if abs(weights_at(match, round, steps / levels) - in_play).max() > 1e-10:
            raise NotExact(f"the master's weights in round {round} depend on more than the totals and the round")
        steps = steps + (played.move * levels).round()


def weights_at(match: Match, round: int, totals: Array) -> Array:
    """Return the master's weights in this round for each row of totals. It may neither draw nor change the totals."""
    master, game = match.master, match.game
    watch, handed = Watch(), totals.copy(order="F")
    turn = Turn(game, round, Rng(np.zeros(len(totals), np.uint64), round, tap=watch))
    with blaming(f"master '{master.label}'", round, range(len(totals))):
        decision = solo.decide(master, master.state_from_totals(game, handed), turn)
    if watch.took_numbers and (arena_draws(master) or not master.randomised):
        raise NotExact(f"the master takes random numbers of its own in round {round}, so its expected loss l is random")
    if not np.array_equal(handed, totals):
        raise NotExact(f"the master changes its totals while it decides, in round {round}")
    return np.asfortranarray(_law(match, decision), dtype=float)


def _law(match: Match, decision: Decision) -> Any:
    if match.master.randomised or decision.choice is None:
        return decision.weights
    return chosen(decision.choice, match.game.experts).astype(float)


def _has_symmetry(target: Target, name: str, declared: bool) -> bool:
    """Whether the symmetry holds in every state. For a declared one in a long game, a sample will do."""

    def test() -> bool:
        with suppress(NotExact):
            lattice = Lattice(target)
            if not declared or lattice.steps <= QUICK_STEPS:
                return _holds_everywhere(target, lattice, name)
        return declared and _holds_on_a_sample(target, name)

    return target.once(name, test)


def _holds_everywhere(target: Target, lattice: Lattice, name: str) -> bool:
    lattice.explore()
    with progress_bar(lattice.steps, target.progress, f"Trying each {name}") as advance:
        for round in range(1, lattice.game.rounds + 1):
            for chunk in lattice.chunks(round - 1):
                if not _holds_at(target, round, np.asfortranarray(lattice.states[chunk]), name):
                    return False
                advance(len(lattice.moves) * (chunk.stop - chunk.start))
    return True


def _holds_on_a_sample(target: Target, name: str) -> bool:
    """Whether it holds in some states of every round, and in all states of the early ones, which every game meets."""
    game, rng = target.match.game, np.random.default_rng(0)
    budget = SAMPLED_STATES // target.slowdown
    count = int(np.clip(budget / game.rounds, 8, 2000))
    for round in range(1, game.rounds + 1):
        top = (round - 1) * target.solver_levels
        if game.experts * math.log(top + 1) <= math.log(budget / 100):
            states = np.indices([top + 1] * game.experts).reshape(game.experts, -1).T
        else:
            spreads = ((top + 1) ** rng.random((count, 1))).astype(int).clip(max=top)  # Close races matter most.
            states = rng.integers(top - spreads + 1) + rng.integers(spreads + 1, size=(count, game.experts))
        if not _holds_at(target, round, states, name):
            return False
    return True


def _holds_at(target: Target, round: int, states: Array, name: str) -> bool:
    """Whether the symmetry holds in these states, relative to each weight: a far tail depends on the small ones."""
    weights, n = weights_at(target.match, round, states / target.solver_levels), states.shape[1]
    if name == "shift":
        images = [(states - states.min(axis=1, keepdims=True), weights)]
    else:  # A swap and a rotation generate every permutation.
        orders = {(*range(min(n, 2))[::-1], *range(2, n)), (*range(1, n), 0)}
        images = [(states[:, order], weights[:, order]) for order in orders]
    return all(
        (abs(weights_at(target.match, round, image / target.solver_levels) - same) <= 1e-11 * same + 1e-300).all()
        for image, same in images
    )
