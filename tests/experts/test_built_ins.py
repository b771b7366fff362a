"""The built-in experts do what their descriptions say."""

import attrs
import numpy as np
import pytest
from playing import rounds_of

import arena
from adversaries.dataset import Dataset
from adversaries.recorded import Recorded
from arena.experts.winnow import WinnowExpert

BITS = [0, 1, 1, 0, 1, 1, 0, 1]


def advice_of(expert, outcomes=BITS, **game):
    rounds = rounds_of(masters="ftl", adversaries=Recorded(outcomes), experts=expert, **game)
    return np.array([played.offer.advice[0] for played in rounds]).T.tolist()


def test_simple_experts():
    assert advice_of("periodic:pattern=011") == [BITS]
    assert advice_of("markov:order=1") == [[0, 0, 0, 1, 0, 0, 1, 1]]
    assert advice_of("markov:order=0", loss="log")[0][:4] == [1 / 2, 1 / 4, 1 / 2, 5 / 8]
    assert advice_of("moving-average:window=[1,3]", [0.3, 0.9, 0.6, 0.0, 1.0], loss="square") == [
        pytest.approx([0.5, 0.3, 0.9, 0.6, 0.0]),
        pytest.approx([0.5, 0.3, 0.6, 0.6, 0.5]),
    ]


def test_any_alphabet_and_functions_that_wait_or_sleep():
    async def contrary(history):
        return {"x": "y", "y": "z", "z": "x"}[history[-1]] if history else None

    game = {"masters": "ftl", "adversaries": Recorded("xyzxyz"), "replicas": 1}
    result = arena.run(experts=[contrary, "constant:value=z"], **game)
    assert result.replicas.select("best_expert", "best_loss").row(0) == (0, 1)
    with pytest.raises(arena.InputError, match="Unknown symbol 'q'"):
        arena.run(experts="constant:value=q", **game)


@pytest.mark.parametrize("delay", [0, 2, (0, 3)])
def test_a_committee_advises_what_its_master_would_predict(delay):
    game = {"adversaries": "markov-source", "loss": "square", "rounds": 20, "delay": delay}
    alone = rounds_of(4, masters="hedge:play=weights", experts=["markov", "moving-average"], **game)
    wrapped = rounds_of(
        4, masters="ftl", experts="committee:master=(hedge:play=weights),experts=[markov,moving-average]", **game
    )
    for a, b in zip(alone, wrapped, strict=True):
        assert b.offer.advice[:, 0] == pytest.approx(a.decision.prediction)


def test_the_countable_class_holds_patterns_and_tables():
    pattern = advice_of("first-predictors:size=3000", [1, 1, 0, 1, 0] * 4)
    assert [1, 1, 0, 1, 0] * 4 in pattern
    assert [0, *BITS[:-1]] in advice_of("first-predictors:size=6")


@pytest.mark.parametrize("name", ["tiny", "digits"])
def test_one_pass_in_the_arena_equals_one_pass_of_fit(shared, name):
    final = []

    @attrs.frozen
    class Telling(WinnowExpert):
        def close(self, state):
            final.append(state)

    path = shared / f"winnow/{name}.train.svmlight"
    rounds_of(2, masters="ftl", adversaries=f"dataset:path={path}", experts=Telling(epsilon=0.3))
    data = arena.read_svmlight(path)
    fitted = arena.BalancedWinnow(epsilon=0.3, max_iterations=1).fit(data.matrix, data.labels)
    assert (final[0] == fitted.weights_).all()


def test_the_winnow_master_is_winnow_on_the_votes():
    rounds = rounds_of(
        masters="winnow", adversaries="markov-source", experts=["markov", "periodic", "markov:order=2"], rounds=60
    )
    votes = np.array([np.eye(2)[played.offer.advice[0].astype(int)].ravel() for played in rounds])
    fitted = arena.BalancedWinnow().partial_fit(
        votes[:-1], [int(played.move[0]) for played in rounds[:-1]], classes=[0, 1]
    )
    assert rounds[-1].decision.prediction[0] == fitted.predict(votes[-1:])[0]


def test_the_perceptron_follows_its_rule():
    weights = np.zeros((2, 7))
    for played in rounds_of(
        masters="ftl", adversaries="sparse-concept:relevant=2,irrelevant=4", experts="perceptron", rounds=60
    ):
        x, y = np.append(played.turn.context[0], 1), int(played.move[0])
        guess = (weights @ x).argmax()
        assert played.offer.advice[0, 0] == guess
        weights[y], weights[guess] = (
            (weights[y], weights[guess]) if y == guess else (weights[y] + x, weights[guess] - x)
        )


def test_winnow_refuses_a_negative_feature():
    with pytest.raises(arena.PlayerFault, match=r"value -1 of feature 1 \(split"):
        rounds_of(masters="ftl", adversaries=Dataset(rows=[[1, -1]], labels=["a"]), experts="winnow")
