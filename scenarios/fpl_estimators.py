"""FPL for a bandit must estimate the losses: by its exact weights, by resampling, or only while it explores."""

import arena

scenario = arena.Scenario(
    question="What does each of FPL's three bandit estimators cost?",
    masters=["bandit-fpl:estimator=exact", "bandit-fpl:estimator=resampling", "bandit-fpl:estimator=poland"],
    adversaries="bernoulli:p=[0.2,0.5,0.5,0.5]",
    feedback="bandit",
    replicas=500,
    sweep={"rounds": [300, 1000, 3000, 10_000]},
)


def explain(result):
    fits = result.growth.filter(metric="regret")
    return "\n".join(f"{name}: regret grows as T^{power:.2f}" for name, power in fits["master", "exponent"].rows())
