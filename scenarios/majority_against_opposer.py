"""A deterministic master can be made to err in every round. A randomised one cannot."""

import arena

scenario = arena.Scenario(
    question="Why randomise?",
    masters=["weighted-majority", "fpl"],
    adversaries=["opposer", "habit-learner"],
    experts="constant:value=[0,1]",
    replicas=200,
    sweep={"rounds": [100, 400, 1600]},
)
