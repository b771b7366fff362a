"""`verified`, `exact` and the best constant are said only of all the losses that the question allows."""

import json
import re
import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import Phase, given, settings, strategies as st
from worst_cases.enumeration import brute_force

import arena
from arena.running.conclusions import write_conclusions


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.04)


@attrs.frozen
class Mine(arena.TotalsMaster):
    eta: float = 1.0

    def weights(self, totals, turn):
        return arena.softmax(-self.eta * totals / np.sqrt(turn.round))


class Greedy(arena.WeightedMaster):
    """The least mean loss so far, with a fifth of its weight spread evenly."""

    def init(self, game, rng):
        return arena.zeros(rng.replicas, 2), arena.zeros(rng.replicas, 2)

    def weights(self, state, turn):
        means = state[0] / state[1].clip(min=1)
        return 0.1 + 0.8 * arena.normalise(1.0 * (means == means.min(axis=1, keepdims=True)))

    def update(self, state, feedback):
        return state[0] + feedback.seen_losses, state[1] + feedback.seen


def judged(master, rounds, claim, **options):
    return arena.worst_case(master, 2, rounds, bounds=claim, **options).bounds[-1]


@pytest.mark.slow
def test_a_tail_that_only_finer_losses_break_is_verified_for_zeros_and_ones_alone():
    claim = arena.Bound("rarely above 6", lambda s: 6, kind="tail", delta=0.01)
    real, *grids = (judged(Mine(), 12, claim, levels=levels) for levels in (None, 1, 4, 8))
    assert (real["verdict"], real["exact"], real["verified_rounds"]) == ("refuted", False, 12)
    assert "it holds for all 0/1 losses" in real["reason"]
    assert [each["verdict"] for each in grids] == ["verified", "refuted", "refuted"]
    assert [each["value"] for each in grids] == pytest.approx([0.004952236, 0.012954239, 0.015832276], abs=1e-9)


@pytest.mark.slow
def test_a_bandits_mean_that_only_halves_break(monkeypatch):
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 1)
    claim = arena.Bound("mean", lambda s: 3.45, kind="mean")
    real, ones, halves = (judged(Greedy(), 6, claim, feedback="bandit", levels=levels) for levels in (None, 1, 2))
    assert (real["verdict"], real["replicas"], real["value"] > 3.5459) == ("refuted", None, True)
    assert (ones["verdict"], ones["value"]) == ("verified", pytest.approx(3.24))
    assert (halves["verdict"], halves["value"]) == ("refuted", pytest.approx(3.54591, abs=1e-5))


@pytest.mark.slow
@settings(max_examples=20, phases=[Phase.generate])
@given(
    eta=st.sampled_from([0.7, 3, 30]),
    kind=st.sampled_from(["sure", "mean", "tail"]),
    anytime=st.booleans(),
    levels=st.sampled_from([None, None, 1, 2]),
    slack=st.sampled_from([0.98, 1.001, 1.05]),
    seed=st.integers(0, 9),
)
def test_brute_force_refutes_nothing_that_is_verified(eta, kind, anytime, levels, slack, seed):
    master, rounds, anytime = Mine(eta), 2, anytime and kind != "mean"

    def worst(levels):
        """The least constant that is enough, or for a tail the largest probability."""
        if kind == "tail":
            return brute_force(master, 2, rounds, levels, lambda t, s, _, u: u - s.min() > 0.8 * t**0.5, anytime)[0]
        if kind == "mean":
            return brute_force(master, 2, rounds, levels, lambda t, s, _, u: (u - s.min()) / t**0.5)[0]
        peaks = brute_force(master, 2, rounds, levels, lambda t, s, expected, _: (expected - s.min()) / t**0.5)[1]
        return peaks.max() if anytime else peaks[-1]

    claimed = min(0.999, slack * worst(1)) if kind == "tail" else slack * worst(1)
    constant, delta = (0.8, claimed) if kind == "tail" else (claimed, None)
    claim = arena.Bound("claim", lambda s: constant * np.sqrt(s.round), kind=kind, delta=delta, anytime=anytime)
    verdict = judged(master, rounds, claim, levels=levels, seed=seed)["verdict"]
    is_false = any(worst(grid) > claimed + 1e-9 for grid in ([levels] if levels else [2, 3, 4]))
    if levels:
        assert verdict == ("refuted" if is_false else "verified")
    else:
        assert not (is_false and verdict == "verified")
        assert verdict == "refuted" or worst(1) <= claimed


@pytest.mark.slow
def test_a_constant_that_is_called_the_best_is_enough():
    def asked(constant, **options):
        return judged("hedge:rate=time", 30, arena.Bound("c", lambda s: constant * np.sqrt(s.round)), **options)

    real, ones = asked(1), asked(1, levels=1)
    assert (real["exact"], ones["exact"]) == (False, True)
    assert "tightness between" in real["reason"]
    printed = float(re.search(r"tightness ([\d.]+)", ones["reason"])[1])
    assert asked(printed, levels=1)["verdict"] == asked(ones["tightness"], levels=1)["verdict"] == "verified"
    for options in ({}, {"levels": 1}):
        barely = asked(ones["tightness"] * (1 - 1e-7), **options)
        assert barely["verdict"] == "refuted"
        assert float(re.search(r"tightness (at least |between )?([\d.]+)", barely["reason"])[2]) > 1


