import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from playing import rounds_of, verdicts

import adversaries
import arena
from arena.plugins import registry
from arena.rules.feedback.graph import Graph, _cliques_that_cover, _reveals
from arena.scenario.plan import plan

MODELS = ["bandit", "graph:shape=path", "graph:edges=[[0,2],[2,1]],directed=true", "labels:p=0.4"]
SETTINGS = {
    "losses": {"experts": 4},
    "sleep and delay": {"experts": 4, "deadline": 1, "latency": 0.7, "delay": (0, 2)},
    "paths": {"decisions": "grid:rows=1,columns=1"},
    "arms": {"experts": "mixtures:advice=[[1,0,0,0],[0,0.5,0.5,0],[0.1,0.2,0.3,0.4]]"},
}
VARIANTS = ["tsallis-inf:estimator=reduced-variance", "bandit-fpl:estimator=resampling", "bandit-fpl:estimator=poland"]


def playable(setting, feedback):
    masters = [name for name in registry.entries("master") if name != "outside"] + VARIANTS
    scenario = arena.Scenario(
        masters=masters, adversaries="fair-coins", feedback=feedback, rounds=12, **SETTINGS[setting]
    )
    return [match.master.label for match in plan(scenario).matches]


def sent(feedback):
    parts = [*feedback, *(feedback.glimpse or ())]
    return [part.tolist() for part in parts if isinstance(part, np.ndarray)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "feedback"),
    [*itertools.product(["losses", "sleep and delay"], MODELS), ("paths", "bandit"), ("arms", "bandit")],
)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_unseen_losses_change_no_message_and_no_choice(setting, feedback, seed):
    table, other = np.random.default_rng(seed).random((2, 12, 4))
    for master in playable(setting, feedback):
        game = {"masters": master, "feedback": feedback, "seed": seed, **SETTINGS[setting]}
        first = rounds_of(adversaries=table, **game)
        seen = [np.eye(4)[each.feedback.arm[0]] if setting == "arms" else each.feedback.seen[0] for each in first]
        again = rounds_of(adversaries=np.where(seen, table, other), **game)
        told = [[sent(each.turn.game.protocol.observation(each, "master")) for each in game] for game in (first, again)]
        assert told[0] == told[1], master
        assert not np.all(seen)


@pytest.mark.slow
def test_who_can_play_follows_from_what_they_read():
    assert playable("losses", "labels:p=0.4") == ["exp3"]
    assert (
        {"ucb1", "exp3-ix"}
        < set(bandits := playable("losses", "bandit"))
        < set(playable("losses", "graph:shape=complete"))
    )
    assert "hedge" not in bandits
    result = arena.run(masters=["exp3", "hedge", "infeasible-fpl"], adversaries="chaser", feedback="bandit", rounds=3)
    reasons = [pair["reason"] for pair in result.summary["skipped"]]
    assert "reads feedback.losses, which is hidden: this game shows only the loss of the choice" in reasons[0]
    assert "reads all the losses" in reasons[1]


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize("field", ["losses", "own", "regrets", "weighted_loss", "outcome"])
def test_a_plug_in_that_reads_a_hidden_field_late_is_told_why(field, batch):
    class Peeking(arena.TotalsMaster):
        def weights(self, totals, turn):
            return [0.5, 0.5]

        def update(self, totals, feedback):
            return totals + (getattr(feedback, field) if feedback.round == 3 else feedback.estimates())

    Peeking.batch = batch
    with pytest.raises(
        arena.PlayerFault, match=f"'Peeking' reads feedback.{field}, which is hidden: .* round 4.*estimates"
    ):
        arena.run(masters=Peeking(), adversaries="chaser", feedback="bandit", rounds=5, replicas=2)


@given(st.integers(0, 10**6))
def test_a_complete_graph_gives_hedge_and_an_empty_one_exp3(seed):
    def weights(master, feedback):
        rounds = rounds_of(3, masters=master, adversaries=table, feedback=feedback, seed=seed)
        return np.array([played.decision.weights for played in rounds])

    table = np.random.default_rng(seed).random((10, 5))
    assert weights("exp3", "graph:shape=complete") == pytest.approx(
        weights(f"hedge:eta={(np.log(5) / 5) ** 0.5}", "full")
    )
    assert weights("exp3", "graph:shape=empty") == pytest.approx(weights("exp3", "bandit"))
    assert (weights("exp3", "full") == weights("exp3", "bandit")).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20), st.booleans())
def test_the_largest_acyclic_set_equals_brute_force(edges, directed):
    graph = Graph(edges=edges, directed=directed)
    pointers = (reveals := _reveals(graph, 6)) & ~np.eye(6, dtype=bool)
    subsets = (list(subset) for size in range(1, 7) for subset in itertools.combinations(range(6), size))
    acyclic = [len(each) for each in subsets if not np.linalg.matrix_power(pointers[each][:, each] * 1, 6).any()]
    assert graph.variance_factor(arena.Game(6, 1)) == max(acyclic) <= _cliques_that_cover(reveals & reveals.T)


@pytest.mark.parametrize(
    ("shape", "size"), [("path", 15), ("star", 29), ("cliques", 15), ("order", 30), ("complete", 1)]
)
def test_the_shapes_of_a_large_graph(shape, size):
    assert Graph(shape).variance_factor(arena.Game(30, 1)) == size


