"""Saving what was found as ordinary runs, on seeds that no search has used.

The folder of a worst case is the run of its main adversary, with the other runs inside it. The runs are played in a
draft folder and moved into place with the answer. So a folder has the whole answer, or counts as empty and can be
asked for again. The stored answer names each run relative to the folder.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.audit.examination import observations
from arena.audit.experiments import audit
from arena.audit.law_check import FALSE_ALARM
from arena.core.bounds import Bound
from arena.errors import PlayerFault
from arena.files import DRAFT
from arena.kernels.scoring import ROUNDING
from arena.plugins.specs import show
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scenario.claims import stated_bounds
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario
from arena.scoring.facts import Observations, facts_of
from arena.scoring.statistics import binomial_limits
from arena.store.folder import LOCK, PLAYED, Folder, claimed
from arena.store.record import array_to_bytes
from arena.worst_cases.attacks import Attack, pattern
from arena.worst_cases.target import Claim, Target, target_of

ADVERSARY = "adversary.npy"
FRESH_REPLICAS = 1000  # The fewest games in a saved run whose outcome is random.
MOST_REPLICAS = 20_000  # In the trial of a mean or a tail, however small its delta.
MOST_TRIAL_CELLS = 2 * 10**7  # Replicas times rounds times experts in such a trial, to limit its time.
UNBATCHED_COST = 400  # Of a cell where batch = False. Another value would change the number of games reported.
RELIED_ON = ("why_no_law", "why_hidden_draws", "why_draws_are_fixed", "why_dependent")


class AnswerFolder:
    """The folder of one answer. The first saved run claims it, so a question that fails earlier leaves nothing."""

    def __init__(self, out: Path | None, stack: ExitStack) -> None:
        self.out, self.stack = out, stack

    @cached_property
    def draft(self) -> Path:
        draft = self.stack.enter_context(claimed(self.out)).path / f"unfinished{DRAFT}"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        return draft

    def new_run(self, name: str) -> Path:
        """Return a place for a run, named NAME-1, NAME-2 and so on."""
        return self.draft / f"{name}-{len(list(self.draft.glob(f'{name}-*'))) + 1}"

    def publish(self, found: dict[str, Any]) -> dict[str, Any]:
        """Store the answer, move the runs into place, and return the answer with paths that work from here."""
        path, main = self.draft.parent, self.draft / found["run"]
        stored = _relocated(found, lambda run: PurePosixPath("." if run == main.name else run), PurePosixPath)
        Folder(main).write_worst_case(stored | {"report": "report.html"})
        for name in PLAYED:
            (path / name).rmdir()
        entries = [entry for entry in (*self.draft.iterdir(), *main.iterdir()) if entry != main and entry.name != LOCK]
        for entry in sorted(entries, key=lambda entry: entry.name == "manifest.json"):  # That makes it a run.
            entry.rename(path / entry.name)
        shutil.rmtree(self.draft)
        return dict(_relocated(stored, path.joinpath, Path.resolve), report=str(path / "report.html"))


@contextmanager
def answer_folder(out: Path | None) -> Iterator[AnswerFolder]:
    """Yield the folder of an answer, which is locked from its first use."""
    with ExitStack() as stack:
        try:
            yield AnswerFolder(out, stack)
        except (KeyboardInterrupt, Exception) as error:
            if not (isinstance(error, PlayerFault) or hasattr(error, "raised_by_plugin")):
                error.__notes__ = []  # They say how to resume one of the runs, which would give no answer.
            if isinstance(error, KeyboardInterrupt):
                error.add_note("A worst case cannot be resumed, so run the same command again.")
            raise


def _relocated(part: Any, place_of: Callable[[str], Any], named: Callable[[Any], PurePath]) -> Any:
    """Return the answer with each run at `place_of(run)`, and the file of its adversary there."""
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return [_relocated(each, place_of, named) for each in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _relocated(value, place_of, named) for key, value in part.items()}
    if "run" in part:
        place, kind = place_of(part["run"]), part["adversary"].partition(":")[0]
        moved |= {"run": str(place), "adversary": f"{kind}:path={show(str(named(place / ADVERSARY)))}"}
    return moved


class FactRefuted(Exception):
    """A saved run has shown something of the master that the answer so far takes to be untrue."""


class Witness(NamedTuple):
    """An attack, and the saved run in which it was played."""

    attack: Attack
    scenario: Scenario
    result: Any
    restated: Claim | None = None
    """A claim that the run states once more, against adversaries that see the weights."""

    @property
    def match(self) -> dict[str, Any]:
        return dict(self.result.summary["matches"][0])

    def verdict(self, claim: Claim) -> dict[str, Any]:
        """Return the run's verdict on the claim; empty if the master does not state the bound at this horizon."""
        if self.restated is not None and self.restated.name == claim.name:
            claim = self.restated
        bounds = self.match["bounds"][claim.position : claim.position + 1]
        return next((bound for bound in bounds if bound["name"] == claim.name), {})

    def violates(self, claim: Claim) -> bool:
        return self.verdict(claim).get("verdict") == "violated"

    def described(self) -> dict[str, str]:
        """Return the pattern, the run's name and the kind of adversary. The folder turns the last two into paths."""
        return {"pattern": pattern(self.attack), "run": self.result.path.name, "adversary": self.attack.kind}

    def losses(self) -> list[list[float]]:
        """Return the losses that were played; those of replica 0 if the adversary adapts."""
        if self.attack.losses is not None:
            return list(self.attack.losses.tolist())
        seating = Seating(plan(self.scenario).matches[0], range(1))
        return [played.move[0].tolist() for played in rounds_of(seating)]


