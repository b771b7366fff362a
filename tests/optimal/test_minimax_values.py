"""The solved game, against reference values and against a general linear programme on unsorted states."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linprog

import arena
from arena.core.optimal import Recursion, Table

REGRETS = {
    2: {5: 15 / 16, 10: 315 / 256, 20: 1.7619705200, 100: 3.9794618694, 1000: 12.6125090892},
    3: {5: 5 / 4, 10: 441 / 256, 20: 2.4080263774, 100: 5.3324789049},
    4: {5: 29 / 20, 10: 21923 / 10800, 20: 2.8344979738, 100: 6.2819061414},
    5: {5: 1.6083333333, 10: 2.2413336693, 20: 3.1324682049, 50: 4.9181611451},
    6: {5: 1.7361111111, 10: 2.3986466265, 20: 3.3629164206},
    7: {10: 2.5311190481},
    8: {10: 2.6423765221},
}
TAILS = [
    (2, 100, 10, 1, 0.1362479032),
    (2, 100, 20, 1, 2.911284407e-4),
    (2, 100, 30, 1, 5.312481193e-9),
    (2, 400, 60, 1, 1.206274949e-8),
    (3, 6, 3, 1, 0.1505632718),
    (3, 12, 5, 1, 0.04621744730),
    (3, 50, 15, 1, 4.290334088e-4),
    (3, 100, 30, 1, 6.560243338e-8),
    (4, 20, 8, 1, 0.01158707624),
    (2, 10, 2.5, 1, 0.1785714286),
    (2, 10, 2.5, 2, 0.2434086935),
    (2, 10, 2.5, 4, 0.2434496441),
]


@pytest.mark.parametrize(("experts", "known"), REGRETS.items())
def test_one_curve_has_the_reference_regrets(experts, known):
    found = arena.minimax(experts, max(known))
    assert found.value == pytest.approx(known[max(known)], abs=1e-9)
    curve = arena.minimax(experts, min(100, max(known))).curve
    for rounds, value in zip(curve["rounds"], curve["value"], strict=True):
        assert value == pytest.approx(known.get(rounds, value), abs=1e-9)
    assert curve["rounds"] == list(range(1, min(100, max(known)) + 1))


@pytest.mark.parametrize(("experts", "rounds", "exceed", "levels", "known"), TAILS)
def test_reference_tails(experts, rounds, exceed, levels, known):
    assert arena.minimax(experts, rounds, exceed=exceed, levels=levels).value == pytest.approx(known, rel=1e-9, abs=0)


@given(rounds=st.integers(1, 120), exceed=st.none() | st.integers(1, 40))
def test_the_formulas_for_two_experts_agree_with_the_recursion(rounds, exceed):
    k = math.ceil(rounds / 2)
    if exceed is None:
        exact = rounds * math.comb(rounds - 1, (rounds - 1) // 2) / 2**rounds
    else:
        exact = math.comb(2 * k, k + exceed) / math.comb(2 * k, k)
    found = [arena.minimax(2, rounds, exceed=exceed).value, Table(Recursion(2, rounds, exceed)).value]
    assert found == pytest.approx([exact, exact], rel=1e-11, abs=0)


def game_value(payoffs):
    """The least, over weights on the columns, of the largest row."""
    moves, n = np.shape(payoffs)
    limits = np.column_stack([payoffs, -np.ones(moves)])
    return linprog([0] * n + [1], limits, np.zeros(moves), [[1] * n + [0]], [1], [(0, 1)] * n + [(None, None)]).fun


def moves_of(experts, levels):
    return np.array(list(itertools.product(range(levels + 1), repeat=experts))) / levels


@functools.cache
def naive_regret(left, totals, levels):
    if not left:
        return -min(totals)
    return game_value([z + naive_regret(left - 1, tuple(totals + z), levels) for z in moves_of(len(totals), levels)])


@functools.cache
def naive_tail(left, margins, levels):
    if not left:
        return float(min(margins) <= 0)
    moves = moves_of(len(margins), levels)
    return game_value([[naive_tail(left - 1, tuple(margins + z - own), levels) for own in z] for z in moves])


TINY_GAMES = st.sampled_from([(1, 3, 1), (2, 5, 1), (2, 3, 2), (3, 3, 1), (3, 2, 2), (4, 2, 1), (5, 2, 1)])


@given(game=TINY_GAMES, offsets=st.lists(st.integers(0, 3), min_size=5, max_size=5))
def test_the_regret_agrees_with_a_general_programme_from_any_totals(game, offsets):
    experts, left, levels = game
    totals = np.array([offsets[:experts]])
    ours = arena.OptimalPlay(experts, left + 3).to_come(3, totals)[0] - totals.min()
    assert ours == pytest.approx(naive_regret(left, tuple(totals[0]), levels), abs=1e-8)


@given(game=TINY_GAMES, exceed=st.sampled_from([-1, 0, 0.5, 1, 1.25, 2, 3, 7]))
def test_the_tail_agrees_with_a_general_programme(game, exceed):
    experts, rounds, levels = game
    ours = arena.minimax(experts, rounds, exceed=exceed, levels=levels).value
    assert ours == pytest.approx(naive_tail(rounds, (exceed,) * experts, levels), abs=1e-8)


def test_an_offset_for_each_expert():
    assert arena.OptimalPlay(3, 9).to_come(3, np.array([[0, 1, 3]]))[0] == pytest.approx(0.5989583333, abs=1e-9)


def test_the_command_prints_and_exports_its_curve(cli, tmp_path):
    assert cli("minimax --experts 3 --rounds 10 --json").json["value"] == pytest.approx(441 / 256)
    done = cli("minimax --rounds 10 --exceed 6 --out paper")
    assert "adversaries: 0, exact over all 0/1 losses" in done.out
    assert {"minimax.pdf", "table-minimax.tex"} <= {path.name for path in (tmp_path / "paper").iterdir()}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--experts 6 --rounds 1000", "6 experts is solved for at most 66 rounds"),
        ("--experts 3 --rounds 1e7 --exceed 5", "3 experts is solved for at most"),
        ("--experts 1e6", "at most 16,384 moves"),
        ("--rounds 0", "rounds must be a whole number"),
        ("--exceed nan", "exceed must be a finite number"),
        ("--exceed 3 --levels 0", "levels must be a whole number"),
    ],
)
def test_what_cannot_be_solved_is_refused(cli, flags, message):
    done = cli("minimax", flags)
    assert (done.status, message in done.err) == (2, True), done.err
