"""UCB1 is made for stochastic losses and Exp3 for any. Tsallis-INF does well on both, without being told which."""

import arena

scenario = arena.Scenario(
    question="Can one bandit learner do well on stochastic and on adversarial losses?",
    masters=["tsallis-inf", "ucb1", "exp3:rate=time"],
    adversaries=["bernoulli:p=[0.4,0.5]", "phases", "simulator"],
    feedback="bandit",
    rounds=10_000,
    replicas=200,
)


def explain(result):
    worst = result.matches.group_by("master", maintain_order=True).max().select("master", "actual_regret")
    return "The worst mean regret of each: " + ", ".join(f"{name} {regret:.0f}" for name, regret in worst.rows()) + "."
