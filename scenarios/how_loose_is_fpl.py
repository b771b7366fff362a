"""FPL's bound with Azuma's inequality, beside a familiar adversary and the worst adaptive one."""

import math

import arena

scenario = arena.Scenario(
    question="How loose is FPL's high-probability bound?",
    masters="fpl",
    adversaries="alternating",
    experts=2,
    rounds=100,
    replicas=10_000,
)


def explain(result):
    experts, rounds = result.matches.select("experts", "rounds").row(0)
    threshold = round(3 * math.sqrt(rounds))
    worst = arena.worst_case("fpl", experts, rounds, exceed=threshold, out=result.path / "worst-tail")
    how = "found" if worst.tail["why_searched"] else f"in steps of 1/{worst.tail['grid']}"
    game = arena.Scenario(masters="fpl", adversaries="alternating", experts=experts, rounds=rounds, replicas=10_000)
    rows = {
        "against alternating, estimated": arena.estimate_tail(game, threshold, "regret").probability,
        f"against the worst adversary {how}": worst.probability,
        **{f"allowed by {each['name']}": each["probability"] for each in worst.tail["allowed"]},
    }
    lines = [f"  {name:48}{probability:.3g}" for name, probability in rows.items()]
    return "\n".join([f"P[regret >= {threshold}]", *lines, f"Every threshold is drawn in {worst.report}."])
