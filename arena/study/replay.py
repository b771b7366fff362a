"""Playing a run again from its manifest, and comparing every round with its log."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import orjson

from arena.engine.referee import Minutes
from arena.errors import InputError, PlayerFault
from arena.game.facts import Observations, facts_of
from arena.game.hypotheses import why_no_expected_loss
from arena.runs.compare import TOLERANCE, first_difference
from arena.runs.environment import differences, processor, versions
from arena.runs.folder import Folder
from arena.runs.log import logged_replies, trace
from arena.runs.record import Record
from arena.study.block import Job, jobs_of, play_block
from arena.study.executors import replica_rounds
from arena.study.manifest import Restorer, describe
from arena.study.plan import Plan
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario

SPOT_CHECK_ROUNDS = 200


@attrs.define
class Replay:
    """What a replay found. It is true if everything matched."""

    run: str
    blocks: int = 0
    exact: bool = True
    """Whether the comparison was bit for bit. If not, `differences` says why."""
    differences: list[str] = attrs.Factory(list)
    mismatch: dict[str, Any] | None = None
    replicas: list[dict[str, Any]] = attrs.Factory(list)
    """For each match, the replica that was asked for, round by round."""

    def __bool__(self) -> bool:
        return self.mismatch is None


class Mismatch(Exception):
    def __init__(self, round: int | None, difference: str) -> None:
        super().__init__(difference)
        self.round = round


def replay(
    folder: Folder,
    replica: int | str | None = None,
    match: int | None = None,
    trust: bool = False,
    scenario: Scenario | None = None,
    progress: bool = True,
) -> Replay:
    matches = folder.summary()["matches"]
    planned = Restorer(folder, trust, scenario).plan(matches[0]["replicas"])
    if match is not None and not 0 <= match < len(matches):
        raise InputError(f"The run has matches 0 to {len(matches) - 1}, not {match}.")
    if replica not in (None, "worst") and replica not in range(matches[0]["replicas"]):
        raise InputError(f"The replica must be 'worst' or 0 to {matches[0]['replicas'] - 1}, not {replica}.")
    wanted = [entry["worst_replica"] if replica == "worst" else replica for entry in matches]
    jobs = [job for job in jobs_of(planned, folder) if match in (None, job.block.match)]
    jobs = [job for job in jobs if replica is None or wanted[job.block.match] in job.block.replicas]
    found = Replay(str(folder.path), differences=changes(planned, folder))
    with progress_bar(sum(map(replica_rounds, jobs)), progress, "Replaying") as advance:
        for job in jobs:
            record, shown = folder.record(job.block), wanted[job.block.match]
            if record and record.facts["processor"] != processor() and "the processor" not in found.differences:
                found.differences.append("the processor")
            found.exact = not found.differences
            try:
                rounds = _replay_block(job, folder, record, 0.0 if found.exact else TOLERANCE, shown, advance)
            except Mismatch as mismatch:
                place = {"match": job.block.match, "block": job.block.number, "round": mismatch.round}
                found.mismatch = place | {"difference": str(mismatch)}
                return found
            found.blocks += 1
            if shown is not None:
                names = {key: matches[job.block.match][key] for key in ("master", "adversary", "point")}
                assert record is not None
                row = int(shown) - job.block.replicas.start
                totals = {key: float(record.arrays[key][row]) for key in ("expected_regret", "actual_regret")}
                found.replicas.append({"match": job.block.match, **names, "replica": shown, **totals, "rounds": rounds})
    if replica is None and match is None and (damage := folder.damage()):
        found.mismatch = {"match": None, "block": None, "round": None, "difference": damage}
    return found


def changes(planned: Plan, folder: Folder) -> list[str]:
    """How today's software differs from that which started the run."""
    manifest, code = folder.manifest, describe(planned.scenario)[1].code
    changed = [name for name, digest in manifest["code"].items() if code.get(name) != digest]
    return differences(manifest["versions"], versions()) + [f"the code of {name} has changed" for name in changed]


class _Enough(Exception):
    pass


def spot_check(planned: Plan, folder: Folder) -> list[str]:
    """Users' code may depend on what no hash covers, such as a file. So play its first rounds again."""
    if not folder.manifest["code"]:
        return []
    for job in jobs_of(planned, folder):
        if job.block.number or job.match.recorded or not folder.is_whole(job.block):
            continue
        rounds = itertools.count()

        def advance(_: int, rounds: Iterator[int] = rounds) -> None:
            if next(rounds) == SPOT_CHECK_ROUNDS:
                raise _Enough

        try:
            with suppress(_Enough):
                _replay_block(job, folder, folder.record(job.block), TOLERANCE, None, advance)
        except Mismatch as mismatch:
            pair = f"'{job.match.master.label}' against '{job.match.adversary.label}'"
            return [f"{pair} no longer plays as it did (in round {mismatch.round}, {mismatch})"]
    return []


def _replay_block(
    job: Job,
    folder: Folder,
    record: Record | None,
    tolerance: float,
    shown: Any,
    advance: Callable[[int], None],
) -> list[dict[str, Any]]:
    path, replicas = folder.log(job.block), job.block.replicas
    if record is None or not path.is_file():
        raise Mismatch(None, "its log or its record is missing or damaged")
    has_expected = why_no_expected_loss(facts_of(job.match.master, Observations()), job.match.adversary.sight) is None
    rounds: list[dict[str, Any]] = []
    round = 0

    def watch(minutes: Minutes) -> None:
        nonlocal round
        round = minutes.played.turn.round
        advance(len(replicas))
        if shown is not None:
            rounds.append({"round": round, **trace(minutes.played, replicas, replicas.index(shown), has_expected)})

    def compare(line: bytes) -> None:
        if (logged := log.readline()) == line:
            return
        try:
            difference = first_difference(orjson.loads(logged), orjson.loads(line), tolerance)
        except orjson.JSONDecodeError:
            raise Mismatch(round, "the line is missing or is not JSON") from None
        if difference:
            raise Mismatch(round, difference)

    stored = logged_replies(path) if job.match.recorded else None
    with path.open("rb") as log:
        try:
            again = play_block(job, compare, watch, stored)
        except PlayerFault as fault:
            raise Mismatch(round + 1, str(fault).rstrip(".")) from None
        if log.readline():
            raise Mismatch(round + 1, "the log goes on after the last round")
    if difference := first_difference(_comparable(record, tolerance), _comparable(again, tolerance), tolerance):
        raise Mismatch(None, f"in its record, {difference}")
    return rounds


def _comparable(record: Record, tolerance: float) -> Any:
    """Bins and near ties may fall either way where the last digits differ, so those are compared only exactly."""
    loose = ("histogram", "best_expert") if tolerance else ()
    arrays = {name: array.tolist() for name, array in record.arrays.items() if name not in loose}
    facts = {key: record.facts[key] for key in ("digest", "events", "bounds")}
    return orjson.loads(orjson.dumps(arrays | facts))
