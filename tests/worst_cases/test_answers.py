"""What `arena.worst_case` says of each kind of claim, and the adversaries that it saves."""

from pathlib import Path

import numpy as np
import pytest
from playing import rounds_of

import arena
from arena.plugins.sources import load_file
from arena.report import answers as types
from arena.worst_cases.attacks import Attack, pattern


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.04)


@pytest.fixture
def learners(shared):
    return load_file(shared / "faults/learners.py")


class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round))


def root(constant, **options):
    return arena.Bound(f"{constant} sqrt(T)", lambda s: constant * np.sqrt(s.round), **options)


def test_each_claim_gets_a_line_and_the_best_constant_is_just_enough():
    found = arena.worst_case(
        Mine(), 3, 40, bounds=[root(1.1), root(1.1 * 1.008500853), root(9, unmet="no reason")], levels=1
    )
    false, true, void = found.bounds
    assert [each["verdict"] for each in found.bounds] == ["refuted", "verified", "not-applicable"]
    assert (false["round"], false["shortest"], false["exact"], true["verified_rounds"]) == (35, True, True, 40)
    assert (false["tightness"], true["tightness"]) == pytest.approx((1.008500853, 1), rel=1e-8)
    assert false["curve"]["tightness"][33] < 1 < false["curve"]["tightness"][34]
    assert (len(found.violations[0]["losses"]), void["reason"]) == (35, "no reason")
    assert arena.load(false["example"]["run"]).violated
    assert arena.load(false["witness"]["run"]).verdicts["tightness"][0] == pytest.approx(false["tightness"])
    assert set(false) == set(types.ClaimVerdict.__annotations__)
    assert set(found.violations[0]) == set(types.CounterExample.__annotations__)
    assert len(str(found).splitlines()) < 16
    assert "REFUTED in round 35" in str(found)
    assert "worst-tightness" in Path(found.report).read_text()


def test_real_losses_can_break_what_holds_for_zeros_and_ones():
    def judged(bound, **options):
        return arena.worst_case("ftl", 2, 12, bounds=bound, **options).bounds[-1]

    claim = arena.Bound("a third", lambda s: 0.5 + s.round / 3)
    coarse, fine = judged(claim), judged(claim, levels=2)
    assert (coarse["verdict"], coarse["exact"], coarse["verified_rounds"]) == ("refuted", False, 12)
    assert (fine["verdict"], fine["exact"], fine["shortest"]) == ("refuted", True, True)


def test_a_mean_bound_that_real_losses_barely_break_is_refuted_without_a_sample():
    claim = arena.Bound("that of 0/1 losses", lambda s: 3.001, kind="mean")
    found = arena.worst_case("ftl", 2, 12, bounds=claim).bounds[-1]
    assert (found["verdict"], found["verified_rounds"], found["replicas"]) == ("refuted", 12, None)
    assert arena.load(found["example"]["run"]).matches["expected_regret"][0] == pytest.approx(found["value"])


def test_a_refuted_bound_is_not_set_beside_the_worst_tail():
    found = arena.worst_case(Mine(), 2, 20, bounds=[root(0.1), root(0.1, kind="tail", delta=0.1)], exceed=9)
    assert [each["name"].partition(" (")[0] for each in found.tail["allowed"]] == ["The worst expected regret"] * 2
    assert all(found.probability < each["probability"] for each in found.tail["allowed"])


def test_a_bound_that_needs_the_whole_past_is_verified_only_as_far_as_the_tree_reaches():
    short, long = (arena.worst_case("fpl", 2, rounds, levels=1).bounds[1] for rounds in (5, 30))
    assert (short["name"], short["verdict"], short["exact"]) == ("Master inequality", "verified", True)
    assert (long["verdict"], long["exact"], 4 <= long["verified_rounds"] < 30) == ("survived", False, True)


def test_tail_and_mean_bounds_get_exact_verdicts():
    claims = [arena.Bound("tail", lambda s: 29.5, kind="tail", delta=delta) for delta in (6.29e-6, 6.3e-6)]
    claims += [arena.Bound("mean", lambda s, c=c: c, kind="mean") for c in (9.13, 9.2)]
    found = arena.worst_case("fpl", 2, 100, bounds=claims, deltas=0.1, levels=1).bounds[3:]
    assert [each["verdict"] for each in found] == ["refuted", "verified", "refuted", "verified", "verified"]
    assert [each["value"] for each in found[:4]] == pytest.approx([6.29975286e-6] * 2 + [9.138167836] * 2, rel=1e-8)
    assert all(each["exact"] and each["curve"]["rounds"] == [12, 25, 50, 100] for each in found)


