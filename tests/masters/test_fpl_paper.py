"""Each result of Hutter and Poland's paper, and each counter-example to a tempting form of one."""

import itertools
import math
import re
from pathlib import Path

import attrs
import numpy as np
import pytest
import scalar
from hypothesis import given, strategies as st
from playing import (
    SIX_ROUNDS,
    expected_loss,
    on_table,
    random_losses,
    rounds_of,
    run_on,
    searched,
    verdicts,
    weights_on,
)
from scipy.stats import binom

import arena
from adversaries.recorded import Recorded
from arena.core.rng import Rng, stream_keys
from arena.masters.fpl import FPL
from arena.store.log import read_log

LN2 = math.log(2)


def perturbations(experts, replicas, round=0):
    return Rng(stream_keys(0, "master", range(replicas)), round).exponential(experts)


def test_the_manual_names_tests_and_scenarios_that_exist():
    root = Path(__file__).parents[2]
    page = (root / "docs/fpl.md").read_text()
    rows = re.findall(r"\| `(\w+\.py)` \| `(test_\w+)` \|", page)
    assert len(rows) == page.partition("\n## ")[0].count("\n| ") - 1
    assert all((root / "scenarios" / script).is_file() and test in globals() for script, test in rows)


@pytest.mark.slow
def test_the_reference_command(cli):
    done = cli(
        "run --master fpl:rate=time,tuning=uniform --adversary chaser --experts 10 --rounds 1000",
        "--replicas 10000 --seed 1 --json",
    )
    (match,) = done.json["matches"]
    assert done.status == 0
    assert match["master"] == "fpl:rate=time,tuning=uniform"
    assert match["expected_regret"]["mean"] == pytest.approx(16.77, abs=0.15)
    assert match["expected_regret"]["low"] < 16.77 < match["expected_regret"]["high"]
    assert {"name", "kind", "verdict", "tightness", "reason"} <= match["bounds"][0].keys()
    traced = [line["traced"][0] for line in read_log(Path(done.json["run"], "logs/match-000-block-000000.jsonl"))]
    losses = [entry["losses"] for entry in traced]
    weights = scalar.play(scalar.fpl([math.log(10)] * 10, "time", "uniform", 1000), losses)
    assert arena.load(done.json["run"]).replicas["expected_loss"][0] == pytest.approx(
        sum(map(scalar.dot, weights, losses)), abs=1e-9
    )


@pytest.mark.parametrize(
    ("complexities", "weights"),
    [
        ("[5,6]", [0.81606028, 0.18393972]),
        ("[5,6,7]", [0.76498833, 0.17564188, 0.05936980]),
        ("log", [0.82870370, 0.12037037, 0.05092593]),
    ],
)
def test_reference_weights(complexities, weights):
    assert weights_on(f"fpl:complexities={complexities}", [[0] * len(weights)])[0] == pytest.approx(weights, abs=5e-9)


def test_lemma_1():
    q = perturbations(6, 100_000)
    assert q.max(axis=1).mean() == pytest.approx(sum(1 / i for i in range(1, 7)), abs=0.015)
    k = 0.5 + 2 * np.log(np.arange(1, 7))
    largest, Z = (q - k).max(axis=1), np.exp(-k).sum()
    assert largest.mean() <= 1 + math.log(Z)
    assert all((largest >= a).mean() <= Z * math.exp(-a) for a in (0.5, 1, 2))


@given(st.integers(0, 10**6))
def test_theorem_2(seed):
    losses, k, q, eta = random_losses(seed, 11, 3), np.array([0.5, 1.5, 2.5]), perturbations(3, 50), 11**-0.5
    rounds = on_table(f"infeasible-fpl:tuning=general,draws=once,complexities={k.tolist()}", losses, replicas=50)
    for t, played in enumerate(rounds, 1):
        assert (played.decision.choice == (losses[:t].sum(axis=0) + (k - q) * t**0.5).argmin(axis=1)).all()
    penalised = losses.sum(axis=0) + k / eta
    allowed = penalised.min() + ((q - k).max(axis=1) - q[:, penalised.argmin()]) / eta
    assert (sum(played.score.actual for played in rounds) <= allowed + 1e-12).all()


