"""Two copies of regret matching+, learning in turn, solve a small game of poker."""

import arena

scenario = arena.Scenario(
    question="What is Kuhn poker worth to the first player?",
    game="kuhn-poker",
    players=["regret-matching-plus"] * 2,
    alternate=True,
    rounds=10_000,
    replicas=1,
)


def explain(result):
    first = result.summary["matches"][0]
    reached, gap = first["play"]["reached"], first["gaps"]["duality"]["mean"]
    return f"It wins {reached:.5f} chips a hand, to within {gap:.5f}. The exact value is -1/18 = {-1 / 18:.5f}."
