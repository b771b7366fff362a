"""Theorem 5 against Theorem 6: a rate tuned to the horizon, and one that falls with time."""

import arena

scenario = arena.Scenario(
    question="What does it cost not to know the horizon?",
    masters=[
        "fpl:rate=static,tuning=uniform",
        "fpl:rate=time,tuning=uniform",
        "fpl:rate=static,tuning=general",
        "fpl:rate=time,tuning=general",
        "fpl:rate=static,tuning=expert,target=9",
    ],
    adversaries="late-bloomer",
    experts=10,
    replicas=1000,
    sweep={"rounds": [100, 300, 1000, 3000]},
)


def explain(result):
    longest = result.matches.filter(result.matches["rounds"] == result.matches["rounds"].max())
    static, dynamic = longest.head(2).iter_rows(named=True)
    return (
        f"At {static['rounds']} rounds the falling rate has {dynamic['bound'] / static['bound']:.2f} times the bound "
        f"of the static one, and {dynamic['expected_regret'] / static['expected_regret']:.2f} times its regret."
    )
