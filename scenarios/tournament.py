"""Eleven masters against seven adversaries."""

import arena

scenario = arena.Scenario(
    question="Which master should I use?",
    masters=[
        "fpl",
        "ftl",
        "hedge",
        "adahedge",
        "flipflop",
        "squint",
        "adanormalhedge",
        "fixed-share:switches=3",
        "ml-poly",
        "ml-prod",
        "boa",
    ],
    adversaries=["fair-coins", "small-gap", "late-bloomer", "switching", "drift", "chaser", "greedy"],
    experts=8,
    rounds=500,
    replicas=2000,
)