def test_a_bound_by_gaps_applies_only_where_the_means_are_stated_and_true():
    class Scripted(adversaries.Bernoulli):
        def move(self, state, view):
            return [0, 1]

    class Mistaken(Scripted):
        def means(self, game, round):
            return [0.4, 0.5]

    opponents = ["bernoulli:p=[0.1,0.9]", "phases:gap=0.8", "switching", "bernoulli", Scripted(), Mistaken(), "chaser"]
    result = arena.run(
        masters=["ucb1", "tsallis-inf"], adversaries=opponents, feedback="bandit", rounds=60, replicas=300
    )
    applies = (
        result.verdicts.filter(result.verdicts["name"].is_in(["UCB1", "Tsallis-INF, by gaps"]))["verdict"]
        != "not-applicable"
    )
    assert applies.to_list() == [True, True, False, True, False, False, True, False] + [False] * 6
    assert "do not have the means" in verdicts(result, 10)["UCB1"]["reason"]
    with pytest.raises(arena.InputError, match="needs assumes="):
        arena.run(
            masters="ucb1",
            adversaries="bernoulli",
            bounds=arena.Bound("b", lambda tally: tally.gaps.sum(), kind="mean"),
        )


def test_a_sweep_over_the_feedback_replays_and_extends(cli):
    flags = "run --master exp3 --adversary chaser --experts 3 --rounds 20 --json"
    swept = cli(flags, "--replicas 5 --sweep feedback=bandit,graph:shape=path,labels:p=0.5 --out run").json
    assert [match["point"]["feedback"] for match in swept["matches"]] == ["bandit", "graph:shape=path", "labels:p=0.5"]
    assert "seen" in cli("replay run --replica 3").out
    assert cli("replay run").status == cli("resume run --replicas 9").status == 0
    by_p = cli(flags, "--replicas 5 --feedback labels --sweep feedback.p=0.5,1").json
    assert by_p["matches"][0]["actual_regret"] == swept["matches"][2]["actual_regret"]
    assert by_p["growth"][0]["axis"] == "feedback.p"


def test_an_outside_master_is_sent_only_what_it_may_see():
    Path("child.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    open('heard', 'a').write(line)\n"
        "    if (message := json.loads(line))['type'] == 'decide':\n"
        "        print(json.dumps({'round': message['round'], 'weights': [0, 1]}), flush=True)\n"
    )
    master = arena.master("outside", command=[sys.executable, "child.py"])
    assert arena.replay(arena.run(masters=master, adversaries=[(0.25, 0.75)] * 2, feedback="bandit", replicas=1))
    told = next(line for line in map(json.loads, Path("heard").read_text().splitlines()) if line["type"] == "feedback")
    assert (told["actual"], told["seen"], told["seen_losses"], told["chances"]) == (
        0.75,
        [False, True],
        [0, 0.75],
        [0, 1],
    )
    assert not {"losses", "own"} & told.keys()


@pytest.mark.parametrize(
    ("game", "complaint"),
    [
        ({"feedback": "bandits"}, "Did you mean 'bandit'"),
        ({"feedback": "graph:edges=[[0,5]]"}, "past the last, 1"),
        ({"feedback": "graph:edges=[[0,1,2]]"}, "An edge is a pair"),
        ({"feedback": "labels:p=0"}, "p must lie in"),
        ({"feedback": "bandit", "masters": "ftl:play=weights"}, "makes no choice"),
        ({"experts": ["mixtures", "markov"]}, "Either all experts"),
        ({"experts": "mixtures:advice=[[0.5,0.6]]"}, "each sum to 1"),
    ],
)
def test_bad_input_is_named(game, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        arena.run(**{"masters": "exp3", "adversaries": "chaser"} | game)


class Coin(arena.FeedbackModel):
    tosses_coin, shows_own_loss = True, False

    def seen(self, game, choice, coin):
        return (coin < 0.5)[:, None]

    def chances(self, game, weights):
        return 0 * weights + 0.5

    def variance_factor(self, game):
        return 2


def test_a_users_model_of_feedback_is_broadcast_and_tried():
    class Wrong(Coin):
        def chances(self, game, weights):
            return weights

    class Shapeless(Coin):
        def seen(self, game, choice, coin):
            return None

    game = {"masters": "exp3", "adversaries": "chaser", "experts": 4, "rounds": 20, "replicas": 4}
    assert arena.run(feedback=Coin(), **game).replicas.equals(arena.run(feedback="labels:p=0.5", **game).replicas)
    for model, complaint in [
        (Wrong(), "gave 0.100"),
        (Shapeless(), "must give a mask"),
        (arena.FeedbackModel(), "no method"),
    ]:
        with pytest.raises(arena.InputError, match=complaint):
            arena.run(feedback=model, **game)


@pytest.mark.parametrize(("vector", "feedback"), [([0, 0, 0, 0], "full"), ([1, 1e-15, 1e-15, 1], "bandit")])
def test_a_vector_outside_the_decision_set_is_refused(vector, feedback):
    class Straying(arena.Master):
        plays_vectors = True

        def decide(self, state, turn):
            return arena.Decision(vector=vector)

    with pytest.raises(arena.PlayerFault, match=r"no path|not 0 or of size"):
        arena.run(masters=Straying(), adversaries="chaser", decisions="grid:rows=1,columns=1", feedback=feedback)
