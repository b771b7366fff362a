"""The rate of Theorem 6 makes FPL's bound least, and not its worst case."""

import arena

scenario = arena.Scenario(
    question="What does FPL's textbook rate cost it?",
    masters=["fpl", "fpl:rate_scale=1.8"],
    adversaries=["late-bloomer", "alternating"],
    experts=2,
    rounds=100,
    replicas=1000,
)


def explain(result):
    experts, rounds = result.matches.select("experts", "rounds").row(0)
    found = arena.tune("fpl", {"rate_scale": (0.2, 5)}, experts, rounds, levels=1, out=result.path / "tuning")
    textbook = found.given["value"]
    return (
        f"Over all 0/1 losses the textbook rate has a worst regret of {textbook:.4f}. The best rate found is "
        f"{found.best['rate_scale']:.2f} times as large and has {found.value:.4f}, so the textbook rate costs "
        f"{textbook / found.value - 1:.0%}.\nThe worst case at each rate is drawn in {found.report}."
    )
