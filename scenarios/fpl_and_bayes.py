"""FPL beside the Bayes mixture on a stochastic source, as in the last section of the paper.

Both see the same Markov models and are scored by their mistakes. FPL follows one model's guess, chosen by
past mistakes. Bayes weighs the models by likelihood, and guesses the more probable bit.
"""

import numpy as np

import arena

LEVELS = np.array([0.1, 0.3, 0.7, 0.9])
MODELS = np.array([(after_0, after_1) for after_0 in LEVELS for after_1 in LEVELS])
"""Each model gives P[1] after a 0 and after a 1."""


class Models(arena.Expert):
    size = len(MODELS)

    def init(self, game, rng):
        return np.zeros(rng.replicas, int)

    def advise(self, last, turn):
        return MODELS.T[last]

    def update(self, last, lesson):
        return lesson.outcome.astype(int)


class BayesGuess(arena.Master):
    """The built-in Bayes mixture, fed log losses although the game counts mistakes."""

    randomised = False
    mixture = arena.master("bayes")

    def init(self, game, rng):
        return self.mixture.init(game, rng)

    def decide(self, totals, turn):
        weights = self.mixture.weights(totals, turn)
        return arena.Decision(weights=weights, prediction=(weights * turn.advice).sum(axis=1).clip(0, 1))

    def update(self, totals, feedback):
        return totals + arena.Log()(feedback.advice, feedback.outcome[:, None])


def mistake(probability, outcome):
    return (probability > 0.5) != outcome


scenario = arena.Scenario(
    question="How much does FPL lose to Bayes when the data do come from one of the models?",
    masters=[BayesGuess(label="Bayes mixture"), "fpl:rate=self-confident", "fpl:rate=time"],
    adversaries="markov-source:p=[0.3,0.9]",
    experts=Models(label="model"),
    loss=arena.CustomLoss(mistake, range=(0, 1), domain=(0, 1)),
    rounds=2000,
    replicas=1000,
)


def explain(result):
    best, k = result.replicas["best_loss"].mean(), np.log(len(MODELS))
    return f"The regret bound cited for Bayes, 2 sqrt(L k) + 2 k, is about {2 * np.sqrt(best * k) + 2 * k:.0f} here."
