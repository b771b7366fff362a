"""In a zero-sum game, Hedge's strategies spiral out from the equilibrium, and optimistic Hedge's spiral in."""

import arena

scenario = arena.Scenario(
    question="Do the strategies themselves converge, or only their averages?",
    game="biased-pennies",
    sweep={"players": ["hedge:eta=0.5", "optimistic-hedge:eta=0.5"]},
    replicas=1,
)


def explain(result):
    plain, optimistic = result.matches["duality:of=last"].drop_nulls()
    return f"The last round's duality gap is {plain:.2g} for Hedge, and {optimistic:.2g} for optimistic Hedge."
