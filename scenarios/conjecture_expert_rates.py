"""The paper's second conjecture: expert-dependent rates give a regret of order sqrt(T k) with no hierarchy.

For each complexity k of the good expert, the worst of several gaps is taken. If the conjecture is true,
regret / sqrt(T k) stays bounded as k grows; for flat FPL it grows like sqrt(k).
"""

import attrs
import polars as pl
from hierarchy import COMPLEXITIES, GoodExpert

import arena

masters = ["per-expert-fpl:rate=time", "per-expert-fpl:rate=loss", "infeasible-per-expert-fpl", "fpl:tuning=general"]

scenario = arena.Scenario(
    question="Do expert-dependent rates make regret grow with the square root of the complexity?",
    masters=[attrs.evolve(arena.master(spec), complexities=COMPLEXITIES) for spec in masters],
    adversaries=GoodExpert(),
    experts=len(COMPLEXITIES),
    rounds=2000,
    replicas=100,
    sweep={"adversary.complexity": [2, 8, 32], "adversary.gap": [0.04, 0.1, 0.25, 0.7]},
)


def explain(result):
    constant = pl.col("actual_regret") / (pl.col("rounds") * pl.col("adversary.complexity")).sqrt()
    worst = result.matches.group_by("master", "adversary.complexity", maintain_order=True).agg(c=constant.max())
    return "regret / sqrt(T k):\n" + "\n".join(
        f"{master:28}" + "".join(f"  k = {k}: {c:.2f}" for _, k, c in rows.rows())
        for (master,), rows in worst.group_by("master", maintain_order=True)
    )
