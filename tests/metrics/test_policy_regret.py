"""The policy regret, the adversary with a memory, and the master that plays in batches."""

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st

import arena
from arena.running import checkpoints

REACTIVE = "reactive:losses=[[0.5,0.7],[0,0.2]]"


@attrs.frozen
class Always(arena.Master):
    expert: int
    randomised = False

    def decide(self, state, turn):
        return arena.Decision(np.full(turn.rng.replicas, self.expert))


class Grudges(arena.Adversary):
    """It has a state that it changes in place, and takes random numbers wherever it can."""

    sight = "informed"

    def init(self, game, rng):
        return rng.uniform(game.experts)

    def move(self, grudges, view):
        return (
            view.rng.bernoulli(grudges / grudges.max(axis=1, keepdims=True), view.game.experts) * (1 + view.weights) / 2
        )

    def update(self, grudges, reveal):
        grudges += arena.chosen(reveal.choice, reveal.game.experts) * reveal.rng.uniform(1)
        return grudges


class OneAtATime(arena.Adversary):
    sight, batch = "adaptive", False

    def move(self, state, view):
        return view.rng.uniform(3) * (np.arange(3) != view.last_choice)


GAMES = [
    {"adversaries": adversary, "experts": 3}
    for adversary in (Grudges(), OneAtATime(), "chaser", "predictor", "greedy", "clairvoyant", "drift")
] + [{"adversaries": "habit-learner", "experts": ["markov", "constant:value=[0,1]"], "delay": (0, 2)}]


@given(
    game=st.sampled_from(GAMES),
    feedback=st.sampled_from(["full", "bandit", "graph:shape=path", "labels:p=0.5"]),
    replicas=st.integers(1, 5),
    rounds=st.integers(1, 150),
    seed=st.integers(0, 99),
)
def test_it_equals_separate_runs_of_constant_masters_and_changes_no_game(game, **more):
    result = arena.run(masters="exp3", metrics="policy", **game, **more)
    constants = arena.run(masters=[Always(expert) for expert in range(3)], **game, **more).replicas["actual_loss"]
    least, rows = constants.to_numpy().reshape(3, -1).min(axis=0), result.replicas
    assert rows["actual_policy"].to_numpy() == pytest.approx(rows["actual_loss"].to_numpy() - least)
    if "expected_policy" in rows.columns:
        assert rows["expected_policy"].to_numpy() == pytest.approx(rows["expected_loss"].to_numpy() - least)
    assert result.digest == arena.run(masters="exp3", **game, **more).digest


@given(
    adversary=st.sampled_from(["drift", "hidden-best", "multi-scale-walk"]),
    sleep=st.booleans(),
    seed=st.integers(0, 99),
)
def test_against_an_oblivious_adversary_it_is_the_regret_and_plays_no_copy(adversary, sleep, seed):
    late = {"deadline": 2, "latency": 1} if sleep else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("arena.metrics.policy.Copies")
        rows = arena.run(
            masters="hedge", adversaries=adversary, metrics="policy", replicas=3, rounds=40, seed=seed, **late
        ).replicas
    for form in ("expected", "actual"):
        assert list(rows[f"{form}_policy"]) == pytest.approx(list(rows[f"{form}_regret"]))


@pytest.mark.parametrize(
    ("rounds", "regret", "policy"), [(100, 2.594269623, 25.577015943), (1000, 3.168068983, 294.697910156)]
)
def test_hedge_has_the_reference_values(rounds, regret, policy):
    result = arena.run(masters="hedge", adversaries=REACTIVE, metrics="policy", rounds=rounds, replicas=4000)
    (row,) = result.matches.iter_rows(named=True)
    assert row["expected_regret"] == pytest.approx(regret, abs=1e-8)
    assert row["expected_policy"] == pytest.approx(policy, abs=4 * row["expected_policy_standard_error"])


@pytest.mark.slow
def test_batches_mend_the_policy_regret_of_exp3():
    masters = ["exp3", "batched:master=(exp3),size=20"]
    result = arena.run(
        masters=masters, adversaries=REACTIVE, feedback="bandit", metrics="policy", rounds=8000, replicas=500
    )
    for row, reference in zip(result.matches.iter_rows(named=True), (2272.9, 382.4), strict=True):
        assert row["actual_policy"] == pytest.approx(reference, abs=1 + 4 * row["actual_policy_standard_error"])
    (bound,) = result.summary["matches"][1]["bounds"]
    assert (bound["verdict"], bound["allowed"]) == ("holds", pytest.approx(1086.04, abs=0.01))


def test_against_the_pure_chaser_every_fixed_choice_loses_all_but_round_one():
    rows = arena.run(masters="fpl", adversaries="chaser:noise=0", metrics="policy", rounds=50, replicas=3).replicas
    assert list(rows["actual_loss"] - rows["actual_policy"]) == [49] * 3


