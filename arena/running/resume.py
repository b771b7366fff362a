"""Finishing, repairing or extending a stored run. A study is one game, so blocks are added only to the same game."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from arena.core.match import Match
from arena.engine.outside import Outside
from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.progress import Advance, progress_bar
from arena.running.block import Job, jobs_of
from arena.running.conclusions import rebuild_table
from arena.running.executors import in_process, replica_rounds
from arena.running.manifest import Restorer, changes, claims_of
from arena.running.recheck import Comparison, Mismatch, recheck
from arena.running.run import RunOptions, complete, executor_for
from arena.scenario import limits
from arena.scenario.plan import Plan
from arena.store.compare import TOLERANCE
from arena.store.environment import VERSION, processor
from arena.store.folder import Folder
from arena.store.log import lines_of, read_log, set_aside_if_damaged


def resume(folder: Folder, replicas: int | None, restorer: Restorer, options: RunOptions) -> Plan:
    """Play the blocks that are missing or damaged, at the run's last size or at `replicas`, and summarise it again."""
    folder.read_manifest()  # Not even a lock is left in a folder that is no run.
    with folder.lock():
        folder.read_manifest()  # Another process may have extended it meanwhile.
        if not folder.release.is_current:
            return _repair_earlier_run(folder, replicas, restorer)
        planned = restorer.plan(replicas)
        replicas = planned.scenario.replicas
        limits.require_disk(planned, replicas, folder.path, 0.0)  # The count of blocks, before they are listed.
        finished_looks = _add_look(folder, replicas)
        jobs = jobs_of(planned, folder)
        missing = [job for job in jobs if not folder.is_whole(job.block)]
        if missing:
            _require_playable(planned, folder, missing, restorer)
        limits.require_disk(planned, replicas, folder.path, len(missing) / len(jobs))
        limits.affordable_workers(planned, replicas, 1)
        _require_same_game(planned, folder, jobs, missing, options.progress)
        executor = executor_for(planned, options) if missing else in_process
        # Nothing has been written so far, so a refusal has left the run as it was.
        folder.remove_drafts()
        for job in missing:
            if job.match.recorded:
                set_aside_if_damaged(folder.log(job.block))
        folder.write_manifest(folder.manifest)
        try:
            complete(planned, folder, missing, executor, options, restorer.trust)
        except Exception as error:
            if finished_looks and replicas > finished_looks[-1]:
                command = f"arena resume {folder.path} --replicas {finished_looks[-1]}"
                error.add_note(f"To return to the finished run: {command}")
            raise
    return planned


def _add_look(folder: Folder, replicas: int) -> list[int]:
    """Make `replicas` the last size in the manifest, in memory, and return the sizes at which the run was finished.

    A look that was never finished showed no verdict, so another size may take its place.
    """
    looks = folder.manifest["looks"]
    finished: list[int] = looks if folder.is_summarised() else looks[:-1]
    if finished and replicas < finished[-1]:
        raise InputError(f"The run has {finished[-1]:,} replicas already, and can only be extended.")
    folder.manifest = folder.manifest | {"looks": finished if replicas in finished else [*finished, replicas]}
    return finished


def _repair_earlier_run(folder: Folder, replicas: int | None, restorer: Restorer) -> Plan:
    """Rebuild the results table of another release's run. Anything more would mix two sets of rules in one study."""
    if folder.is_summarised() and replicas in (None, folder.manifest["looks"][-1]):
        planned = restorer.plan()  # It also checks the number of blocks, before they are listed.
        if all(map(folder.is_whole, folder.blocks())):
            rebuild_table(folder)
            return planned
    raise InputError(
        f"The run {folder.path} is from {folder.release}, and only that release can finish or extend it. "
        f"Use that release, or start the study again with this one, {VERSION}."
    )


