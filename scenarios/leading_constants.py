"""The paper's table of constants c in regret = c sqrt(K L), measured on the exact worst 0/1 losses.

Here K = ln n, and L is the number of rounds, which bounds every loss. Two experts give a lower bound on
each constant; the table's upper bounds cover any number.
"""

import math

import arena

PROVED = {
    "fpl:rate=static": 2,
    "hedge:rate=small-loss": math.sqrt(2),
    "fpl:rate=time": 2 * math.sqrt(2),
    "fpl:rate=best-loss": 2 * math.sqrt(2),
    "hedge:rate=best-loss": 2 * math.sqrt(2),
}

scenario = arena.Scenario(
    question="How near do FPL and Hedge come to their leading constants?",
    masters=list(PROVED),
    adversaries=["greedy", "late-bloomer:gap=0.5"],
    experts=2,
    rounds=200,
    replicas=200,
)


def explain(result):
    experts, rounds = result.matches.select("experts", "rounds").row(0)
    unit = math.sqrt(rounds * math.log(experts))
    lines = [f"{'master':24}{'c proved':>10}{'c in the worst case':>22}"]
    for master, proved in PROVED.items():
        worst = arena.solve(master, experts, rounds)
        lines.append(f"{master:24}{proved:10.2f}{worst.lower / unit:22.2f}")
    return "\n".join(lines)
