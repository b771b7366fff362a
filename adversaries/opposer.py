"""An adversary that reads the master's forecast and sets the outcome against it."""

import numpy as np

import arena


def extreme_outcomes(game: arena.Game) -> arena.Array:
    """Every label, or the two ends of the range: a convex loss is largest at one of them."""
    return np.arange(game.labels, dtype=float) if game.labels else np.array(game.loss_function.domain or (0.0, 1.0))


class Opposer(arena.Adversary):
    """Sets the outcome with the largest expected loss: a deterministic master errs in every round."""

    sight = "informed"
    sets = "outcome"

    def move(self, state: None, view: arena.View) -> arena.Array:
        loss, outcomes = view.game.loss_function, extreme_outcomes(view.game)
        if view.prediction is not None:
            harm = [loss(view.prediction, outcome) for outcome in outcomes]
        else:
            harm = [(view.weights * np.minimum(loss(view.advice, y), 1e300)).sum(axis=1) for y in outcomes]
        return outcomes[np.argmax(harm, axis=0)]
