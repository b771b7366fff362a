"""Type bits, and FPL over Markov experts tries to predict them. Few people keep it to half."""

import arena

scenario = arena.Scenario(
    question="Can you be unpredictable?",
    masters="fpl:rate=self-confident",
    adversaries="person",
    experts=[f"markov:order={order}" for order in range(5)],
    rounds=100,
    replicas=1,
)


def explain(result):
    mistakes, rounds = result.matches.select("mean_loss", "rounds").row(0)
    return f"FPL guessed {rounds - mistakes:.0f} of your {rounds} bits. A coin would let it guess {rounds / 2:g}."