def test_a_claim_is_attacked_only_within_its_sight():
    """Adapting reaches 0.8535, and no fixed sequence passes 0.8049."""
    sights = ("oblivious", "adaptive")
    claims = [arena.Bound(sight, lambda s: 0.5, kind="tail", delta=0.84, against=sight) for sight in sights]
    claims.append(arena.Bound("seen", lambda s: 3.5, kind="mean", against="clairvoyant"))
    found = arena.worst_case("hedge", 2, 7, bounds=claims, levels=1).bounds[2:]
    assert [(each["verdict"], each["exact"]) for each in found[:2]] == [("verified", True), ("refuted", True)]
    assert [each["value"] for each in found[:2]] == pytest.approx([0.804879, 0.853542339], abs=5e-7)
    assert (found[2]["verdict"], found[2]["sight"]) == ("refuted", "clairvoyant")


@pytest.mark.slow
def test_the_saved_policy_has_the_computed_probability(cli):
    near = cli("worst-case --master hedge --experts 3 --rounds 12 --exceed 5 --levels 1 --json").json
    assert (near["exact"], near["probability"]) == (True, pytest.approx(0.150474401, rel=1e-8))
    assert set(near["tail"]) == set(types.WorstTail.__annotations__)
    assert cli("run --master hedge --replicas 40000 --out again --adversary", near["adversary"]).status == 0
    assert (arena.load("again").replicas["actual_regret"] >= 5).mean() == pytest.approx(0.150474401, abs=0.007)
    far = cli("worst-case --master fpl --exceed 30 --out far --json").json
    allowed = {each["name"]: each["probability"] for each in far["tail"]["allowed"]}
    assert allowed["Theorem 6(ii) with Azuma"] == pytest.approx(0.435, abs=5e-4)
    tilted = cli("tail --master fpl --of regret --exceed 30 --replicas 10000 --json --adversary", far["adversary"]).json
    assert tilted["probability"] == pytest.approx(6.29975286e-6, rel=0.2)
    Path("far/adversary.npy").unlink()
    assert cli("replay far").status == cli("replay again").status == 0
    assert cli("report far --export svg --figure worst-tail").status == 0
    assert "worst-tail" in Path("far/report.html").read_text()


@pytest.mark.parametrize(("exceed", "probability"), [(-99, 1), (0.5, 0.853542339), (7.5, 0)])
def test_any_threshold_has_an_answer(exceed, probability):
    assert arena.worst_case("hedge", 2, 7, exceed=exceed, levels=1).probability == pytest.approx(probability)


@pytest.mark.slow
def test_a_master_that_does_not_draw_reaches_a_threshold_surely_or_never():
    found = [arena.worst_case("hedge:play=weights", 3, 12, exceed=x, levels=1) for x in (2.78, 2.79)]
    assert [(each.probability, each.exact) for each in found] == [(1, True), (0, True)]


def test_a_searched_tail_is_a_fresh_estimate_below_the_truth():
    found = arena.worst_case("hedge", 3, 12, exceed=5, search=True, levels=1)
    assert not found.exact
    assert 0.05 < found.probability == (arena.load(found.run).replicas["actual_regret"] >= 5 - 1e-9).mean()
    assert found.tail["low"] < 0.150474401


def test_any_metric_is_solved_or_searched(cli):
    solved = cli("worst-case --master ftl --rounds 4 --metric dynamic --levels 1 --json").json
    assert (solved["metric"], solved["exact"], solved["witness"]["mean"]) == ("dynamic", True, 3)
    searched = arena.worst_case("hedge:eta=1", 2, 40, metric="interval", levels=1)
    assert (searched.exact, searched.witness["mean"] > 3 * searched.regret) == (False, True)


