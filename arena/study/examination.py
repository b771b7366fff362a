"""Examining the master while a block is played, so that verdicts rest on what it did and not on what it says."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import attrs
import numpy as np

from arena.engine.loop import complete
from arena.engine.referee import RoundReport, play
from arena.errors import blame_plugin
from arena.game.declarations import arena_draws, is_built_in
from arena.game.facts import Facts, Observations, facts_of
from arena.game.hypotheses import why_no_expected_loss
from arena.game.law_check import LawCheck, MarginalLawCheck, contradiction
from arena.game.match import Match
from arena.game.rng import Lopsided, Tap
from arena.game.scorecard import Scorecard
from arena.game.twins import Disagreement, Scene, compare_twins, first_replica
from arena.kernels.layout import Array
from arena.runs.record import Record
from arena.study.limits import block_size
from arena.study.repetition import Repetition

SIGNS = ("used_rng", "read_its_draw", "differs_by_seed", "differs_by_choice")
CHECKED_OF_BUILT_INS = 1024
"""Replicas of each block whose draws are checked, where the master is one of Arena's own."""
WATCHED_ROUNDS, DECLARED_ROUNDS, MOST_CELLS = 100, 2000, 10**6
"""The length of the twins' trial. Where the master's code is watched, it has only other generators to catch."""
MOST_EXTREME_DRAWS = 3000


def may_have_expected_loss(match: Match) -> bool:
    """Whether it has one, unless the examination finds otherwise."""
    return why_no_expected_loss(facts_of(match.master, Observations()), match.adversary.sight) is None


class Examination:
    """The card must have a round before it is observed."""

    def __init__(self, match: Match, card: Scorecard, trusts_built_ins: bool = True) -> None:
        self.match, master, game, replicas = match, match.master, match.game, card.replicas
        self.repetition = Repetition(match, card)
        hoped = facts_of(master, Observations())
        self.has_expected = may_have_expected_loss(match)
        unseen = why_no_expected_loss(hoped._replace(why_no_law=None), match.adversary.sight) is None
        testable = master.randomised and master.gives_law and unseen
        is_trusted = trusts_built_ins and is_built_in(type(master)) and not master.recorded
        checked = min(len(replicas), CHECKED_OF_BUILT_INS) if is_trusted and not hoped.marginal else len(replicas)
        self.law = (MarginalLawCheck if hoped.marginal else LawCheck)(game, checked) if testable else None
        self.used_rng = self.read_its_draw = False
        self.scenes: list[Scene] = []
        self.trial_rounds = 0
        if self.has_expected and replicas.start == 0 and not (master.recorded or is_trusted):
            watched = (arena_draws(master) or not master.randomised) and not master.ignores_own_draws
            most = max(10, MOST_CELLS // (game.experts + game.features))
            self.trial_rounds = min(WATCHED_ROUNDS if watched else DECLARED_ROUNDS, most)

    def observe(self, report: RoundReport) -> None:
        stretch = report.stretch
        self.repetition.observe(stretch)
        if self.law is not None:
            self.law.step(stretch)
        for round in stretch.rounds[: self.trial_rounds - len(self.scenes)]:
            self.scenes.append(first_replica(stretch.at(round)))
        if not self.match.master.recorded:  # Its own code runs elsewhere, and not at all in a replay.
            self.used_rng |= report.referee.seating.watch.took_numbers
            self.read_its_draw |= report.referee.seating.watch.read_its_draw

    def record(self) -> Record:
        return Record({"master": self.findings()}, {})

    def findings(self) -> dict[str, Any]:
        """Plain data for the block's record. It plays the twins' trial, so call it once, after the last round."""
        twins = self._twins() if self.scenes else Disagreement()
        dependence = self.repetition.dependence()
        return {
            "used_rng": self.used_rng,
            "read_its_draw": self.read_its_draw,
            "differs_by_seed": twins.within_pairs or dependence.is_in_the_weights,
            "differs_by_choice": twins.between_pairs,
            "dependence": dependence.reason,
            "law": self.law and self.law.evidence(),
        }

    def _twins(self) -> Disagreement:
        """A master that takes random numbers meets extreme ones too, so that its rare coins come up."""
        master = self.match.master
        compare = partial(complete, compare_twins, master, self.match.game.protocol.game_of("master", self.match.game))
        try:
            twins: Disagreement = compare(self.scenes)
        except Exception as error:
            blame_plugin(error, f"Raised by the master '{master.label}', in a trial of its declarations.")
            raise
        for flipped in (False, True) if self.used_rng and not twins.within_pairs else ():
            with suppress(Exception), np.errstate(all="ignore"):  # No run should fail for luck that it did not have.
                rare = compare(self.scenes[:WATCHED_ROUNDS], _extreme_luck(flipped))
                twins = Disagreement(*map(max, twins, rare))
        return twins


def _extreme_luck(flipped: bool) -> Tap:
    """It ends the trial of a master that rejects such numbers and draws again, as that could take very long."""
    lopsided, calls = Lopsided(flipped), itertools.count()

    def tap(uniforms: Array, rows: slice) -> Array:
        if next(calls) > MOST_EXTREME_DRAWS:
            raise TimeoutError
        return lopsided(uniforms, rows)

    return tap


def examined_at_once(match: Match) -> int:
    cells = match.game.rounds * (match.game.experts + match.game.features) * (1 if match.master.batch else 16)
    return max(4, min(block_size(match), 1024, 4 * MOST_CELLS // cells))


def examine(match: Match, first: int = 0) -> dict[str, Any]:
    """The findings of a small block from replica `first` on, played on other random numbers than the match's own."""
    replicas = range(first, first + examined_at_once(match))
    match = attrs.evolve(match, seed=match.seed ^ 2)
    card = Scorecard(match, (), replicas)
    examination = Examination(match, card, trusts_built_ins=False)

    def observe(report: RoundReport) -> None:
        card.add(report.played)
        examination.observe(report)

    play(match, replicas, observe)
    return examination.findings() | {"metrics": [each.reason for each in card.measurements.values()]}


def observations(findings: Sequence[dict[str, Any]]) -> Observations:
    """The findings of several blocks, taken together."""
    evidence = [found["law"] for found in findings if found["law"]]
    signs: dict[str, Any] = {name: any(found[name] for found in findings) for name in SIGNS}
    dependence = next(filter(None, (found["dependence"] for found in findings)), None)
    return Observations(**signs, contradiction=contradiction(evidence) if evidence else None, dependence=dependence)


def facts_from(match: Match, findings: Sequence[dict[str, Any]]) -> Facts:
    return facts_of(match.master, observations(findings))