def test_corollary_3_and_theorem_4():
    losses = random_losses(0, 30, 3)
    laws = [scalar.leader_law(losses[:t].sum(axis=0) / t**0.5) for t in range(1, 31)]
    assert weights_on("infeasible-fpl:tuning=general", losses) == pytest.approx(np.array(laws))
    found = verdicts(run_on("infeasible-fpl:tuning=general", losses))
    feasible, infeasible = ((w * losses).sum(axis=1) for w in (weights_on("fpl:tuning=general", losses), laws))
    ratios = [a / (math.exp(t**-0.5) * b) for t, (a, b) in enumerate(zip(feasible, infeasible, strict=True), 1) if b]
    assert found["Theorem 4"]["tightness"] == pytest.approx(max(ratios))
    assert {bound["verdict"] for bound in found.values()} == {"holds"}


@pytest.mark.parametrize(
    ("tuning", "name", "allowed"),
    [
        ("general", "5(i)", 10 * (LN2 + 1)),
        ("uniform", "5(ii)", 20 * LN2**0.5),
        ("expert", "5(iii)", 20 * LN2**0.5 + 3 * LN2),
    ],
)
def test_theorem_5(tuning, name, allowed):
    game = {"adversaries": "alternating", "rounds": 100, "replicas": 1}
    result = arena.run(masters=[f"fpl:rate=static,tuning={tuning}{L}" for L in ("", ",loss_bound=49.9")], **game)
    bound = verdicts(result)[f"Theorem {name}"]
    assert (bound["verdict"], bound["observed"] / bound["tightness"]) == ("holds", pytest.approx(allowed))
    # 49.9 bounds the best expert's loss, which is enough only for 5(iii).
    assert verdicts(result, 1)[f"Theorem {name}"]["verdict"] == ("holds" if tuning == "expert" else "not-applicable")


@pytest.mark.parametrize(
    ("rate", "tuning", "loss", "allowed"),
    [
        ("time", "general", 3.327382256, 6**0.5 * (LN2 + 2)),
        ("time", "uniform", 3.108811776, 2 * (12 * LN2) ** 0.5),
        ("self-confident", "general", 3.274280543, (LN2 + 1) * 7**0.5 + 2 * (LN2 + 1) ** 2),
        ("self-confident", "uniform", 3.197369958, 2 * (7 * LN2) ** 0.5 + 8 * LN2),
        ("best-loss", "general", 3.166666702, (LN2 + 2) * 5**0.5 + 2 * (LN2 + 2) ** 2),
        ("best-loss", "uniform", 3.376076286, 2 * (5 * LN2) ** 0.5 + 5 * LN2 * math.log(2.5) + 3 * LN2 + 6),
    ],
)
def test_theorems_6_to_8(rate, tuning, loss, allowed):
    result = run_on(f"fpl:rate={rate},tuning={tuning}", SIX_ROUNDS)
    assert result.replicas.select("expected_loss", "allowed").row(0) == pytest.approx((loss, allowed), abs=5e-10)
    assert set(result.verdicts["verdict"]) == {"holds"}


def test_self_confident_rate_on_the_actual_loss():
    losses, totals, u = random_losses(0, 25, 3), np.zeros(3), 0
    for played, row in zip(on_table("fpl:rate=actual-loss", losses, replicas=3), losses, strict=True):
        assert played.decision.weights[2] == pytest.approx(
            scalar.leader_law((math.log(3) / (2 * u + 2)) ** 0.5 * totals)
        )
        totals, u = totals + row, u + played.score.actual[2]
    result = arena.run(masters="fpl:rate=actual-loss", adversaries="chaser", rounds=100, replicas=2000)
    assert result.verdicts.select("kind", "verdict").row(0) == ("mean", "holds")


def test_theorem_8_needs_ln_plus():
    result = run_on("fpl:rate=best-loss", [(0.1, 1)] + [(0, 1)] * 59)
    plain = 2 * math.sqrt(0.2 * LN2) + 5 * LN2 * math.log(0.1) + 3 * LN2 + 6
    assert (result.replicas["expected_regret"][0], plain) == pytest.approx((0.972, 0.844), abs=5e-4)
    assert verdicts(result)["Theorem 8(ii)"]["verdict"] == "holds"


def test_a_rate_above_one_is_not_clipped():
    assert rounds_of(masters="fpl", adversaries="greedy", experts=100, rounds=1)[0].decision.notes["rate"] > 1.5
    assert not arena.run(masters="fpl", adversaries="greedy", experts=100, rounds=20, replicas=1).violated


