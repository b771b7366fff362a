"""The four artificial experiments of de Rooij, van Erven, Grunwald and Koolen (JMLR 15, 2014), in one figure."""

import arena

scenario = arena.Scenario(
    question="Can one learner match Follow the Leader on easy losses, and Hedge on hard ones?",
    masters=[
        "ftl:play=weights,label=FTL",
        "hedge:rate=static,play=weights,label=Hedge tuned to the horizon",
        "hedge:rate=time,play=weights,label=Hedge at a falling rate",
        "adahedge:play=weights,label=AdaHedge",
        "flipflop:play=weights,label=FlipFlop",
    ],
    adversaries=[f"adahedge-design:design={number},label=design {number}" for number in (1, 2, 3, 4)],
    replicas=1,
)


def explain(result):
    result.plot_curves(y_max=35, to=result.path / "adahedge.pdf")
    worst = dict(result.matches.group_by("master").max().select("master", "actual_regret").rows())
    return f"At worst FTL has a regret of {worst['FTL']:.1f}, and FlipFlop {worst['FlipFlop']:.1f}. See adahedge.pdf."