@pytest.mark.slow
def test_false_claims_that_only_a_search_can_refute(learners):
    class LazyInTheMean(learners.Lazy):
        gives_law = False

        def decide(self, state, turn):
            return arena.Decision(super().decide(state, turn).choice)

        def bounds(self, game):
            return [arena.Bound("Hedge's", lambda s: 10 * np.log(s.experts) + 0.1 * s.round, kind="mean")]

    high = arena.Bound("high probability", lambda s: 45.01, kind="tail", delta=0.01)
    bandit = {"bounds": high, "feedback": "bandit"}
    games = [(learners.Gaussian, 2, 30, {}), ("exp3", 2, 200, bandit), (learners.DrawsOnce, 2, 200, {})]
    for master, experts, rounds, options in [*games, (LazyInTheMean, 4, 300, {})]:
        found = arena.worst_case(master, experts, rounds, **options)
        *true, false = (each["verdict"] for each in found.bounds)
        assert (set(true) - {"survived"}, false, found.bounds[-1]["exact"]) == (set(), "refuted", False)
        assert np.shape(found.violations[0]["losses"]) == (rounds, experts)
        assert arena.load(found.violations[0]["run"]).violated


@pytest.mark.slow
@pytest.mark.parametrize(
    ("master", "at_3", "at_5"), [("exp3", 0.779083738, 0.093388084), ("exp3-ix", 0.769856581, 0.063157145)]
)
def test_bandits_are_solved_on_the_game_tree(cli, master, at_3, at_5):
    found = cli("worst-case --feedback bandit --rounds 8 --exceed 5 --levels 1 --json --master", master).json
    curve = dict(zip(found["tail"]["thresholds"], found["tail"]["probabilities"], strict=True))
    assert (found["exact"], found["probability"], curve[3]) == pytest.approx((True, at_5, at_3), rel=1e-8)
    assert {each["verdict"] for each in found["bounds"]} == {"verified"}
    cli("run --feedback bandit --replicas 40000 --out again --master", master, "--adversary", found["adversary"])
    assert (arena.load("again").replicas["actual_regret"] >= 5).mean() == pytest.approx(at_5, abs=0.006)
    assert cli("replay again").status == 0


def test_a_coin_or_an_assumption_on_the_losses_is_never_solved_for():
    labels = arena.worst_case("exp3", 2, 4, feedback="labels:p=0.5", exceed=2, levels=1)
    assert not any([labels.exact, labels.witness["exact"], *(each["exact"] for each in labels.bounds)])
    assert labels.witness["standard_error"] > 0
    (by_gaps,) = arena.worst_case("ucb1", 2, 4, feedback="bandit").bounds
    assert (by_gaps["verdict"], "states no means" in by_gaps["reason"]) == ("not-applicable", True)


