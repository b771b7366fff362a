"""What a bound's formula may read and return, and where a bound is judged at all."""

import math

import numpy as np
import pytest
from playing import claiming, only_verdict, run_on, verdicts

import arena


def test_a_mean_bound_is_judged_on_the_regret_that_is_shown(learners):
    pseudo = arena.Bound("too good", lambda s: 2, kind="mean", metric="pseudo-regret")
    masters = [learners.Gaussian, claiming(pseudo, base=learners.Gaussian)]
    result = arena.run(masters=masters, adversaries="fair-coins", rounds=100, replicas=5000)
    on_regret, on_pseudo = result.summary["matches"]
    assert result.verdicts["verdict"].to_list() == ["violated", "holds"]
    assert on_regret["bounds"][0]["observed"] == pytest.approx(on_regret["actual_regret"]["mean"])
    assert on_pseudo["bounds"][0]["observed"] == pytest.approx(on_pseudo["metrics"]["pseudo-regret"]["actual"]["mean"])
    assert on_pseudo["metrics"]["pseudo-regret"]["actual"]["mean"] == pytest.approx(0, abs=0.3)
    assert "pseudo-regret</td>" in (result.path / "report.html").read_text()


def test_a_bound_is_judged_only_against_the_adversaries_it_is_claimed_for():
    master = claiming(arena.Bound("b", lambda s: s.round, against="oblivious"))
    result = arena.run(masters=master, adversaries=["drift", "chaser"], rounds=5, replicas=2)
    assert result.verdicts["verdict"].to_list() == ["holds", "not-applicable"]


def test_no_mean_verdict_assumes_a_range_that_does_not_hold():
    class RareDisaster(arena.Adversary):
        sets = "outcome"

        def move(self, state, view):
            return np.where(view.rng.bernoulli(0.001), -10_000, 0)

    claim = claiming(arena.Bound("b", lambda s: 20, kind="mean", survives={"unbounded"}), needs_range=lambda _: False)
    game = {"adversaries": RareDisaster(), "experts": "constant:value=[0,1]", "loss": "square:low=none,high=none"}
    assert "no stated range" in only_verdict(claim, **game)["reason"]
    understated = arena.Oracle(lambda costs: np.eye(2)[costs.argmin()], 2, 2, max_loss=0.01)
    assert "outside the range" in only_verdict("kalai-vempala", decisions=understated)["reason"]
    wild = claiming(arena.Bound("b", lambda s: 1 / s.best, kind="mean"))
    assert "finite and monotone" in only_verdict(wild)["reason"]


@pytest.mark.parametrize(
    "options",
    [
        {"allowed": lambda s: s.totals.__iadd__(1)},
        {"allowed": lambda s: setattr(s, "round", 100)},
        {"allowed": lambda s: s.last.losses.fill(0)},
        {"allowed": lambda s: s.best.fill(0), "kind": "mean"},
        {"allowed": lambda s: 1, "fold": lambda memo, s: s.expected.fill(0)},
    ],
)
def test_a_formula_cannot_change_the_tally(options):
    with pytest.raises(arena.PlayerFault, match=r"tried to write to the tally in its bound 'b' \(test_formulas"):
        only_verdict(claiming(arena.Bound("b", **options)))


def test_the_write_is_named_by_the_run_and_by_the_check(learners):
    with pytest.raises(arena.PlayerFault, match=r"shifted \+= 1"):
        only_verdict(learners.WritesToTally, rounds=30)
    assert arena.check(learners.WritesToTally, "stated bounds")[0].passed is False


def test_a_fold_may_keep_what_it_is_shown():
    def keep_two(memo, s):
        return (memo[1] if memo else 0 * s.totals), s.totals

    bound = arena.Bound("b", lambda s: 0.5, observed=lambda s: s.memo[1] - s.memo[0], fold=keep_two)
    assert verdicts(run_on(claiming(bound), [(0, 0), (0, 1)]))["b"]["round"] == 2


def test_bounds_are_told_apart_by_position(short_search):
    markov = arena.Bound("Markov", lambda s: -1000, kind="tail", delta=0.1)
    assert only_verdict(claiming(markov))["verdict"] == "violated"
    twins = arena.Bound("same", lambda s: s.round), arena.Bound("same", lambda s: 0.6)
    for order in (twins, twins[::-1]):
        (violation,) = arena.worst_case(claiming(*order), 2, 6)["violations"]
        assert order[violation["position"]] is twins[1]


def test_a_nan_is_named_with_its_round(short_search):
    master = claiming(arena.Bound("b", lambda s: np.sqrt(s.round * np.log(np.log(s.round)))))
    assert only_verdict(master)["reason"] == "its formula gives NaN in round 1, replica 0"
    found = arena.worst_case(master, 2, 6)
    assert (found["violations"], found["hunted"], "NaN" in found["not_hunted"][0]["reason"]) == ([], [], True)
    for kind in ({"kind": "tail", "delta": 0.5}, {"kind": "mean"}):
        assert "NaN in round 20" in only_verdict(claiming(arena.Bound("b", lambda s: math.nan, **kind)))["reason"]


