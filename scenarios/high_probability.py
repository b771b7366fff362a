"""Which concentration inequality applies against which adversary, and how much slack each has."""

import arena

scenario = arena.Scenario(
    question="How far does the actual loss stray from the expected loss?",
    masters="fpl",
    adversaries=["alternating", "chaser"],
    experts=2,
    rounds=500,
    replicas=100_000,
    deltas=[0.05, 0.001],
)
