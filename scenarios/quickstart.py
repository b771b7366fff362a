"""FPL keeps its bound against an adaptive adversary only if it draws afresh in every round."""

import arena

scenario = arena.Scenario(
    question="Does FPL need a fresh perturbation in every round?",
    masters=["fpl:draws=fresh", "fpl:draws=once"],
    adversaries="threshold-tracker",
    experts=2,
    rounds=1000,
    replicas=10_000,
    seed=1,
)


def explain(result):
    fresh, once = result.matches.iter_rows(named=True)
    return (
        f"With fresh draws the mean regret is {fresh['actual_regret']:.1f}, and the bound is {fresh['bound']:.1f}.\n"
        f"Drawn once, the perturbation is learned by the adversary: the regret is {once['actual_regret']:.0f}, "
        f"or {once['actual_regret'] / once['rounds']:.2f} a round."
    )
