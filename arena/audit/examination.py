"""What is found out about a master in one block: by the audit before play, and by checking its draws in play."""

from collections.abc import Sequence
from typing import Any

import attrs

from arena.audit.experiments import Audit, audit
from arena.audit.law_check import LawCheck, MarginalLawCheck, contradiction
from arena.core.declarations import arena_draws
from arena.core.match import Match
from arena.engine.referee import RoundReport, play
from arena.scenario.claims import stated_bounds
from arena.scenario.limits import block_size
from arena.scoring.facts import Facts, Observations, facts_of, why_no_expected_loss
from arena.scoring.scorecard import Scorecard
from arena.store.record import Record

CHECKED_REPLICAS = 4096
"""Of each block. To check the draws of all would add a tenth to the time of a wide game."""
MOST_EXAMINED_CELLS = 4 * 10**6
"""Rounds times replicas times experts, in a block that is played only to examine the master."""


def may_have_expected_loss(match: Match) -> bool:
    """Whether the match has an expected loss, unless the examination finds otherwise."""
    return why_no_expected_loss(facts_of(match.master, Observations()), match.adversary.sight) is None


def needs_law_check(match: Match) -> bool:
    """Whether the master states a law that its draws could contradict. A draw that Arena makes follows it anyway."""
    master, hoped = match.master, facts_of(match.master, Observations())
    is_unseen = why_no_expected_loss(hoped._replace(why_no_law=None), match.adversary.sight) is None
    is_open = not arena_draws(master) or match.game.protocol.why_unusual is not None
    return bool(master.randomised and master.gives_law and is_unseen and is_open)


class Examination:
    """Gathers what one block shows of its master."""

    def __init__(self, match: Match, card: Scorecard) -> None:
        self.match, self.has_expected, self.used_rng = match, may_have_expected_loss(match), False
        self.law: LawCheck | MarginalLawCheck | None = None
        if needs_law_check(match) and facts_of(match.master, Observations()).marginal:
            self.law = MarginalLawCheck(match.game, len(card.replicas))
        elif needs_law_check(match):
            self.law = LawCheck(match.game, min(len(card.replicas), CHECKED_REPLICAS))
        self.card, self.audit = card, Audit(Observations(), is_done=False)

    def before_play(self) -> None:
        """Audit the match, if this is its first block and no audit came with its checkpoint."""
        if self.card.replicas.start == 0 and not self.audit.is_done:
            self.audit = audit(self.match, self.card.replicas, stated_bounds(self.match))
        for label in self.card.measurements.keys() & self.audit.broken_metrics:
            self.card.measurements[label].reason = self.audit.broken_metrics[label]

    def observe(self, report: RoundReport) -> None:
        if self.law is not None:
            self.law.step(report.stretch)
        if not self.match.master.recorded:  # Its own code runs elsewhere, and not at all in a replay.
            self.used_rng |= report.took_numbers

    def record(self) -> Record:
        return Record({"master": self.findings()}, {})

    def findings(self) -> dict[str, Any]:
        """Return plain data for the block's record, once the last round has been played."""
        if self.audit.fault:
            raise self.audit.fault
        return self.audit.seen._replace(used_rng=self.used_rng)._asdict() | {"law": self.law and self.law.evidence()}


def examined_at_once(match: Match) -> int:
    """Return how many replicas `examine` plays."""
    cells = match.game.rounds * (match.game.experts + match.game.features) * (1 if match.master.batch else 16)
    return max(4, min(block_size(match), 1024, MOST_EXAMINED_CELLS // cells))


def examine(match: Match, first: int = 0) -> dict[str, Any]:
    """Return the findings of a small block from replica `first` on, played on another seed than the match's own."""
    replicas = range(first, first + examined_at_once(match))
    match = attrs.evolve(match, seed=match.seed ^ 2)
    card = Scorecard(match, (), replicas)
    examination = Examination(match, card)
    examination.before_play()

    def observe(report: RoundReport) -> None:
        card.add(report.played)
        examination.observe(report)

    play(match, replicas, observe)
    return examination.findings() | {"metrics": [each.reason for each in card.measurements.values()]}


def observations(findings: Sequence[dict[str, Any]]) -> Observations:
    """Take the findings of several blocks together."""
    seen = Observations()
    for found in findings:
        seen = seen.with_those_of(Observations(*(found[name] for name in Observations._fields)))
    evidence = [found["law"] for found in findings if found["law"]]
    return seen._replace(contradiction=contradiction(evidence) if evidence else None)


def facts_from(match: Match, findings: Sequence[dict[str, Any]]) -> Facts:
    """Return what is known of the match's master after these findings."""
    return facts_of(match.master, observations(findings))
