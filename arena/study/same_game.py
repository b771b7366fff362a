"""Before anything is added to a run: do its players still play the game that is stored?

Arena's own players are pinned by their versions and their stored inputs. A user's code may depend on anything,
so a whole block is played again, to its last round.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.game.match import Match
from arena.runs.compare import TOLERANCE
from arena.runs.environment import processor
from arena.runs.folder import Folder
from arena.runs.log import lines_of, read_log
from arena.study.block import Job
from arena.study.executors import Advance, replica_rounds
from arena.study.manifest import claims_of
from arena.study.plan import Plan
from arena.study.progress import progress_bar
from arena.study.recheck import Comparison, Mismatch, recheck


def require_same_game(planned: Plan, folder: Folder, jobs: list[Job], missing: list[Job], progress: bool) -> None:
    if not folder.manifest["code"]:
        return
    for match, entry in zip(planned.matches, folder.manifest["matches"], strict=True):
        if claims_of(match) != entry["claims"]:
            raise _refusal(match, "states other bounds than it did")
    samples = _samples(folder, jobs, missing)
    begun = [job for job in missing if job.match.recorded and folder.log(job.block).size()]
    with progress_bar(sum(map(replica_rounds, samples + begun)), progress, "Checking") as advance:
        for check, job in [(_check_finished, job) for job in samples] + [(_check_begun, job) for job in begun]:
            try:
                check(job, folder, advance)
            except Mismatch as mismatch:
                place = f"in round {mismatch.round}, " if mismatch.round else ""
                raise _refusal(job.match, f"no longer plays as it did ({place}{mismatch})") from None


def _refusal(match: Match, reason: str) -> InputError:
    pair = f"'{match.master.label}' against '{match.adversary.label}'"
    return InputError(f"The run cannot be resumed with other code: {pair} {reason}.")


def _samples(folder: Folder, jobs: list[Job], missing: list[Job]) -> list[Job]:
    """A finished block of each match that is to grow, and one with each player of the matches yet to begin."""
    finished: dict[int, Job] = {}
    for job in jobs if missing else ():
        usable = job.block.match not in finished and (not job.match.recorded or folder.is_whole(job.block))
        if usable and (played := folder.last_played(job.block)):
            finished[job.block.match] = job._replace(block=played[0])
    longest_last = sorted(finished, key=lambda index: finished[index].match.game.rounds)
    seen_in = {player: index for index in longest_last for player in _players(finished[index].match)}
    chosen: set[int] = set()
    for index, match in {job.block.match: job.match for job in missing}.items():
        chosen |= {index} if index in finished else {seen_in[each] for each in _players(match) if each in seen_in}
    return [finished[index] for index in sorted(chosen)]


def _players(match: Match) -> Iterator[tuple[type, str | None]]:
    """The game stands for what all matches share, such as a user's loss function."""
    yield type(match.game), None
    yield from ((type(player), player.label) for player in match.players)


def _check_finished(job: Job, folder: Folder, advance: Advance) -> None:
    def watch(report: RoundReport) -> None:
        advance(len(job.block.replicas) * len(report.stretch.rounds))

    if record := folder.record(job.block):
        tolerance = 0.0 if record.facts["processor"] == processor() else TOLERANCE
        if folder.is_whole(job.block):
            recheck(job, folder, record, tolerance, watch)
        else:  # An interrupted extension has written over its log.
            comparison = Comparison(job, folder, None, tolerance)
            comparison.compare_records(record, comparison.play(watch))


def _check_begun(job: Job, folder: Folder, advance: Advance) -> None:
    """Logged replies will be taken as given, so the rounds that they answered must still be the same."""
    log = folder.log(job.block)
    rounds = sum(1 for _ in read_log(log))
    with closing(lines_of(log)) as lines:
        try:
            Comparison(job, folder, islice(lines, rounds), TOLERANCE).play(lambda _: advance(1))
        except Mismatch as mismatch:
            if (mismatch.round or 0) <= rounds:
                raise
