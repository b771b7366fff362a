"""Exp3 has a small regret against an adversary that reacts to its last choice, and yet loses far more than it need."""

import arena

scenario = arena.Scenario(
    question="Does a small regret mean that no fixed choice would have done much better?",
    masters=["exp3", arena.master("batched", master=arena.master("exp3"), label="exp3 in batches")],
    adversaries="reactive",
    feedback="bandit",
    metrics="policy",
    sweep={"rounds": [1000, 3375, 8000, 27_000]},
    replicas=400,
)


def explain(result):
    longest = result.matches.filter(rounds=result.matches["rounds"].max())
    rows = longest["master", "rounds", "actual_regret", "actual_policy"].rows()
    lines = ["{}, {:,} rounds: regret {:,.0f}, policy regret {:,.0f}".format(*row) for row in rows]
    fits = result.growth.filter(metric="policy")["master", "exponent"].rows()
    return "\n".join(lines + ["The policy regret of {} grows like T^{:.2f}.".format(*row) for row in fits])
