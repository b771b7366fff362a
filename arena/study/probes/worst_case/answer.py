"""What a hunt comes to, once its witnesses have been played as runs."""

from collections.abc import Callable
from typing import Any

from arena.runs.folder import Folder
from arena.study.probes.worst_case.hunt import hunt
from arena.study.probes.worst_case.minimax import minimax


def answer(
    master: Any, experts: int, rounds: int, search: bool, seed: int, out: Any, progress: bool, run: Callable[..., Any]
) -> dict[str, Any]:
    Folder.require_free(out)
    found = hunt(master, experts, rounds, search, seed, progress)
    witness = run(found.witness, out=out, progress=progress)
    match, violations = witness.summary["matches"][0], []
    for number, (name, scenario) in enumerate(found.counter_examples.items(), 1):
        refuting = run(scenario, out=witness.path / f"counter-example-{number}", progress=progress)
        verdict = next(bound for bound in refuting.summary["matches"][0]["bounds"] if bound["name"] == name)
        if verdict["verdict"] == "violated":
            losses = scenario.adversaries[0].losses.tolist()
            violations.append({"bound": name, "reason": verdict["reason"], "losses": losses, "run": str(refuting.path)})
    bound, regret = match["curves"]["bound"], match["expected_regret"] or match["actual_regret"]
    return {
        **{key: match[key] for key in ("master", "experts", "rounds")},
        "regret": regret["mean"],
        "standard_error": regret["standard_error"],
        "exact": found.exact,
        "note": found.note,
        "run": str(witness.path),
        "bound": bound and {"name": bound["name"], "allowed": bound["allowed"][-1]},
        "minimax": minimax(match["experts"], match["rounds"]),
        "hunted": found.hunted,
        "violations": violations,
    }