def test_complexities_that_sum_above_one_are_refused_with_the_repair():
    losses = [[0] + [1] * 9] * 1000
    with pytest.raises(arena.InputError, match=r"Add ln\(10\) = 2.30259 to every"):
        run_on(FPL("static", "general", complexities=[0] * 10), losses)
    repaired = run_on(FPL("static", "general", complexities=[2.30259] * 10), losses)
    assert repaired.replicas["expected_regret"][0] == pytest.approx(61.4, abs=0.05)  # With k = 0 the bound is 31.6.
    assert not repaired.violated


@pytest.mark.slow
def test_expert_dependent_rates_need_the_least_complexity():
    result = run_on(
        "infeasible-per-expert-fpl:complexities=[0.01,4.62]", [(0, 0)] * 8500 + [(1, 0)] * 1500, 1500, trace=0
    )
    regret = result.replicas["actual_regret"].mean()
    assert regret == pytest.approx(880, abs=5)
    assert regret > 2 * math.sqrt(10_000 * (4.62 + 4))
    assert result.verdicts.select("verdict", "tightness").row(0) == ("holds", pytest.approx(regret / 1215, abs=1e-3))


def test_per_expert_fpl_follows_its_formula():
    losses, k = random_losses(0, 20, 3), np.array([0.5, 1.5, 2.5])
    for t, played in enumerate(on_table(f"per-expert-fpl:complexities={k.tolist()}", losses, replicas=20), 1):
        scores = losses[: t - 1].sum(axis=0) + (k - perturbations(3, 20, t)) / np.sqrt(k / t)
        assert (played.decision.choice == scores.argmin(axis=1)).all()


@pytest.mark.slow
@pytest.mark.parametrize("rate", ["time", "self-confident", "best-loss"])
def test_theorem_9(rate):
    masters = [f"hierarchy:rate={rate},complexities=log,feed={feed}" for feed in ("expected", "actual")]
    result = arena.run(masters=masters, adversaries="small-gap", experts=6, rounds=100, replicas=500)
    assert result.verdicts.select("kind", "verdict").rows() == [("sure", "holds"), ("mean", "holds")]
    row = result.replicas.filter(match=0, best_expert=1).row(0, named=True)
    s, K, m = row["best_loss"], 2, 0.5 + 2 * LN2
    A = s + (
        2 * (2 * (s + 1) * K) ** 0.5 + 8 * K
        if rate == "self-confident"
        else 2 * (2 * K * s) ** 0.5 + 5 * K * math.log(s) + 3 * K + 6
    )
    allowed = {
        "time": 10 * (2 * (2 * K) ** 0.5 + m + 2),
        "self-confident": A - s + (m + 1) * (2 * (A + 1)) ** 0.5 + 2 * (m + 1) ** 2,
        "best-loss": A - s + (m + 2) * (2 * A) ** 0.5 + 2 * (m + 2) ** 2,
    }
    assert row["allowed"] == pytest.approx(allowed[rate])


@given(st.integers(0, 10**6))
def test_theorem_10(seed):
    losses, q = random_losses(seed, 11, 3), perturbations(3, 50)
    actual = sum(played.score.actual for played in on_table("fpl:tuning=general,draws=once", losses, replicas=50))
    refunds = sum((t**0.5 - (t - 1) ** 0.5) * q[:, losses[: t - 1].sum(axis=0).argmin()] for t in range(1, 12))
    assert (actual >= losses.sum(axis=0).min() - 11**0.5 * q.max(axis=1) + refunds - 1e-12).all()


@pytest.mark.slow
def test_corollary_11():
    losses = [(1, 0)] * 300 + [(0, 0)] * 9400 + [(0, 1)] * 300
    masters = [FPL(tuning="general", complexities=k) for k in (None, -np.log([0.99, 0.01]))]
    result = run_on(masters, losses, trace=0)
    assert verdicts(result)["Corollary 11"]["verdict"] == "holds"
    assert result.replicas["expected_regret"][1] == pytest.approx(-265.5, abs=0.05)
    assert verdicts(result, 1)["Corollary 11"]["reason"] == "it is false for unequal complexities"


