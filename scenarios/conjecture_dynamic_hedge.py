"""The paper's first conjecture: a Hedge with a dynamic rate reaches the constant 2 in c sqrt(s ln n)."""

import math

import polars as pl

import arena

scenario = arena.Scenario(
    question="Does a dynamic Hedge reach the leading constant 2?",
    masters=["hedge:rate=self-confident", "fpl:rate=self-confident"],
    adversaries=["greedy:count=1", "late-bloomer:gap=0.5"],
    experts=16,
    replicas=64,
    sweep={"rounds": [300, 1000, 3000]},
)


def explain(result):
    constant = pl.col("expected_regret") / ((pl.col("best_loss") + 1) * math.log(result.matches["experts"][0])).sqrt()
    largest = result.replicas.group_by("master", maintain_order=True).agg(constant.max())
    return "\n".join(f"{master}: regret / sqrt((s + 1) ln n) is at most {c:.2f} here." for master, c in largest.rows())
