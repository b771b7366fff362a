"""What a hunt comes to. Every number and every violation is that of a saved run, played on fresh seeds."""

from collections.abc import Callable
from typing import Any

from arena.runs.folder import Folder
from arena.study.answers import WorstCase
from arena.study.probes.worst_case.batch import Claim
from arena.study.probes.worst_case.hunt import hunt
from arena.study.probes.worst_case.minimax import minimax
from arena.study.scenario import Scenario


def answer(base: Scenario, search: bool, out: Any, progress: bool, run: Callable[..., Any]) -> WorstCase:
    Folder.require_free(out)
    found = hunt(base, search, progress)
    witness = run(found.witness, out=out, progress=progress)
    match, violations = witness.summary["matches"][0], _violations(witness, found.witness)
    for number, (claim, scenario) in enumerate(found.counter_examples.items(), 1):
        shown = _violations(run(scenario, out=witness.path / f"counter-example-{number}", progress=progress), scenario)
        violations = shown | violations | ({claim: shown[claim]} if claim in shown else {})
    bound, regret = match["curves"]["bound"], match["expected_regret"] or match["actual_regret"]
    verdicts = {Claim(position, each["name"]): each for position, each in enumerate(match["bounds"])}
    estimated = f"Its regret is the mean over {match['replicas']:,} fresh games." if regret["low"] is not None else ""
    return WorstCase(
        {
            **{key: match[key] for key in ("master", "experts", "rounds")},
            "regret": regret["mean"],
            **{key: regret[key] for key in ("standard_error", "low", "high")},
            "exact": found.exact,
            "note": " ".join(filter(None, [found.note, estimated, *match["notes"]])),
            "run": str(witness.path),
            "bound": bound and {"name": bound["name"], "allowed": bound["allowed"][-1]},
            "minimax": minimax(match["experts"], match["rounds"]),
            "hunted": [claim.name for claim in found.hunted],
            "not_hunted": [
                {"bound": claim.name, "reason": _why_not_hunted(verdict)}
                for claim, verdict in verdicts.items()
                if claim not in found.hunted and claim not in violations
            ],
            "violations": [violations[claim] for claim in sorted(violations)],
        }
    )


def _violations(result: Any, scenario: Scenario) -> dict[Claim, dict[str, Any]]:
    where = {"losses": scenario.adversaries[0].losses.tolist(), "run": str(result.path)}
    return {
        Claim(position, bound["name"]): {"bound": bound["name"], "position": position, "reason": bound["reason"]}
        | where
        for position, bound in enumerate(result.summary["matches"][0]["bounds"])
        if bound["verdict"] == "violated"
    }


def _why_not_hunted(verdict: dict[str, Any]) -> str:
    if verdict["verdict"] == "not-applicable":
        return str(verdict["reason"])
    if verdict["kind"] == "sure":
        return "on some losses its formula gives NaN, or it mixes the replicas"
    return f"a {verdict['kind']} bound is judged on the witness alone, where the verdict is '{verdict['verdict']}'"
