"""The worst case of a master: the exact answer or the search, and the witnesses as scenarios."""

import itertools
from typing import NamedTuple

import attrs

from arena.errors import InputError
from arena.game import solo
from arena.game.facts import Facts, facts_of
from arena.game.match import Match
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.memory import require_memory
from arena.plugins import registry
from arena.study.examination import examine, observations
from arena.study.limits import replica_memory
from arena.study.plan import plan, stated_bounds
from arena.study.probes.worst_case import exact
from arena.study.probes.worst_case.batch import Claim, play_candidates, target_of
from arena.study.probes.worst_case.search import MOST_CELLS, effort, search, shrink
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario

FRESH_REPLICAS = 1000
"""For a witness on which the master's loss is random."""


class Hunt(NamedTuple):
    witness: Scenario
    exact: bool
    note: str
    hunted: list[Claim]
    counter_examples: dict[Claim, Scenario]


def hunt(base: Scenario, force_search: bool, progress: bool = True) -> Hunt:
    """`base` has the master, the size of the game and any claims. Its adversary only examines the master."""
    if len(base.masters) > 1:
        raise InputError("A worst case is sought for one master at a time.")
    match = plan(base).matches[0]
    master, game, seed = match.master, match.game, match.seed
    if match.recorded:
        raise InputError(f"The search plays thousands of games at once, which '{master.label}' cannot.")
    if game.experts * game.rounds > MOST_CELLS:
        raise InputError(f"The search takes at most {MOST_CELLS:,} rounds times experts.")
    solo.require_synchronous(master)
    keep_freed_memory()
    findings = [examine(match)]
    target = target_of(match, observations(findings))
    population = effort(target)[0]
    rows = max(population * target.repeats, FRESH_REPLICAS if target.repeats > 1 else 1)
    require_memory(
        32 * population * game.experts * game.rounds + rows * replica_memory(match), "Use fewer experts or rounds."
    )
    solved = "it was asked for" if force_search else exact.worst_case(target, progress)
    share = 1.0 if isinstance(solved, str) else 0.3
    with progress_bar(effort(target, share)[1], progress, "Searching") as advance:
        found = search(target, seed, share, advance)
    losses = found.losses if isinstance(solved, str) else solved.losses

    def scenario(table: Array, question: str) -> Scenario:
        """The master may draw only on these losses, so it is examined on them too."""
        adversary = registry.find("adversary", "table")(losses=table, label="witness")
        witness = attrs.evolve(base, adversaries=adversary, rounds=len(table), question=question)
        facts = facts_of(master, observations([*findings, examine(plan(witness).matches[0])]))
        return attrs.evolve(witness, replicas=1 if _one_game_tells_all(match, facts) else FRESH_REPLICAS)

    counter_examples = {}
    on_witness = play_candidates(target, seed, losses[None]).pressure
    breaches = found.breaches | {claim: losses for claim, near in on_witness.items() if near[0] > 0}
    for claim, table in sorted(breaches.items()):
        for attempt, replicas in itertools.product((shrink(target, seed, claim, table), table), (1, FRESH_REPLICAS)):
            fresh = play_candidates(target._replace(repeats=replicas), seed, attempt[None], "master")
            if claim in fresh.pressure and fresh.pressure[claim][0] > 0:
                example = scenario(attempt, f"A counter-example to '{claim.name}'")
                counter_examples[claim] = attrs.evolve(example, replicas=max(replicas, example.replicas))
                break
    if isinstance(solved, str):
        note = f"This is a lower bound on the worst case, from a search, because {solved}."
    else:
        note = "This is exact over all 0/1 losses, and only a lower bound for losses in [0, 1]."
        note += f" With such losses, a search reached {found.regret:.6g}." * (found.regret > solved.regret + 1e-6)
    witness = scenario(losses, f"The worst losses found for {master.label}")
    return Hunt(witness, not isinstance(solved, str), note, found.hunted, counter_examples)


def _one_game_tells_all(match: Match, facts: Facts) -> bool:
    only_sure = all(bound.kind == "sure" for bound in stated_bounds(match))
    return only_sure and not (facts.why_no_law or facts.why_own_draws)
