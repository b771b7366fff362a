"""The worst case of a master: the exact answer or the search, and the witnesses as scenarios."""

from typing import Any, NamedTuple

import attrs

from arena.errors import InputError
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.plugins import registry
from arena.study.plan import plan
from arena.study.probes.worst_case import exact
from arena.study.probes.worst_case.batch import play_candidates, repeats
from arena.study.probes.worst_case.search import MOST_CELLS, effort, search, shrink
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario

NOISY_REPLICAS = 1000


class Hunt(NamedTuple):
    witness: Scenario
    exact: bool
    note: str
    hunted: list[str]
    counter_examples: dict[str, Scenario]


def hunt(master: Any, experts: int, rounds: int, force_search: bool, seed: int, progress: bool = True) -> Hunt:
    base = Scenario(masters=master, adversaries="fair-coins", experts=experts, rounds=rounds, seed=seed)
    match = plan(base).matches[0]
    master, game = match.master, match.game
    if match.recorded:
        raise InputError(f"The search plays thousands of games at once, which '{master.label}' cannot.")
    if game.experts * game.rounds > MOST_CELLS:
        raise InputError(f"The search takes at most {MOST_CELLS:,} rounds times experts.")
    keep_freed_memory()
    reason = "it was asked for" if force_search else exact.why_not_exact(master, game)
    if reason is None:
        with progress_bar(int(exact.steps(game)), progress, "Solving") as advance:
            value, losses = exact.solve(master, game, advance)
        replayed = play_candidates(master, game, seed, losses[None])
        if abs(replayed.regret[0] - value) > 1e-9 * rounds:
            reason = "the master's weights turned out to depend on more than the loss totals and the round"
    share = 1.0 if reason else 0.3
    with progress_bar(effort(master, game, share)[1], progress, "Searching") as advance:
        found = search(master, game, seed, share, advance)
    if reason:
        losses, note = (
            found.losses,
            f"This is a lower bound on the worst case, from a search, because {reason}.",
        )
        if repeats(master) > 1:
            note += f" The master's loss is random, so the bound is itself estimated, from {NOISY_REPLICAS:,} replicas."
    else:
        note = "This is exact over all 0/1 losses, and only a lower bound for losses in [0, 1]."
        if found.regret > value + 1e-6:
            note += f" With such losses, a search reached {found.regret:.6g}."
        found.breaches.update({name: losses for name, near in replayed.pressure.items() if near[0] > 0})

    def scenario(table: Array, question: str) -> Scenario:
        adversary = registry.find("adversary", "table")(losses=table, label="witness")
        replicas = 1 if repeats(master) == 1 else NOISY_REPLICAS
        return attrs.evolve(base, adversaries=adversary, rounds=len(table), replicas=replicas, question=question)

    counter_examples = {
        name: scenario(shrink(master, game, seed, name, table), f"A counter-example to '{name}'")
        for name, table in found.breaches.items()
    }
    return Hunt(
        scenario(losses, f"The worst losses found for {master.label}"),
        not reason,
        note,
        found.hunted,
        counter_examples,
    )