@pytest.mark.parametrize("search", [False, True])
def test_a_question_about_a_grid_meets_no_other_losses(search):
    claims = [arena.Bound("a", lambda s: 0.6 * s.round), arena.Bound("b", lambda s: 1, kind="tail", delta=0.01)]
    claims.append(arena.Bound("real losses break it", lambda s: 0.5 + s.round / 2.5))
    found = arena.worst_case("ftl", 2, 12, bounds=claims, levels=1, search=search)
    assert found.bounds[-1]["verdict"] == ("survived" if search else "verified")
    for file in Path(found.run).rglob("adversary.npy"):
        assert (np.load(file) % 1 == 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("allowed", [lambda s: 5 * np.sqrt(s.best), lambda s: np.sqrt(s.round * np.log(s.round))])
def test_no_constant_saves_a_claim_that_fails_where_it_allows_nothing(allowed):
    claim = arena.Bound("nothing at first", allowed)
    for options in ({}, {"levels": 1}, {"search": True}):
        found = judged(Mine(), 12, claim, **options)
        assert (found["verdict"], found["tightness"], "no constant" in found["reason"]) == ("refuted", None, True)
    assert judged("adahedge", 4, claim, levels=1)["tightness"] is None
    run = arena.run(masters=Mine(), adversaries="bernoulli", bounds=claim, rounds=100, replicas=20)
    assert run.verdicts.select("verdict", "tightness").row(0) == ("violated", None)


class Sulks(Mine):
    def update(self, totals, feedback):
        return totals + arena.chosen(feedback.choice, 2) * feedback.actual[:, None]


def test_figures_that_stand_side_by_side_measure_one_thing():
    steady = arena.worst_case(Mine(), 2, 8, metric="switches")
    assert (steady.form, steady.adaptive, "switches on the weights" in str(steady)) == ("expected", None, True)
    found = arena.worst_case(Sulks(), 2, 4, metric="switches", levels=1)
    played = arena.load(found.adaptive["run"]).matches
    assert found.adaptive["mean"] == pytest.approx(played["expected_switches"][0], abs=0.02)
    assert found.witness["mean"] - 0.02 < found.adaptive["mean"] < played["actual_switches"][0] - 0.5
    assert str(found).count("switches on the weights") == 2
    once = arena.worst_case("fpl:draws=once", 2, 6, metric="switches")
    assert (once.form, str(once).count("switches on the draws")) == ("actual", 2)


def test_the_folder_can_be_moved(cli):
    claim = arena.Bound("false", lambda s: 0.1)
    found = arena.worst_case("hedge", 2, 7, bounds=claim, exceed=2, out="here")
    assert (found.run, found.report) == ("here", str(Path("here/report.html")))
    assert found.adversary == f"policy:path={Path('here/adversary.npy').resolve()}"
    shutil.move("here", "there")
    stored = json.loads(Path("there/worst-case.json").read_text())["found"]
    for each in (stored, stored["tail"], stored["witness"], stored["violations"][0], stored["bounds"][0]["witness"]):
        assert Path("there", each["adversary"].partition("path=")[2]).is_file()
        assert arena.load(Path("there", each["run"])).summary["matches"][0]["master"] == "hedge"
    assert cli("report there --export none").status == 0
    for file in Path("there").rglob("*.*"):
        assert file.suffix != ".draft" and str(Path.cwd()).encode() not in file.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("finished_runs", [0, 1])
def test_a_worst_case_that_was_interrupted_says_what_to_run(cli, monkeypatch, finished_runs):
    command, write, calls = (
        "worst-case --master fpl --rounds 20 --exceed 5 --out w",
        write_conclusions,
        [],
    )

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) > finished_runs:
            raise KeyboardInterrupt
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr("arena.running.run.write_conclusions", interrupted)
        stopped = cli(command)
    assert (stopped.status, "same command again" in stopped.err, "arena resume" in stopped.err) == (130, True, False)
    resumed = cli("resume w")
    assert (resumed.status, "again" in resumed.err) == (2, True)
    assert cli(command).status == cli("replay w").status == 0


def test_a_tree_that_cannot_reach_the_last_round_is_not_grown():
    short, long = (arena.worst_case("hedge", 4, rounds).bounds[1] for rounds in (6, 30))
    assert long["verified_rounds"] <= short["verified_rounds"] <= 3
    assert arena.worst_case("hedge", 4, 4, levels=1).bounds[1]["verdict"] == "verified"


def test_the_worst_sequence_is_the_worst_that_was_found():
    found, on_the_grid = (arena.worst_case("ftl", 2, 6, levels=levels) for levels in (None, 1))
    assert (on_the_grid.regret, found.regret > 2.9) == (1.5, True)
    assert "No upper end is proved" in found.note and "intervals cannot follow" in found.note
    assert arena.load(found.run).matches["expected_regret"][0] == found.regret


@pytest.mark.slow
def test_a_tree_whose_growth_slows_is_finished_for_a_question_about_a_grid():
    class Window(arena.WeightedMaster):
        def init(self, game, rng):
            return np.zeros((rng.replicas, game.experts, 3))

        def weights(self, recent, turn):
            return arena.softmax(-recent.sum(axis=2))

        def update(self, recent, feedback):
            return np.dstack([recent[:, :, 1:], feedback.losses])

    claim = arena.Bound("b", lambda s: 5.5, kind="tail", delta=0.5)
    assert arena.worst_case(Window(), 3, 6, bounds=claim, levels=1).bounds[0]["verdict"] == "verified"


@pytest.mark.parametrize(
    "command",
    [
        "worst-case --master thompson --feedback bandit --rounds 6 --delta 0.05",
        "tail --master hedge --adversary chaser --rounds 20 --exceed 4 --delta 0.05",
        "run --master hedge --adversary chaser --variance-budget 2",
    ],
)
def test_an_argument_that_nothing_would_use_is_refused(cli, command):
    done = cli(command)
    assert (done.status, "delta" in done.err) == (2, True)
