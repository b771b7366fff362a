"""On a decision set the losses may be signed, and the master and its bounds see them as they are."""

import numpy as np
import pytest

import arena

BALL = arena.Oracle(lambda costs: -costs / max(np.linalg.norm(costs), 1e-300), dimension=3, diameter=4, max_loss=4)


class Signed(arena.Adversary):
    loss_range = (-1, 1)

    def move(self, state, view):
        return 2 * view.rng.uniform(view.game.experts) ** (1 + np.arange(view.game.experts)) - 1


class GradientDescent(arena.Master):
    plays_vectors, randomised = True, False

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def decide(self, point, turn):
        return arena.Decision(vector=point)

    def update(self, point, feedback):
        moved = point - 0.1 * feedback.losses
        return moved / np.maximum(1, np.linalg.norm(moved, axis=1, keepdims=True))

    def bounds(self, game):
        return [arena.Bound("Zinkevich", lambda tally: 1 / (2 * 0.1) + 0.1 * 3 * tally.round / 2)]


def test_gradient_descent_on_the_unit_ball_has_the_regret_of_a_plain_loop():
    lines, too_small = [], arena.Bound("too small", lambda tally: 1.0)
    game = {"adversaries": Signed(), "decisions": BALL, "rounds": 200, "replicas": 1, "bounds": too_small}
    result = arena.run(masters=GradientDescent(), **game, observers=lines.append)
    losses, point, paid = np.array([line["traced"][0]["losses"] for line in lines]), np.zeros(3), 0.0
    for loss in losses:
        paid, point = paid + point @ loss, point - 0.1 * loss
        point /= max(1, np.linalg.norm(point))
    assert losses.min() < -0.9
    assert result.replicas["actual_regret"][0] == pytest.approx(paid + np.linalg.norm(losses.sum(axis=0)))
    assert result.verdicts["verdict"].to_list() == ["holds", "violated"]


def test_kalai_vempala_is_tuned_to_the_range_and_its_mean_bound_is_judged():
    result = arena.run(masters="kalai-vempala", adversaries=Signed(), decisions="grid", rounds=100, replicas=400)
    (bound,) = result.summary["matches"][0]["bounds"]
    A, B, D = 12, 8, 8
    assert (bound["verdict"], bound["allowed"]) == ("holds", pytest.approx(2 * np.sqrt(A * B * D * 100)))


@pytest.mark.parametrize("master", ["kalai-vempala:variant=multiplicative", "semi-bandit-fpl"])
def test_masters_for_positive_losses_refuse_signed_ones(master):
    with pytest.raises(arena.InputError, match=r"needs losses in \[0, 1\]"):
        arena.run(masters=master, adversaries=Signed(), decisions="grid")
