"""Exp3 sees the losses of its arm's clique: from a bandit, with cliques of 1, to full feedback, with one of 16."""

import arena

scenario = arena.Scenario(
    question="How does regret fall with the amount of feedback?",
    masters="exp3",
    adversaries=arena.adversary("bernoulli", p=[0.3] + [0.5] * 15, label="one good arm of 16"),
    feedback="graph:shape=cliques",
    rounds=2000,
    replicas=500,
    sweep={"feedback.size": [1, 2, 4, 8, 16]},
)


def explain(result):
    power = result.growth["exponent"][0]
    return "" if power is None else f"Regret goes as the power {power:.2f} of the losses seen. The bound has -1/2."
