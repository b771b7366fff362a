"""Small regret gives a coarse correlated equilibrium. A correlated one takes small swap regret."""

import arena

scenario = arena.Scenario(
    question="Is no regret enough for a correlated equilibrium?",
    game="weighted-rps",
    sweep={"players": ["hedge:eta=0.5", "blum-mansour"]},
    rounds=5000,
    replicas=1,
)


def explain(result):
    rows = result.matches.drop_nulls("coarse")["players", "coarse", "correlated"].rows()
    return "\n".join(f"{players}: coarse gap {coarse:.4f}, correlated gap {gap:.4f}" for players, coarse, gap in rows)
