"""A summary of format 1, in the layout of today's."""

from typing import Any


def upgraded_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Nothing is judged again, and an upgraded summary is left as it is."""
    growth = [{"metric": "regret"} | fit for fit in summary["growth"]]
    return {"metric_tournaments": {}} | summary | {"matches": list(map(_match, summary["matches"])), "growth": growth}


def _match(match: dict[str, Any]) -> dict[str, Any]:
    curves, names = match["curves"], [bound["name"] for bound in match["bounds"]]
    forms = [name for name in ("expected_regret", "actual_regret") if curves[name]]
    means = {
        "rounds": curves["rounds"],
        "series": {name: {"mean": curves[name], "standard_error": None} for name in forms},
    }
    headline = curves["bound"] and curves["bound"] | {"position": names.index(curves["bound"]["name"])}
    bounds = [
        {"metric": "pseudo-regret" if bound["kind"] == "mean" else "regret", "against": "informed"} | bound
        for bound in match["bounds"]
    ]
    return (
        {"metrics": {}, "feedback": "full", "gaps": None, "play": None}
        | match
        | {"bounds": bounds, "curves": curves | {"distribution": None, "means": means, "bound": headline}}
    )
