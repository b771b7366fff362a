"""Infinitely many experts: every periodic pattern and Markov table, with expert i entering in round i."""

import arena

scenario = arena.Scenario(
    question="Can FPL find the rule behind a sequence in a countable class of predictors?",
    masters=[
        "fpl:rate=time,tuning=general",
        "fpl:rate=self-confident,tuning=general",
        "fpl:rate=best-loss,tuning=general",
    ],
    adversaries=arena.adversary("markov-source:p=[0.95,0.95,0.05,0.05],label=noisy 0011"),
    experts="sequence-predictors",
    rounds=1000,
    replicas=32,
)


def explain(result):
    best = result.replicas["best_expert"].mode()[0]
    return f"The best expert is most often number {best + 1} of the class, so its padded total includes {best} rounds."
