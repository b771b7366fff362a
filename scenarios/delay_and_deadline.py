"""Late feedback, and experts that miss a deadline. The latency is simulated, so no real time passes."""

import arena

scenario = arena.Scenario(
    question="What do late feedback and a tight deadline cost?",
    masters="fpl",
    adversaries="markov-source:p=[0.1,0.8,0.3,0.9]",
    experts=["constant:value=[0,1]", "periodic", "markov:order=1", "markov:order=2"],
    latency=[0.001, 0.001, 0.001, 0.02, 0.05],
    rounds=500,
    replicas=500,
    sweep={"delay": [0, 2, 10, 40], "deadline": [0.02, 0.1, 1.0]},
)


def explain(result):
    losses = result.matches.pivot("deadline", index="delay", values="mean_loss")
    return f"Regret counts only the rounds an expert was awake, so also compare mean losses, by deadline:\n{losses}"
