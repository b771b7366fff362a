"""The paper's second conjecture: expert-dependent rates give a regret of order sqrt(T k) with no hierarchy.

An exponent near 1/2 in the complexity of the good expert supports it. Flat FPL's bound has exponent 1.
"""

import attrs
from hierarchy import COMPLEXITIES, GoodExpert

import arena

masters = ["per-expert-fpl:rate=time", "per-expert-fpl:rate=loss", "infeasible-per-expert-fpl", "fpl:tuning=general"]

scenario = arena.Scenario(
    question="Do expert-dependent rates make regret grow with the square root of the complexity?",
    masters=[attrs.evolve(arena.master(spec), complexities=COMPLEXITIES) for spec in masters],
    adversaries=GoodExpert(),
    experts=len(COMPLEXITIES),
    rounds=4000,
    replicas=300,
    sweep={"adversary.complexity": [4, 8, 16, 32]},
)
