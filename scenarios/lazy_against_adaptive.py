"""A learner that seldom switches is easy to predict, so its guarantee is only against oblivious adversaries."""

import arena

scenario = arena.Scenario(
    question="What does an adaptive adversary do to a lazy learner?",
    masters=["shrinking-dartboard", "lazy-leader", "hedge"],
    adversaries=["alternating", "chaser:noise=0"],
    metrics=["switches", "switching-cost:c=1"],
)


def explain(result):
    rows = result.matches["master", "adversary", "actual_regret", "actual_switches"].rows()
    return "\n".join("{} against {}: regret {:.0f}, with {:.0f} switches".format(*row) for row in rows)
