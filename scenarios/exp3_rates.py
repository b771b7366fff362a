"""Exp3 beside Exp3-IX over a sweep of rates, as in Neu (2015), with a shorter game. The last arm turns best halfway."""

import math

import arena

ARMS, ROUNDS = 10, 20_000
TUNED = math.sqrt(math.log(ARMS) / ARMS)  # eta_t = TUNED / sqrt(t) is the rate of the theorems.

scenario = arena.Scenario(
    question="How much does a badly chosen rate cost Exp3, and how much Exp3-IX?",
    masters=["exp3:rate=time", "exp3-ix:rate=time"],
    adversaries="late-switch",
    feedback="bandit",
    rounds=ROUNDS,
    sweep={"master.eta": [round(TUNED * factor, 3) for factor in (0.1, 0.3, 1, 3, 10, 30)]},
    replicas=200,
)


def explain(result):
    regret = result.replicas.group_by("match", maintain_order=True).agg("actual_regret")["actual_regret"]
    rows = zip(result.matches["master", "master.eta"].rows(), regret, strict=True)
    return "\n".join(
        f"eta = {eta:g}, {master}: mean regret {values.mean():,.0f}, largest {values.max():,.0f}"
        for (master, eta), values in rows
    )
