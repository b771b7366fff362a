"""Exp3 beside Exp3-IX, on losses where one unlucky draw crushes the better arm. See the two humps in the report."""

import math

import arena


def neus_bound(tally):
    size, ln_n = 2 * tally.experts * tally.round, math.log(tally.experts)
    return 2 * math.sqrt(size * ln_n) + (math.sqrt(size / ln_n) + 1) * math.log(2 / 0.01)


scenario = arena.Scenario(
    question="Does a small mean regret mean a small regret in most games?",
    masters=["exp3", "exp3-ix"],
    adversaries="exp3-trap",
    feedback="bandit",
    bounds=arena.Bound("Exp3-IX's bound, as a claim", neus_bound, kind="tail", delta=0.01),
    deltas=0.01,
    replicas=10_000,
)


def explain(result):
    exp3, ix = ((result.replicas.filter(match=match)["actual_regret"] > 1020.9).mean() for match in (0, 1))
    return f"The regret passes 1020.9 in {exp3:.1%} of Exp3's games, and in {ix:.1%} of Exp3-IX's."