def _require_playable(planned: Plan, folder: Folder, missing: list[Job], restorer: Restorer) -> None:
    """Refuse if any software has changed, or if playing would start a stored command that is not trusted."""
    if changed := restorer.edited + changes(planned, folder):
        raise InputError(f"The run cannot be resumed with other code: {'; '.join(changed)}.")
    outside = {player.label for job in missing for player in job.match.players if isinstance(player, Outside)}
    if outside and not restorer.trust and restorer.supplied is None:
        named = ", ".join(sorted(map(repr, outside)))
        raise InputError(
            f"Resuming starts the outside command of {named}. "
            f"Read it under 'command' in {folder.path / 'manifest.json'}, and pass --trust to allow that."
        )


def _require_same_game(planned: Plan, folder: Folder, jobs: list[Job], missing: list[Job], progress: bool) -> None:
    """Refuse unless the players still play as they did, which is tried on whole blocks, to their last round.

    Code that the manifest lists may depend on anything, such as a file. A run without any is pinned by its versions
    and its stored inputs.
    """
    if not folder.manifest["code"]:
        return
    for match, entry in zip(planned.matches, folder.manifest["matches"], strict=True):
        if claims_of(match) != entry["claims"]:
            raise _refusal(match, "states other bounds than it did")
    samples = _samples(folder, jobs, missing) if missing else []
    begun = [job for job in missing if job.match.recorded and folder.log(job.block).size()]
    with progress_bar(sum(map(replica_rounds, samples + begun)), progress, "Checking") as advance:
        for check, checked in ((_check_finished, samples), (_check_begun, begun)):
            for job in checked:
                try:
                    check(job, folder, advance)
                except Mismatch as mismatch:
                    place = f"in round {mismatch.round}, " if mismatch.round else ""
                    raise _refusal(job.match, f"no longer plays as it did ({place}{mismatch})") from None


def _refusal(match: Match, reason: str) -> InputError:
    pair = f"'{match.master.label}' against '{match.adversary.label}'"
    return InputError(f"The run cannot be resumed with other code: {pair} {reason}.")


def _samples(folder: Folder, jobs: list[Job], missing: list[Job]) -> list[Job]:
    """Return a finished block of each match that is to grow, and one with each player of the matches yet to begin."""
    finished: dict[int, Job] = {}
    for job in jobs:
        if job.block.match in finished or (job.match.recorded and not folder.is_whole(job.block)):
            continue
        if played := folder.last_played(job.block):
            finished[job.block.match] = job._replace(block=played[0])
    longest_last = sorted(finished, key=lambda index: finished[index].match.game.rounds)
    longest_with = {player: index for index in longest_last for player in _players(finished[index].match)}
    chosen: set[int] = set()
    for index, match in {job.block.match: job.match for job in missing}.items():
        if index in finished:
            chosen.add(index)
        else:
            chosen.update(longest_with[player] for player in _players(match) if player in longest_with)
    return [finished[index] for index in sorted(chosen)]


def _players(match: Match) -> Iterator[tuple[type, str | None]]:
    """Yield each player's class and label. The game stands for what all matches share, such as a loss function."""
    yield type(match.game), None
    for player in match.players:
        yield type(player), player.label


def _check_finished(job: Job, folder: Folder, advance: Advance) -> None:
    """Play a finished block again, and raise Mismatch if it comes out otherwise."""

    def watch(report: RoundReport) -> None:
        advance(len(job.block.replicas) * len(report.stretch.rounds))

    record = folder.record(job.block)
    if record is None:
        return
    tolerance = 0.0 if record.facts["processor"] == processor() else TOLERANCE
    if folder.is_whole(job.block):
        recheck(job, folder, record, tolerance, watch)
    else:  # An interrupted extension has written over its log.
        comparison = Comparison(job, folder, None, tolerance)
        comparison.compare_records(record, comparison.play(watch))


def _check_begun(job: Job, folder: Folder, advance: Advance) -> None:
    """Play again the logged rounds of an unfinished block, whose replies will be taken as given."""
    log = folder.log(job.block)
    rounds = sum(1 for _ in read_log(log))
    with closing(lines_of(log)) as lines:
        try:
            Comparison(job, folder, islice(lines, rounds), TOLERANCE).play(lambda _: advance(1))
        except Mismatch as mismatch:
            if (mismatch.round or 0) <= rounds:  # After those it must fail, for want of replies.
                raise
