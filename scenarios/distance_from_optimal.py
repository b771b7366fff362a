"""Against the optimal adversary all masters do equally well. Their own worst cases tell them apart."""

import arena

MASTERS = ["minimax", "hedge:rate=static", "fpl:rate=static", "hedge", "fpl"]

scenario = arena.Scenario(
    question="How far are FPL and Hedge from optimal?",
    masters=MASTERS,
    adversaries="minimax",
    experts=2,
    rounds=100,
    replicas=4000,
)


def explain(result):
    experts, rounds = result.matches.select("experts", "rounds").row(0)
    least = arena.minimax(experts, rounds).value
    lines = [f"Every master's mean regret above estimates the minimax regret, {least:.4f}. At its worst, each reaches:"]
    for master in MASTERS:
        worst = arena.solve(master, experts, rounds).lower
        lines.append(f"  {master:20}{worst:8.4f}, which is {worst / least:.2f} times that")
    return "\n".join(lines)
