"""Online shortest paths: 20 paths across a 3 x 3 grid, reached only through an arg-min."""

import numpy as np

import arena

GRID = arena.GridPaths(rows=3, columns=3)
CONGESTION = np.linspace(0.1, 0.9, GRID.dimension)[np.arange(GRID.dimension) * 7 % GRID.dimension]

scenario = arena.Scenario(
    question="Does Kalai and Vempala's FPL learn the shortest path?",
    masters=[f"kalai-vempala:variant={variant}" for variant in ("additive", "anytime", "multiplicative")],
    adversaries=arena.adversary(f"bernoulli:p={CONGESTION.round(2).tolist()},label=traffic"),
    decisions=GRID,
    rounds=2000,
    replicas=500,
)
