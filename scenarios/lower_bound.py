"""Corollary 11: with equal complexities FPL cannot beat the best expert by more than ln(n) / eta."""

import arena

scenario = arena.Scenario(
    question="How far can FPL get ahead of the best expert?",
    masters=["fpl:rate=time", "fpl:rate=static"],
    adversaries=["switching:switches=1,gap=0.5", "drift", "fair-coins"],
    experts=2,
    rounds=2000,
    replicas=1000,
)


def explain(result):
    lower = result.verdicts.filter(name="Corollary 11").sort("tightness").row(-1, named=True)
    return f"{lower['master']} against {lower['adversary']} got furthest: {lower['tightness']:.0%} of the way."
