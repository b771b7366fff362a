"""`arena tune`, and the constant that scales the schedules of FPL and Hedge."""

from math import log, sqrt
from pathlib import Path

import attrs
import numpy as np
import pytest
from playing import random_losses, run_on, verdicts, weights_on

import arena

SCALE = {"rate_scale": (0.2, 5)}
KNOWN = [  # The master, n, T, levels, the constant of its own rate, the best constant, and the worst regret there.
    ("hedge:rate=static", 2, 100, 1, sqrt(8 * log(2)), 2.35412, 5.550906100),
    ("hedge:rate=static", 2, 1000, 1, sqrt(8 * log(2)), 2.34390, 18.14997943),
    ("hedge:rate=static", 3, 50, 1, sqrt(8 * log(3)), 2.97937, 4.961009293),
    ("hedge", 2, 100, 1, 2 * sqrt(log(2)), 1.71535, 7.282491976),
    ("hedge", 2, 1000, 1, 2 * sqrt(log(2)), 1.65886, 25.00636010),
    ("hedge", 3, 50, 1, 2 * sqrt(log(3)), 2.19099, 6.309482193),
    ("hedge", 2, 100, 8, 2 * sqrt(log(2)), 1.68929, 7.284058712),
    ("fpl:rate=static", 2, 100, 1, sqrt(log(2)), 1.45640, 6.199402124),
    ("fpl:rate=static", 3, 50, 1, sqrt(log(3)), 2.00229, 5.468940495),
    ("fpl", 2, 100, 1, sqrt(log(2) / 2), 1.05881, 7.962126173),
    ("fpl", 3, 50, 1, sqrt(log(3) / 2), 1.48066, 6.573458787),
    ("fpl", 2, 100, 8, sqrt(log(2) / 2), 1.01722, 8.115777491),
]
pytestmark = pytest.mark.usefixtures("short_search")


@attrs.frozen
class Power(arena.TotalsMaster):
    c: float = 2.0
    a: float = 0.0

    def weights(self, totals, turn):
        rounds = turn.game.rounds
        return arena.softmax(-totals * self.c / np.sqrt(rounds) * (turn.round / rounds) ** self.a)


@pytest.mark.slow
@pytest.mark.parametrize(("master", "experts", "rounds", "levels", "own", "constant", "value"), KNOWN)
def test_reference_tunings(master, experts, rounds, levels, own, constant, value):
    found = arena.tune(master, SCALE, experts, rounds, levels=levels)
    assert found.exact and found.value == pytest.approx(value, abs=1e-6)
    assert own * found.best["rate_scale"] == pytest.approx(constant, abs=1e-3)


@pytest.mark.slow
def test_two_parameters_of_a_users_master():
    found = arena.tune(Power(), vary={"c": (0.5, 8), "a": (-0.5, 0.5)}, levels=1)
    assert found.value == pytest.approx(5.315956888, abs=1e-6)
    assert found.best == pytest.approx({"c": 2.62648, "a": 0.14476}, abs=1e-3)
    assert list(found.figures)[:2] == ["tuning-c", "tuning-a"]


def test_a_tail_is_tuned_as_well_as_by_a_fine_scan():
    found = arena.tune(Power(), {"c": (0.5, 8)}, 2, 12, exceed=4, levels=1)
    scanned = [arena.solve(Power(c), 2, 12, exceed=4, levels=1).lower for c in np.geomspace(0.5, 8, 30)]
    assert found.minimax < found.value <= min(scanned)
    assert found.minimax == pytest.approx(arena.minimax(2, 12, exceed=4).value)


def test_the_folder_of_a_tuning_reports_and_exports(cli):
    found = cli("tune --master fpl --vary rate-scale=0.2..1.2 --rounds 10 --out tuned --json").json
    assert found["best"] == {"rate_scale": 1.2} and found["minimax"] == pytest.approx(315 / 256)
    assert found["value"] <= found["upper"] < found["given"]["value"]
    assert cli("report tuned --export tex svg --figure tuning-rate_scale").status == 0
    assert r"the best found & rate\_scale=1.2" in Path("tuned/figures/table-tuning.tex").read_text()
    page = Path("tuned/report.html").read_text()
    assert "The best found" in page and "at an end of its range" in page and 'id="tuning-rate_scale"' in page


@pytest.mark.slow
def test_a_master_with_a_state_is_searched_and_whole_parameters_stay_whole():
    found = arena.tune("fixed-share", {"switches": (0, 6)}, 2, 30)
    assert found.grid is None and "by a short search" in str(found)
    assert found.best == {"switches": 0} and len(found.tried) == 7


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary eat=1..2", "Did you mean 'eta'"),
        ("--vary rate=1..2", "numeric parameter of hedge 'rate'"),
        ("--vary eta=2..1", "the lower first"),
        ("--vary eta=1..inf", "two finite numbers"),
        ("--vary eta=0..1", "eta must lie in (0, inf)"),
        ("--vary eta=1", "is not NAME=LOW..HIGH"),
        ("--vary eta=1..2 --vary eta=2..3", "two different ones"),
        ("--vary eta=1..2 --vary rate_scale=1..2", "a fixed eta has none"),
    ],
)
def test_a_bad_range_is_refused(cli, flags, message):
    done = cli("tune --master hedge", flags)
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("scaled", "same"),
    [
        ("hedge:rate=static,rate_scale=3", f"hedge:eta={3 * sqrt(8 * log(3) / 20)}"),
        ("fpl:rate=static,rate_scale=2", "fpl:rate=static,loss_bound=5"),
    ],
)
def test_rate_scale_multiplies_the_rate_and_the_bounds_follow_or_step_aside(scaled, same):
    losses = random_losses(1, 20, 3)
    assert weights_on(scaled, losses) == pytest.approx(weights_on(same, losses))
    tuned, *general = verdicts(run_on(scaled, losses)).values()
    assert tuned["verdict"] == "not-applicable"
    assert {bound["verdict"] for bound in general} == {"holds"}


@attrs.frozen
class Polynomial(arena.TotalsMaster):
    c: float = 1.0
    p: int = 2

    def weights(self, totals, turn):
        gaps = totals - totals.min(axis=1, keepdims=True)
        return arena.normalise((1 + self.c * gaps / np.sqrt(turn.round)) ** -self.p)


@pytest.mark.slow
def test_beside_a_whole_parameter_the_other_is_tuned_as_well_as_alone():
    size = {"rounds": 8, "levels": 1}
    both = arena.tune(Polynomial(), {"c": (0.1, 10), "p": (1, 6)}, **size)
    assert both.value <= min(arena.tune(Polynomial(p=p), {"c": (0.1, 10)}, **size).value for p in (1, 3, 6)) + 1e-6


def test_a_range_without_whole_numbers_is_refused():
    with pytest.raises(arena.InputError, match="p is a whole number"):
        arena.tune(Polynomial(), {"p": (0.2, 0.4)}, rounds=4)


def test_in_a_tie_the_given_parameters_stay():
    found = arena.tune(Polynomial(), {"c": (0.1, 10)}, rounds=4, exceed=0, levels=1)
    assert found.best == {"c": 1} and "wider range" not in str(found)


@pytest.mark.slow
def test_only_a_master_of_the_solved_game_is_compared_with_it():
    size = {"rounds": 8, "levels": 4, "exceed": 2.5}
    assert arena.worst_case("infeasible-fpl", rounds=3, levels=1).minimax is None
    assert arena.worst_case("hedge:play=weights", **size).minimax["probability"] is None
    assert arena.worst_case("hedge", **size).minimax["probability"] == pytest.approx(arena.minimax(2, **size).value)