class Witnesses:
    """The runs that have been saved for one question."""

    def __init__(
        self, target: Target, base: Scenario, run: Callable[..., Any], folder: AnswerFolder, seen: Observations
    ) -> None:
        self.target, self.base, self.run, self.folder = target, base, run, folder
        self.seen = seen
        """What has been seen of the master, in its examination and in every run so far."""
        self.saved: list[Witness] = []

    def save(
        self,
        attack: Attack,
        name: str,
        question: str,
        replicas: int | None = None,
        seed: int | None = None,
        restated: Bound | None = None,
    ) -> Witness:
        """Play the attack as a saved run, unless it is one already. By default it has one replica if that tells all."""
        rounds = len(attack.rows) if attack.kind == "playbook" else self.base.rounds
        seed = self.base.seed if seed is None else seed
        scenario = attrs.evolve(self.base, adversaries=attack.adversary(), rounds=rounds, question=question, seed=seed)
        again = None
        if restated is not None:
            scenario = attrs.evolve(scenario, bounds=(*scenario.bounds, restated))
            again = Claim(len(stated_bounds(self.target.match)), restated.name)
        replicas = replicas or (1 if self._one_game_tells_all(scenario) else FRESH_REPLICAS)
        for witness in self.saved:
            is_enough = witness.scenario.replicas >= replicas and witness.scenario.seed == seed
            if is_enough and not (restated or witness.restated) and np.array_equal(witness.attack.rows, attack.rows):
                return witness
        scenario, out = attrs.evolve(scenario, replicas=replicas), self.folder.new_run(name)
        witness = Witness(attack, scenario, self.run(scenario, out=out, progress=self.target.progress), again)
        folder = Folder(witness.result.path)
        folder.file(ADVERSARY).write(array_to_bytes(attack.rows))
        self.saved.append(witness)
        self.learn_from(observations([record.facts["master"] for record in folder.records(0)]))
        return witness

    def confirm(self, probability: float, hits: int, games: int) -> None:
        """Withdraw the master's law unless real games of a solved policy fit its probability."""
        low, high = binomial_limits(hits, games, FALSE_ALARM)
        if not low - ROUNDING <= probability <= high + ROUNDING:
            seen = f"{hits:,} of {games:,} games did what they give a probability of {probability:.3g}"
            self.learn_from(Observations(contradiction=seen, differs_by_seed=not self.target.facts.randomised))

    def learn_from(self, seen: Observations) -> None:
        """Add to what has been seen of the master. Raise FactRefuted if the answer so far rests on the opposite."""
        self.seen = self.seen.with_those_of(seen)
        known, assumed = target_of(self.target.match, self.seen, self.target.metric), self.target
        is_lost = any(getattr(known.facts, name) and not getattr(assumed.facts, name) for name in RELIED_ON)
        if is_lost or known.repeats > assumed.repeats:
            raise FactRefuted

    def trial_size(self, delta: float | None = None) -> int:
        """Return enough games to see a few times delta, as far as the size of the game allows."""
        match = self.target.match
        cost = 1 if match.master.batch else UNBATCHED_COST
        affordable = MOST_TRIAL_CELLS / (match.game.rounds * match.game.experts * cost)
        return int(max(FRESH_REPLICAS, min(max(4000, 40 / (delta or 1)), affordable, MOST_REPLICAS)))

    def _one_game_tells_all(self, scenario: Scenario) -> bool:
        """Whether nothing is random. A master may draw only on these losses, so it is audited on them too."""
        target, master = self.target, self.target.match.master
        if target.repeats > 1 or any(bound.kind != "sure" for bound in target.claims.values()):
            return False
        match = plan(scenario).matches[0]
        facts = facts_of(master, self.seen.with_those_of(audit(match, range(1), ()).seen))
        return not (facts.why_no_law or facts.why_own_draws)
