"""Azuma's boundary is rarely crossed in the last round, but often in some round. The normal mixture is not."""

import math

import numpy as np

import arena

DELTA = 0.05


class EqualWeights(arena.WeightedMaster):
    def weights(self, state, turn):
        return [0.5, 0.5]


def azuma(name, anytime):
    return arena.Bound(
        name,
        lambda tally: np.sqrt(tally.round * math.log(1 / DELTA) / 2),
        observed=lambda tally: tally.actual - tally.expected,
        kind="tail",
        delta=DELTA,
        anytime=anytime,
        takes_stretches=True,
    )


scenario = arena.Scenario(
    question="Does a bound that holds for each round hold for all rounds at once?",
    masters=EqualWeights(),
    adversaries="bernoulli:p=[0,1]",
    bounds=[azuma("Azuma, in the last round", False), azuma("Azuma, in all rounds", True)],
    deltas=DELTA,
    rounds=2000,
    replicas=10_000,
)


def explain(result):
    names = ["Azuma, in the last round", "Azuma, in all rounds", "Normal mixture"]
    found = {bound["name"]: bound for bound in result.summary["matches"][0]["bounds"]}
    line = "{name}: crossed in {exceedances:,} of the games, so the verdict is '{verdict}'."
    return "\n".join(line.format(**found[name]) for name in names)
