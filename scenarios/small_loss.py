"""Theorems 7 and 8: rates that follow the loss have a regret that grows with the best loss, not with time."""

import arena

scenario = arena.Scenario(
    question="Does regret stay small when the best expert is nearly perfect?",
    masters=["fpl:rate=time", "fpl:rate=self-confident", "fpl:rate=best-loss", "fpl:rate=actual-loss"],
    adversaries=arena.adversary("bernoulli:p=[0.002,0.02,0.02,0.02,0.02,0.02],label=nearly perfect"),
    replicas=4000,
    sweep={"rounds": [250, 1000, 4000]},
)