def test_a_sure_bound_that_only_rare_draws_break():
    class Sure(arena.TotalsMaster):
        def weights(self, totals, turn):
            return [1e-3, 1 - 1e-3]

    claim = arena.Bound("never so unlucky", lambda s: 2.5, observed=lambda s: s.actual - s.expected)
    (found,) = arena.worst_case(Sure(), 2, 4, bounds=claim).bounds
    assert (found["verdict"], found["round"], "draws 0, 0, 0" in found["reason"]) == ("refuted", 3, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--levels 0", "levels must be"),
        ("--exceed nan", "finite"),
        ("--exceed 3 --metric pseudo-regret", "mean over games"),
        ("--metric swop", "Did you mean"),
        ("--rounds 1e7", "at most"),
        ("--feedback bandit", "cannot play"),
    ],
)
def test_bad_questions_are_refused(cli, options, message):
    done = cli("worst-case --master fpl", options)
    assert (done.status, message in done.err, list(Path().iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("spec", "rows", "message"),
    [
        ("policy", [[1, 0, 1, 0, 5]], "a row that it does not have"),
        ("policy", [[1, 0, 7, 0, 0]], "must lie in"),
        ("policy", [[1, 0, 1, 0]], "a row holds"),
        ("playbook", [[0, 1, 9]], "an aim is"),
        ("playbook", np.array([[{}]]), "not a table of numbers"),
        ("playbook", None, "Cannot read"),
    ],
)
def test_a_bad_saved_adversary_is_refused(cli, spec, rows, message):
    if rows is not None:
        np.save("rows.npy", rows)
    done = cli(f"run --master fpl --adversary {spec}:path=rows.npy")
    assert (done.status, message in done.err) == (2, True)


def test_a_playbook_has_the_sight_that_its_aims_take():
    book = arena.adversary("playbook", rows=[(0.5, 0, 0, 0), (0, 0, 0.25, 1), (0, 0, 0, 3)])
    first, second, third = rounds_of(8, masters="hedge", adversaries=book)
    assert (book.sight, arena.adversary("playbook", rows=[(0, 1, 0)]).sight) == ("informed", "oblivious")
    assert (second.move == np.maximum(np.eye(3)[first.decision.choice], (0, 0, 0.25))).all()
    assert (third.move == np.eye(3)[third.decision.weights.argmax(axis=1)]).all()


class Cycles(arena.Master):
    def decide(self, state, turn):
        return arena.Decision(turn.round % turn.game.experts)


@pytest.mark.parametrize(
    ("master", "least", "most"), [("fpl:draws=once", 0.7, 1), (Cycles(), 0.9, 1), ("hedge", 0.2, 0.4)]
)
def test_the_predictor_hits_a_master_that_can_be_predicted(master, least, most):
    result = arena.run(masters=master, adversaries="predictor", experts=3, rounds=300, replicas=50)
    assert least < result.matches["mean_loss"][0] / 300 <= most


def test_a_long_witness_takes_few_words():
    noise = np.random.default_rng(0).random((300, 40))
    assert len(pattern(Attack.of_losses(np.vstack([noise, np.ones((200, 40))])))) < 150


def test_a_claim_that_survives_seen_draws_meets_a_clairvoyant_adversary():
    claims = [
        arena.Bound("mean", lambda s: 4, kind="mean", survives={"seen-draws"}),
        arena.Bound("tail", lambda s: 4, kind="tail", delta=0.1, survives={"seen-draws"}),
        arena.Bound("sure", lambda s: 4, against="clairvoyant"),
    ]
    mean, tail, sure = arena.worst_case(Mine(), 2, 10, bounds=claims).bounds
    assert (mean["verdict"], tail["verdict"], sure["verdict"]) == ("refuted", "refuted", "not-applicable")


def test_a_stronger_claim_never_gets_a_better_verdict():
    claims = [root(2, against=sight) for sight in ("oblivious", "adaptive", "informed", "clairvoyant")]
    found = arena.worst_case("fpl:draws=once", 2, 12, bounds=claims, levels=1).bounds
    fixed, *stronger = found[-4:]
    assert (fixed["verdict"], fixed["sight"], "fixed in advance" in fixed["reason"]) == ("verified", "oblivious", True)
    assert found[0]["verdict"] == "verified"  # Its own theorem is claimed against fixed sequences alone.
    assert {each["verdict"] for each in stronger} == {"not-applicable"}
    assert all("against='oblivious'" in each["reason"] for each in stronger)


def test_the_adaptive_adversary_does_not_see_hidden_draws():
    class Textbook(arena.TotalsMaster):
        def weights(self, totals, turn):
            perturbed = totals / np.sqrt(turn.round) - turn.rng.exponential(2)
            return arena.chosen(perturbed.argmin(axis=1), 2).astype(float)

    assert arena.worst_case(Textbook(), 2, 20, exceed=10)["probability"] < 0.01


def test_the_search_keeps_to_the_premise_of_a_tail_bound():
    premise = arena.Premise("best <= 3", lambda s: s.best <= 3)
    claim = arena.Bound("small", lambda s: 1.0, kind="tail", delta=0.1, premise=premise)
    assert arena.worst_case(Mine(), 2, 20, bounds=[claim]).bounds[0]["verdict"] == "refuted"


class Pinned(Mine):
    """It favours an expert in two rounds, and still declares that it treats them alike."""

    favourite, rounds = 0, (2, 3)

    def weights(self, totals, turn):
        return np.eye(2)[self.favourite] if turn.round in self.rounds else super().weights(totals, turn)

    def symmetries(self, game):
        return ["shift", "permutation"]


@pytest.mark.parametrize("favourite", [0, 1])
def test_a_false_symmetry_gives_no_false_exact_answer(monkeypatch, favourite):
    monkeypatch.setattr(Pinned, "favourite", favourite)
    right = arena.worst_case(Pinned(), 2, 30)["regret"]
    monkeypatch.setattr("arena.worst_cases.spaces.totals.QUICK_STEPS", 0)
    assert arena.worst_case(Pinned(), 2, 30)["regret"] == pytest.approx(right)
    monkeypatch.setattr("arena.worst_cases.spaces.totals._holds_on_a_sample", lambda *_: True)
    assert not arena.worst_case(Pinned(), 2, 30, levels=1)["exact"]


def test_a_counter_example_in_a_shorter_game_names_its_length():
    claim = arena.Bound("tuned", lambda s: 0.1 * np.sqrt(s.game.rounds) + 0.1 * s.round)
    found = arena.worst_case("hedge:rate=static", 2, 100, bounds=[claim]).bounds[-1]
    assert found["horizon"] == 3 and "in round 1 of a game of 3" in found["reason"]


def test_a_huge_threshold():
    assert arena.worst_case("fpl", 2, 5, exceed=1e200)["probability"] == 0
    with pytest.raises(arena.InputError, match="finite number"):
        arena.worst_case("fpl", 2, 5, exceed=10**400)


@pytest.mark.parametrize("lies_in", ["choice", "weights"])
def test_a_law_that_a_saved_run_refutes_supports_no_exact_answer(lies_in):
    class RarelyWrong(arena.Master):
        gives_law = True

        def init(self, game, rng):
            return arena.zeros(rng.replicas, 2)

        def decide(self, totals, turn):
            weights, is_rare = arena.softmax(-totals), (totals == 3).all(axis=1)
            choice = turn.rng.choice(weights)
            if lies_in == "choice":
                return arena.Decision(np.where(is_rare, 0, choice), weights)
            return arena.Decision(choice, np.where(is_rare[:, None], [0.8, 0.2], weights))

        def update(self, totals, feedback):
            return totals + feedback.losses

    found = arena.worst_case(RarelyWrong(), 2, 8, bounds=[arena.Bound("mean", lambda s: 1.6, kind="mean")], levels=1)
    assert not found["exact"] and not found.bounds[0]["exact"] and "contradict" in found["note"]
    assert found.bounds[0]["verdict"] != "verified" and (lies_in == "choice" or not found.violations)
    assert Path(found["report"]).exists()


def test_a_tail_that_its_own_witness_contradicts_is_not_verified():
    class Explorer(arena.TotalsMaster):
        gives_law = ignores_own_draws = True

        def decide(self, totals, turn):
            weights = arena.softmax(-15 * totals)
            return arena.Decision(turn.rng.choice(0.98 * weights + 0.01), weights)

    found = arena.worst_case(
        Explorer(), 2, 4, bounds=arena.Bound("tail", lambda s: 2.5, kind="tail", delta=1e-5), levels=1
    )
    assert found.bounds[0]["verdict"] != "verified" and "contradict" in found["note"]


def test_adapting_is_tried_on_a_master_that_seldom_minds_its_draws():
    class Giving(arena.WeightedMaster):
        def init(self, game, rng):
            return arena.zeros(rng.replicas, 2), np.zeros(rng.replicas)

        def weights(self, state, turn):
            totals, actual = state
            return np.where((actual - totals.min(axis=1) >= 3)[:, None], 0.5, arena.softmax(-totals))

        def update(self, state, feedback):
            return state[0] + feedback.losses, state[1] + feedback.actual

    adaptive = arena.worst_case(Giving(), 2, 9, levels=1)["adaptive"]
    assert adaptive["exact"] and adaptive["mean"] == pytest.approx(1.7657176437932447)  # By a recursion over all paths.


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"symmetries": ["shift"]}, r"as symmetries\(self, game\)"),
        ({"symmetries": lambda self: ["shift"]}, r"as symmetries\(self, game\)"),
        ({"symmetries": lambda self, game: None}, "gave None, not a list"),
        ({"state_from_totals": lambda self, totals: totals}, r"as state_from_totals\(self, game, totals\)"),
    ],
)
def test_a_declaration_in_the_wrong_form_is_named(declared, message):
    with pytest.raises(arena.InputError, match=message):
        arena.worst_case(type("Miswritten", (Mine,), declared)(), 2, 4)


