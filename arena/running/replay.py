"""Playing a run again from its manifest, and comparing its rounds and its conclusions with what is stored."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.progress import Advance, progress_bar
from arena.running import earlier_runs
from arena.running.block import Job, jobs_of
from arena.running.conclusions import false_conclusion, false_name
from arena.running.executors import replica_rounds
from arena.running.manifest import changes, names_of
from arena.running.recheck import Mismatch, recheck
from arena.scenario import limits
from arena.scenario.plan import Plan
from arena.store.compare import TOLERANCE
from arena.store.environment import processor
from arena.store.folder import Folder
from arena.store.log import trace
from arena.store.upgrade import play_changes

NO_PLACE: dict[str, Any] = {"match": None, "block": None, "round": None}
CheckAdditions = Callable[[Folder, Plan, bool], str | None]
"""Describes the first false thing in the files that a kind of run adds. It is told whether last digits should agree."""


@attrs.define
class Replay:
    """What a replay found. It is true unless it found a mismatch."""

    run: str
    blocks: int = 0
    """How many were played again."""
    exact: bool = True
    """Whether the comparison was bit for bit. If not, `differences` says why."""
    differences: list[str] = attrs.Factory(list)
    mismatch: dict[str, Any] | None = None
    """The `match`, `block`, `round` and `difference` of the first thing that contradicts the run."""
    departures: list[dict[str, Any]] = attrs.Factory(list)
    """The `match`, `block`, `round` and `reason` wherever today's play parts from the run's for a known reason.

    From there on, that block is neither confirmed nor contradicted.
    """
    replicas: list[dict[str, Any]] = attrs.Factory(list)
    """For each match, the replica that was asked for, round by round."""
    conclusions: bool = False
    """Whether the results, the verdicts and any forecasts were compared too, as they are after a whole run."""
    note: str | None = None

    def __bool__(self) -> bool:
        return self.mismatch is None


def replay(
    folder: Folder,
    planned: Plan,
    replica: int | str | None,
    match: int | None,
    progress: bool,
    check_additions: CheckAdditions | None,
) -> Replay:
    """Replay the whole run, or only one match, or only the blocks that hold one replica."""
    _require_in_the_run(planned, replica, match)
    limits.affordable_workers(planned, planned.scenario.replicas, 1)
    found = Replay(str(folder.path), differences=changes(planned, folder))
    if not folder.release.is_current:
        found.note = earlier_runs.note(folder)
    if difference := false_name(planned, folder):
        found.mismatch = NO_PLACE | {"difference": difference}
        return found
    shown = [entry["worst_replica"] if replica == "worst" else replica for entry in folder.summary()["matches"]]
    jobs = [job for job in jobs_of(planned, folder) if match in (None, job.block.match)]
    if replica is not None:
        jobs = [job for job in jobs if shown[job.block.match] in job.block.replicas]
    if not jobs:
        raise InputError(f"The summary of {folder.path} names a worst replica that the run does not have.")
    with progress_bar(sum(map(replica_rounds, jobs)), progress, "Replaying") as advance:
        for job in jobs:
            try:
                _replay_block(job, folder, planned, None if replica is None else shown[job.block.match], advance, found)
            except Mismatch as mismatch:
                found.mismatch = _place(job, mismatch.round) | {"difference": str(mismatch)}
                return found
    if replica is None and match is None:
        _check_conclusions(folder, planned, check_additions, found)
    return found


def _require_in_the_run(planned: Plan, replica: Any, match: Any) -> None:
    if match is not None and not _is_below(match, len(planned.matches)):
        raise InputError(f"The run has matches 0 to {len(planned.matches) - 1}, not {match!r}.")
    is_worst = isinstance(replica, str) and replica == "worst"
    if not (replica is None or is_worst or _is_below(replica, planned.scenario.replicas)):
        raise InputError(f"The replica must be 'worst' or 0 to {planned.scenario.replicas - 1}, not {replica!r}.")


def _is_below(number: Any, count: int) -> bool:
    return isinstance(number, int | float | np.integer) and bool(0 <= number < count and number % 1 == 0)


def _place(job: Job, round: int | None) -> dict[str, Any]:
    return {"match": job.block.match, "block": job.block.number, "round": round}


def _replay_block(job: Job, folder: Folder, planned: Plan, shown: Any, advance: Advance, found: Replay) -> None:
    """Replay one block and add the outcome to `found`. `shown` is the replica to list round by round, or None."""
    record, replicas, index = folder.record(job.block), job.block.replicas, job.block.match
    if record and record.facts["processor"] != processor() and "the processor" not in found.differences:
        found.differences.append("the processor")
    found.exact = not found.differences
    if record is None or not folder.log(job.block).exists():
        raise Mismatch(None, "its log or its record is missing or damaged")
    has_expected = shown is not None and bool(folder.summary()["matches"][index]["expected_regret"])
    rounds: list[dict[str, Any]] = []

    def watch(report: RoundReport) -> None:
        stretch = report.stretch
        advance(len(replicas) * len(stretch.rounds))
        if shown is not None:
            entries = trace(stretch, replicas, replicas.index(shown), has_expected)
            rounds.extend({"round": round, **entry} for round, entry in zip(stretch.rounds, entries, strict=True))

    if departure := recheck(job, folder, record, 0.0 if found.exact else TOLERANCE, watch):
        found.departures.append(_place(job, departure.round) | {"reason": departure.reason})
    found.blocks += 1
    if shown is not None:
        totals = {key: float(record.arrays[key][replicas.index(shown)]) for key in ("expected_regret", "actual_regret")}
        if not has_expected:
            totals["expected_regret"] = math.nan
        names = names_of(job.match, planned.points[index])
        found.replicas.append({"match": index, **names, "replica": shown, **totals, "rounds": rounds})


def _check_conclusions(folder: Folder, planned: Plan, check_additions: CheckAdditions | None, found: Replay) -> None:
    found.conclusions = True
    difference = folder.damage() or false_conclusion(planned, folder)
    # Working the additions out again may play the match, and would then meet the same change.
    has_changed = any(play_changes(planned.matches[each["match"]], folder.manifest) for each in found.departures)
    if check_additions and not difference and not has_changed:
        difference = check_additions(folder, planned, found.exact)
    if difference:
        found.mismatch = NO_PLACE | {"difference": difference}