def test_in_a_matrix_game_the_other_player_is_copied():
    game = {"game": "chicken", "rounds": 60, "replicas": 2}
    rows = arena.run(players="hedge", metrics="policy", **game).replicas.filter(match=0)
    constants = [
        arena.run(players=[Always(i), "hedge"], **game).replicas.filter(match=0)["actual_loss"] for i in (0, 1)
    ]
    assert list(rows["actual_loss"] - rows["actual_policy"]) == pytest.approx(np.min(constants, axis=0))


def test_it_goes_on_from_a_checkpoint(monkeypatch):
    def stop(line):
        if line["round"] == 11:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    scenario = arena.Scenario(masters="batched", adversaries=Grudges(), metrics="policy", rounds=14, replicas=3)
    with pytest.raises(KeyboardInterrupt):
        arena.run(scenario, out="run", observers=stop)
    lines = []
    resumed = arena.resume("run", scenario=scenario, observers=lines.append)
    assert (lines[0]["round"], resumed.summary["matches"]) == (10, arena.run(scenario).summary["matches"])


class Holding(Grudges):
    def close(self, state):
        pass


class Unseeded(Grudges):
    def move(self, state, view):
        return np.random.default_rng().random(state.shape)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"adversaries": Holding()}, "cannot be copied"),
        ({"adversaries": Unseeded()}, "random numbers from elsewhere"),
        ({"deadline": 1, "latency": 1}, "an expert may sleep"),
        ({"masters": "kalai-vempala", "decisions": "grid"}, "chooses an expert"),
    ],
)
def test_where_it_cannot_be_measured_the_reason_is_given(fields, reason):
    game = {"masters": "hedge", "adversaries": "chaser", "metrics": "policy", "rounds": 20, "replicas": 2} | fields
    assert reason in arena.run(**game).summary["matches"][0]["metrics"]["policy"]["reason"]


def test_a_far_tail_refuses_it():
    with pytest.raises(arena.InputError, match="own, untilted numbers"):
        arena.estimate_tail(arena.Scenario(masters="hedge", adversaries="chaser"), exceed=5, of="policy")


@given(size=st.integers(1, 7), rounds=st.integers(1, 40), seed=st.integers(0, 99))
def test_in_batches_the_inner_master_plays_the_game_of_their_means(size, rounds, seed):
    losses, lines = np.random.default_rng(seed).random((rounds, 3)), []
    master = f"batched:master=(hedge:eta=2),size={size}"
    arena.run(masters=master, adversaries=losses, replicas=1, seed=seed, observers=lines.append)
    for number, line in enumerate(lines):
        start = number - number % size
        odds = np.exp(-2 * losses[:start].sum(axis=0) / size)
        first, now = lines[start]["traced"][0], line["traced"][0]
        assert now["choice"] == first["choice"]
        assert now["weights"] == pytest.approx(odds / odds.sum() if number == start else np.eye(3)[now["choice"]])


class ClaimsAShortMemory(Grudges):
    sight, remembers = "adaptive", 2

    def move(self, grudges, view):
        return grudges / grudges.max(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"adversaries": "predictor"}, "declares none"),
        ({"adversaries": ClaimsAShortMemory()}, "declares a memory of 2, but"),
        ({"feedback": "full"}, "needs bandit feedback"),
        ({"masters": "batched:master=ucb1"}, "states no bound"),
    ],
)
def test_the_bound_of_batches_applies_only_under_its_hypotheses(fields, reason):
    game = {"masters": "batched", "adversaries": "chaser", "feedback": "bandit", "rounds": 60, "replicas": 2}
    assert arena.run(**game).verdicts["verdict"][0] == "undecided"
    (bound,) = arena.run(**game | fields).summary["matches"][0]["bounds"]
    assert (bound["verdict"], reason in bound["reason"]) == ("not-applicable", True)


@pytest.mark.parametrize("losses", ["[[0.5,0.7]]", "[0.5,0.7]", "[[2,0],[0,0]]"])
def test_reactive_takes_a_square_matrix_of_losses(losses):
    with pytest.raises(arena.InputError, match="losses"):
        arena.adversary(f"reactive:losses={losses}")


def test_a_fault_in_a_copy_is_said_to_be_there():
    class Spiteful(arena.Adversary):
        sight = "adaptive"

        def move(self, state, view):
            is_angered = np.zeros(view.rng.replicas, bool) if view.last_choice is None else view.last_choice == 1
            return np.outer(1 + is_angered, [1.0, 1.0])

    game = {"masters": Always(0), "adversaries": Spiteful(), "experts": 2, "rounds": 5, "replicas": 3}
    assert not arena.run(**game).violated
    with pytest.raises(arena.PlayerFault, match=r"round 2, replica 0\..* in a copy of the match"):
        arena.run(metrics="policy", **game)