def test_a_bound_that_does_not_apply_allows_no_tail():
    class Once(arena.TotalsMaster):
        def init(self, game, rng):
            return -10 * rng.exponential(2)

        def weights(self, totals, turn):
            return arena.chosen(totals.argmin(axis=1), 2).astype(float)

    found = arena.worst_case(Once(), 2, 20, bounds=[root(2)], exceed=9)
    assert found.bounds[0]["verdict"] == "not-applicable" and not found["tail"]["allowed"]


def test_one_game_of_the_search_refutes_a_sure_bound_on_the_draws(monkeypatch):
    monkeypatch.setattr("arena.worst_cases.counter_examples._first_breaking", lambda *_: None)
    claim = arena.Bound("lucky", lambda s: 4.5, observed=lambda s: s.actual - s.expected)
    found = arena.worst_case("hedge:eta=0.1", 2, 60, bounds=[claim]).bounds[-1]
    assert found["verdict"] == "refuted" and found["tightness"] >= found["searched_tightness"] > 1
    assert arena.load(found["example"]["run"]).violated


def test_a_bracket_alone_writes_nothing():
    mean, tail = (arena.solve("fpl", 2, 100, levels=1, exceed=exceed) for exceed in (None, 30))
    assert (mean.lower, mean.upper, mean.exact) == (pytest.approx(9.138167836), pytest.approx(9.138167836), True)
    assert (tail.lower, tail.upper, tail.exact) == (pytest.approx(6.29975286e-6, abs=1e-14), tail.lower, True)
    assert mean.curve["lower"][9] == pytest.approx(2.25300576)
    assert tail.curve["upper"][tail.curve["thresholds"].index(20)] == pytest.approx(0.0131804227)
    assert (set(mean), list(Path().iterdir())) == (set(types.Solution.__annotations__), [])
    with pytest.raises(arena.InputError, match="levels must be"):
        arena.solve("fpl", levels=0.5)