@pytest.mark.parametrize("replicas", [1, 3, 4])
def test_the_shape_of_a_formula_means_the_same_whatever_the_counts(replicas):
    game = {"experts": 3, "replicas": replicas}
    by_memo = {"allowed": lambda s: s.memo, "fold": lambda memo, s: memo + s.last.own, "anytime": False}
    for options in (
        {"allowed": lambda s: s.expected[:, 0]},
        by_memo,
        {"allowed": lambda s: s.best[:, 0], "kind": "mean"},
    ):
        with pytest.raises(arena.PlayerFault, match=r"add \[:, None\]"):
            only_verdict(claiming(arena.Bound("b", **options)), **game)
    for shape in ((3,), (1, 3)):
        assert (
            only_verdict(claiming(arena.Bound("b", lambda s, shape=shape: np.full(shape, 20))), **game)["verdict"]
            == "holds"
        )


def test_a_tail_bound_counts_only_the_rounds_that_an_expert_was_awake():
    def rounds_awake(memo, s):
        return memo + (True if s.last.awake is None else s.last.awake) + 0 * s.totals

    claim = arena.Bound("b", lambda s: s.memo, kind="tail", delta=0.05, fold=rounds_awake, survives={"sleep"})
    experts = ["constant:value=0", "constant:value=1", lambda history: None if history else 0]
    found = only_verdict(claiming(claim), adversaries="markov-source", experts=experts, rounds=60, replicas=500)
    assert (found["verdict"], found["exceedances"]) == ("holds", 0)


def test_a_bound_that_exits_is_a_fault():
    with pytest.raises(arena.PlayerFault, match=r"called sys\.exit in a bound"):
        only_verdict(claiming(arena.Bound("b", lambda s: __import__("sys").exit(0))))


def test_intervals_are_ordinary_and_a_game_without_chance_has_none():
    result = arena.run(masters=["hedge", "adahedge"], adversaries="small-gap", experts=5)
    behind = result.summary["tournament"]["overall"][1]["behind_first"]
    assert (behind["low"], behind["high"]) == pytest.approx((1.79, 2.11), abs=0.02)
    fixed = run_on(["hedge", "adahedge"], [(0.1, 0.7)] * 9, replicas=7).summary
    assert (
        fixed["matches"][0]["expected_regret"]["low"]
        is fixed["tournament"]["overall"][1]["behind_first"]["low"]
        is None
    )


class Uniform(arena.TotalsMaster):
    def weights(self, totals, turn):
        return np.full(turn.game.experts, 1 / turn.game.experts)


def test_a_mean_bound_on_a_decision_set_reads_the_best_decisions_total():
    claim = arena.Bound("b", lambda s: s.best, kind="mean")
    result = arena.run(masters="kalai-vempala", adversaries="fair-coins", decisions="grid", bounds=claim, rounds=20)
    assert verdicts(result)["b"]["allowed"] == pytest.approx(result.replicas["best_loss"].mean())


def test_with_sleep_a_tail_formula_sees_the_totals_of_the_regret_that_is_shown():
    def unexplained(s):
        return s.actual - s.best

    claims = [
        arena.Bound(name, lambda s: 2, kind="tail", delta=0.5, survives="sleep", observed=observed)
        for name, observed in (("own", unexplained), ("default", None))
    ]
    game = {"adversaries": "fair-coins", "experts": 3, "rounds": 30, "deadline": 1, "latency": 1}
    result = arena.run(masters=[Uniform(), "squint"], bounds=claims, **game)
    shown = (result.replicas.filter(match=0)["actual_regret"] > 2 + 1e-6).sum()
    assert verdicts(result)["own"]["exceedances"] == verdicts(result)["default"]["exceedances"] == shown
    assert set(result.rankings["mean"]) == set(result.matches["actual_regret"])


def test_a_note_for_each_expert_is_not_taken_for_one_for_each_replica():
    class Noting(arena.TotalsMaster):
        def decide(self, totals, turn):
            return self.commit([1 / 3] * 3, turn, allowances=np.array([7.0, 8, 9]))

        gives_law = True

    claim = arena.Bound("b", lambda s: s.last.notes["allowances"])
    result = arena.run(masters=Noting(), adversaries="fair-coins", experts=3, replicas=3, rounds=5, bounds=claim)
    assert verdicts(result)["b"]["verdict"] == "holds"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"survives": "slep"}, "'sleep'"), ({"delta": 0.1}, "kind='tail'"), ({"fold": 3}, "takes functions")],
)
def test_a_misspelt_bound_is_refused(options, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        arena.Bound("b", lambda s: 1, **options)


def test_all_masters_are_ranked_and_drawn_by_one_form_of_a_metric():
    class Sticky(arena.Master):
        def decide(self, state, turn):
            return arena.Decision(turn.round // 10 % 2)

    result = arena.run(
        masters=["hedge", Sticky()], adversaries="fair-coins", metrics="switches", rounds=100, replicas=99
    )
    assert (
        result.rankings.filter(metric="switches").row(0, named=True).items()
        >= {"master": "Sticky", "form": "actual"}.items()
    )
    chart = result.figures["comparison-0-metric-0"]
    assert (chart.y_label, chart.series[0].y[-1]) == (
        "mean actual switches",
        pytest.approx(result.matches["actual_switches"][0]),
    )


def test_a_claim_is_not_judged_on_the_linearised_loss():
    game = {"adversaries": "markov-source", "experts": "constant:value=[0,1]", "loss": "square", "gradient": True}
    result = arena.run(
        masters="hedge:play=weights", bounds=arena.Bound("b", lambda s: 0.1), rounds=9, replicas=2, **game
    )
    assert "gradient trick" in verdicts(result)["b"]["reason"]