@pytest.mark.parametrize(("adversary", "fresh", "once"), [("threshold-tracker", 13, 519), ("chaser:noise=0", 8.6, 196)])
def test_adaptive_adversaries_defeat_a_single_draw(adversary, fresh, once):
    result = arena.run(masters=["fpl", "fpl:draws=once"], adversaries=adversary, replicas=1000)
    assert result.matches["actual_regret"].to_list() == pytest.approx([fresh, once], abs=2, rel=0.03)
    assert result.summary["matches"][1]["expected_regret"] is None
    assert result.verdicts["verdict"].to_list() == ["holds"] * 3 + ["not-applicable"] * 3
    assert "drawn once" in result.verdicts["reason"][-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("master", "adversary", "applicable"),
    [
        (
            "fpl",
            "alternating",
            {"Markov", "Chernoff-Hoeffding", "Azuma", "Freedman", "Freedman, linear", "Normal mixture"},
        ),
        ("fpl", "chaser", {"Markov", "Azuma", "Freedman", "Freedman, linear", "Normal mixture"}),
        ("fpl:rate=actual-loss", "alternating", {"Markov", "Azuma", "Freedman", "Freedman, linear", "Normal mixture"}),
        ("fpl:draws=once", "alternating", {"Markov"}),
        ("fpl:draws=once", "chaser", {"Markov"}),
        ("fpl", "clairvoyant", {"Markov"}),
        ("fpl:play=weights", "alternating", {"Markov"}),
    ],
)
def test_tail_bounds_apply_only_under_their_hypotheses(master, adversary, applicable):
    result = arena.run(masters=master, adversaries=adversary, rounds=60, replicas=1000, deltas=0.1)
    tails = [b for b in verdicts(result).values() if b["kind"] == "tail" and " with " not in b["name"]]
    assert {b["name"]: b["verdict"] for b in tails if b["verdict"] != "not-applicable"} == dict.fromkeys(
        applicable, "holds"
    )


def test_chernoff_is_false_for_a_small_expected_loss():
    result = run_on("fpl", [[1] + [0] * 19], replicas=4000, deltas=2 * math.exp(-5))
    assert (abs(result.replicas["actual_loss"] - 0.05) >= math.sqrt(15 * 0.05)).mean() > 2 * 2 * math.exp(-5)
    assert "it needs l >= 3 ln(2/delta) = 15" in verdicts(result)["Chernoff-Hoeffding"]["reason"]


def test_chernoff_is_false_for_a_single_draw():
    result = arena.run(masters="fpl:rate=static,draws=once", adversaries="alternating", replicas=8000, deltas=1e-4)
    assert result.replicas["expected_loss"][0] == pytest.approx(506, abs=0.5)
    assert (result.replicas["actual_loss"] > 990).mean() > 0.01
    assert verdicts(result)["Chernoff-Hoeffding"]["reason"] == "it needs a fresh draw in every round"


@pytest.mark.slow
def test_chernoff_is_false_against_an_adversary_that_stops():
    """One expert loses in each round, in rotation, until the deviation is reached: an exact recursion."""
    cycle = [w[i] for i, w in enumerate(weights_on("fpl:rate=static,tuning=general,loss_bound=100", np.eye(20)))]
    alive, lowest, expected, reached = np.ones(1), 0, 0.0, 0.0
    for p in itertools.islice(itertools.cycle(cycle), 10**6):
        alive, expected = np.convolve(alive, [1 - p, p]), expected + p
        if expected >= 6:
            start = max(0, math.floor(expected - (6 * expected) ** 0.5) + 1 - lowest)
            stop = math.ceil(expected + (6 * expected) ** 0.5) - lowest
            reached += alive[:start].sum() + alive[stop:].sum()
            alive, lowest = alive[start:stop], lowest + start
        if reached > 2 * math.exp(-2):
            break
    assert reached > 2 * math.exp(-2)
    result = arena.run(masters="fpl", adversaries="chaser", rounds=50, replicas=10, deltas=2 * math.exp(-2))
    assert "oblivious" in verdicts(result)["Chernoff-Hoeffding"]["reason"]


def test_entering_times():
    losses = random_losses(0, 12, 6)
    experts = arena.Countable(enters=lambda i: 2 * i - 1)
    padded = np.where(np.arange(1, 13)[:, None] < 2 * np.arange(1, 7) - 1, 1, losses)
    for t, played in enumerate(on_table("fpl:tuning=general", losses, experts=experts), 1):
        present = (t + 1) // 2
        scores = (padded[: t - 1].sum(axis=0) / t**0.5 + 0.5 + 2 * np.log(np.arange(1, 7)))[:present]
        assert played.decision.weights[0] == pytest.approx([*scalar.leader_law(scores), *[0] * (6 - present)])
    result = run_on("fpl:tuning=general", losses, experts=experts)
    assert result.replicas["best_loss"][0] == pytest.approx(padded.sum(axis=0).min())
    assert verdicts(result)["Theorem 6(i)"]["verdict"] == "holds"
    assert "padded totals" in (result.path / "report.html").read_text()
    with pytest.raises(arena.InputError, match="give a limit"):
        arena.run(masters="fpl", adversaries="chaser", experts=arena.Countable(enters=lambda i: 0.5 + 2 * math.log(i)))