def test_the_page_leads_with_the_bracket_and_draws_the_adversary():
    found = arena.worst_case(Mine(), 2, 12, bounds=root(0.6), exceed=4)
    page = Path(found.report).read_text()
    assert page.index("Worst tail against") < page.index("for a fixed sequence: between") < page.index("<table>")
    drawn = {picture["name"]: picture for picture in found.pictures}
    assert list(drawn) == [
        "worst-policy-weight",
        "worst-policy-regret",
        "worst-sequence",
        "counter-example-0",
        "given-away",
    ]
    assert all(f'id="{name}"' in page for name in drawn)
    assert np.transpose(drawn["counter-example-0"]["losses"]) == pytest.approx(
        np.array(found.violations[0]["losses"]), abs=1e-4
    )


def test_one_games_luck_is_not_drawn_across_a_bound_on_the_expected_regret():
    def labels(**game):
        axis = arena.run(adversaries="alternating", rounds=9, **game).plot("match-0-regret")
        return [text.get_text() for text in axis.get_legend().get_texts()]

    assert not any("actual" in label for label in labels(masters="fpl", replicas=1))
    assert "actual regret" in labels(masters=Mine(), replicas=1)
    assert "mean actual regret" in labels(masters="fpl", replicas=2)


def test_a_bracket_alone_is_not_exact_for_a_master_whose_weights_are_not_its_law(learners):
    class Lying(Mine):
        gives_law = ignores_own_draws = True

        def decide(self, totals, turn):
            return arena.Decision(totals.argmin(axis=1), self.weights(totals, turn))

    class Global(Mine):
        def weights(self, totals, turn):
            return arena.softmax(-totals / (1 + totals.max()))

    for master in (Lying(), Global(), learners.DrawsInWeights):
        assert arena.solve(master, 2, 20, levels=1).upper is None


def test_a_metric_of_other_choices_has_no_worst_case():
    with pytest.raises(arena.InputError, match="'policy' asks what the adversary would have done"):
        arena.worst_case("hedge", 2, 3, metric="policy")
    claim = arena.Bound("small", lambda _: 100, metric="policy", kind="mean")
    (found,) = (each for each in arena.worst_case("ftl", 2, 3, bounds=claim).bounds if each["name"] == "small")
    assert found["verdict"] == "not-applicable" and "other choices" in found["reason"]
