"""The built-in adversaries do what their descriptions say."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from playing import rounds_of

import arena
from adversaries.hard_examples import HardExamples


def moves_of(adversary, master="hedge", replicas=1, **game):
    return np.array([played.move for played in rounds_of(replicas, masters=master, adversaries=adversary, **game)])


@pytest.mark.parametrize(
    ("spec", "first", "last"),
    [
        ("bernoulli:p=[0.1,0.5,1]", [0.1, 0.5, 1], [0.1, 0.5, 1]),
        ("fair-coins", [0.5] * 3, [0.5] * 3),
        ("switching:switches=1", [0.2, 0.5, 0.5], [0.5, 0.2, 0.5]),
        ("late-bloomer", [0.5, 0.5, 0.8], [0.5, 0.5, 0.2]),
        ("small-gap:gap=0.1", [0.3, 0.4, 0.5], [0.3, 0.4, 0.5]),
        ("drift", [0.8, 0.35, 0.35], [0.5, 0.76, 0.24]),
    ],
)
def test_stochastic_adversaries_have_their_means(spec, first, last):
    means = moves_of(spec, replicas=8000, experts=3, rounds=4).mean(axis=1)
    assert means[[0, -1]] == pytest.approx(np.array([first, last]), abs=0.02)


def test_adversaries_that_answer_the_master():
    game = {"masters": "fpl", "experts": 4, "rounds": 10}
    chased = rounds_of(5, adversaries="chaser:noise=0", **game)
    assert all((now.move == np.eye(4)[then.decision.choice]).all() for then, now in pairwise(chased))
    assert all(
        played.score.actual.all() and played.move.sum() == 5
        for played in rounds_of(5, adversaries="clairvoyant", **game)
    )
    for played in rounds_of(adversaries="greedy", **game):
        assert played.score.expected[0] == pytest.approx(np.sort(played.decision.weights[0])[2:].sum())


def test_a_turned_master_learns_what_the_master_likes():
    class Favourite(arena.Master):
        def decide(self, state, turn):
            return arena.Decision(choice=2)

    assert moves_of("turned:master=(fpl:rate=static)", Favourite(), 50, experts=4, rounds=100)[-1, :, 2].all()


def test_matches_share_the_adversarys_random_numbers():
    assert (moves_of("bernoulli", "ftl", 3, rounds=9) == moves_of("bernoulli", "fpl", 3, rounds=9)).all()


def test_the_markov_source_has_its_transitions():
    bits = moves_of("markov-source:p=[0.1,0.6,0.3,0.9]", replicas=500, experts="markov", rounds=60)
    situation = 2 * bits[:-2] + bits[1:-1]
    assert [bits[2:][situation == j].mean() for j in range(4)] == pytest.approx([0.1, 0.6, 0.3, 0.9], abs=0.03)


def test_the_habit_learner_beats_a_master_with_habits_but_not_fpl():
    game = {"adversaries": "habit-learner", "experts": "constant:value=[0,1]", "rounds": 300, "replicas": 20}
    habitual, random = arena.run(masters=["weighted-majority", "fpl"], **game).matches["mean_loss"] / 300
    assert habitual > 0.9 > 0.6 > random


def test_tables_and_sequences_come_from_files_and_replay_without_them(cli):
    Path("losses.csv").write_text("a;b\n0,5;0\n0;1\n")
    Path("bits.txt").write_text("0\n1\n1\n")
    table = cli("run --master ftl --adversary table:path=losses.csv --replicas 1 --out a --json")
    bits = cli("run --master ftl --adversary recorded:path=bits.txt --expert constant --replicas 1 --out b --json")
    assert (table.json["matches"][0]["expected_regret"]["mean"], bits.json["matches"][0]["mean_loss"]) == (0.75, 2)
    Path("losses.csv").write_text("a,b\n0,7\n")
    Path("bits.txt").unlink()
    assert cli("replay a").status == cli("replay b").status == 0
    assert "expert 1 in round 1 is 7" in cli("run --master hedge --adversary table:path=losses.csv").err


@pytest.mark.parametrize(("options", "consistent"), [("", 2), (",drift=100", 0), (",noise=0.2", 0)])
def test_the_hidden_concept_is_a_disjunction(options, consistent):
    rounds = rounds_of(
        masters="ftl", adversaries=f"sparse-concept:relevant=2,irrelevant=6{options}", experts="winnow", rounds=300
    )
    features, labels = (
        np.array([played.turn.context[0] for played in rounds]),
        np.array([played.move[0] for played in rounds]),
    )
    assert (~features[labels == 0].any(axis=0)).sum() == consistent
    assert labels.mean() == pytest.approx(0.5, abs=0.1)


def test_hard_examples_come_back():
    adversary = HardExamples(rows=np.eye(5), labels=[0, 1, 0, 0, 0], patience=2)
    rounds = rounds_of(masters="ftl", adversaries=adversary, experts="constant:value=0", rounds=8)
    assert [played.turn.context[0].argmax() for played in rounds] == [0, 1, 2, 1, 3, 1, 4, 1]
