"""The two halves of the proof: Corollary 3 for infeasible FPL, and Theorem 4 for the step to FPL."""

import arena

scenario = arena.Scenario(
    question="How much of FPL's regret comes from not seeing the current round?",
    masters=["fpl", "infeasible-fpl", "fpl:play=weights"],
    adversaries=["late-bloomer", "greedy"],
    experts=10,
    rounds=1000,
    replicas=500,
)
