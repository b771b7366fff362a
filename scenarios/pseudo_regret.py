"""Exp3's theorem bounds the pseudo-regret. Against an adaptive adversary, that says little of the mean regret."""

import math

import arena

scenario = arena.Scenario(
    question="Does Exp3's bound hold for the mean regret against an adaptive adversary?",
    masters="exp3",
    adversaries=["exp3-trap", "adaptive-exp3-trap"],
    feedback="bandit",
    bounds=arena.Bound("The same, as mean regret", lambda tally: math.sqrt(4 * tally.round * math.log(2)), kind="mean"),
    replicas=10_000,
)


def explain(result):
    adaptive = result.matches.row(1, named=True)
    return (
        f"Against the adaptive trap, the pseudo-regret is {adaptive['expected_pseudo-regret']:.0f} "
        f"and the mean regret {adaptive['actual_regret']:.0f}."
    )