def test_deterministic_play():
    result = run_on("fpl:play=weights", SIX_ROUNDS)
    assert result.replicas["actual_loss"][0] == pytest.approx(expected_loss("fpl", SIX_ROUNDS))
    game = {"adversaries": Recorded("0110100"), "experts": "constant:value=[0,1]", "replicas": 1}
    forecast = arena.run(masters="fpl:play=weights", loss="absolute", **game).replicas["actual_loss"][0]
    assert forecast == pytest.approx(arena.run(masters="fpl", **game).replicas["expected_loss"][0])
    assert (
        not arena.run(masters="fpl:play=weights", adversaries="clairvoyant", rounds=50, replicas=1)
        .verdicts["reason"]
        .count()
    )


@pytest.mark.parametrize("variant", ["additive", "anytime", "multiplicative"])
def test_decision_sets(variant):
    grid, paths = arena.GridPaths(2, 2), []
    for downs in itertools.combinations(range(4), 2):
        path, row, column = np.zeros(12), 0, 0
        for step in range(4):
            path[6 + 3 * row + column if step in downs else 2 * row + column] = 1
            row, column = row + (step in downs), column + (step not in downs)
        paths.append(path)
    oracle = arena.Oracle(lambda costs: min(paths, key=lambda path: path @ costs), 12, 8, 4, nonnegative=True)
    losses, master = random_losses(0, 30, 12), f"kalai-vempala:variant={variant},epsilon=0.5"
    for t, played in enumerate(on_table(master, losses, replicas=5, decisions=grid), 1):
        rng = Rng(stream_keys(0, "master", range(5)), t)
        if variant == "multiplicative":
            noise = (rng.exponential(12) - rng.exponential(12)) * 48
        else:
            noise = rng.uniform(12) * 2 * (t**0.5 if variant == "anytime" else 1)
        assert (played.decision.vector == oracle.cheapest(losses[: t - 1].sum(axis=0) + noise)).all()
    by_grid, by_oracle = (run_on(master, losses, replicas=40, decisions=each) for each in (grid, oracle))
    assert by_grid.replicas.equals(by_oracle.replicas)
    assert by_grid.replicas["best_loss"][0] == pytest.approx(min(path @ losses.sum(axis=0) for path in paths))
    assert by_grid.verdicts["verdict"][0] == "holds"


@pytest.mark.parametrize("outcomes", ["0110100111", "1" * 80 + "0", "0" * 80 + "1"])
def test_bayes_meets_its_identity(outcomes):
    biases = [0, 0.3, 0.5, 1]
    result = arena.run(
        masters="bayes", adversaries=Recorded(outcomes), experts=f"constant:value={biases}", loss="log", replicas=1
    )
    evidence = np.mean([math.prod(p if bit == "1" else 1 - p for bit in outcomes) for p in biases])
    assert result.replicas["actual_loss"][0] == pytest.approx(-math.log(evidence), abs=1e-9)
    assert set(result.verdicts["verdict"]) == {"holds"}


def test_the_identity_catches_a_mixture_that_is_off():
    @attrs.frozen
    class Tempered(type(arena.master("bayes"))):
        def weights(self, state, turn):
            return super().weights(0.999 * state, turn)

    result = arena.run(
        masters=Tempered(), adversaries="markov-source", experts="constant:value=[0.3,0.6]", loss="log", rounds=20
    )
    assert verdicts(result)["Exact identity"]["verdict"] == "violated"


@pytest.mark.parametrize(
    ("spec", "proved"), [("fpl:rate=static", 2), ("fpl", 8**0.5), ("hedge:rate=self-confident", 2)]
)
def test_leading_constants(spec, proved):
    found = searched(spec, arena.Game(2, 16), share=0.1)
    assert 16 * binom.pmf(7, 15, 0.5) / 2 <= found <= proved * math.sqrt(16 * LN2)
