"""The master with the least worst-case mean, beside the one with the least chance of a large regret."""

import math

import arena

scenario = arena.Scenario(
    question="Does the learner with the least mean regret also have the least tail?",
    masters=["minimax", "minimax:exceed=10"],
    adversaries=["minimax", "alternating"],
    experts=2,
    rounds=100,
    replicas=4000,
)


def explain(result):
    experts, rounds = result.matches.select("experts", "rounds").row(0)
    lines = ["The worst P[regret >= x] over adaptive adversaries with 0/1 losses:"]
    lines.append(f"{'x':>4}{'the least':>14}{'minimax':>14}{'hedge':>14}{'fpl':>14}")
    for x in (round(multiple * math.sqrt(rounds)) for multiple in (1, 2, 3)):
        tails = [arena.minimax(experts, rounds, exceed=x).value]
        tails += [arena.solve(each, experts, rounds, exceed=x, levels=1).lower for each in ("minimax", "hedge", "fpl")]
        lines.append(f"{x:4}" + "".join(f"{tail:14.4g}" for tail in tails))
    lines.append("The least is that of minimax:exceed=x, which is another master for each x.")
    return "\n".join(lines)
