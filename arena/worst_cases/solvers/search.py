"""An evolutionary search for playbooks that hurt: the last resort, which takes any master and any bound.

Each generation keeps the best candidates for each bound, and rewrites stretches of them. Candidates share their luck
within a generation, and each generation has new luck. Where chance has a say, what is found is only a proposal.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from arena.core.messages import Sight
from arena.core.rng import stream_keys
from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.scoring.facts import why_no_expected_loss
from arena.worst_cases import playbooks
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Breach, Reached
from arena.worst_cases.play import Playbooks, Scores, affordable_replicas, propose, score
from arena.worst_cases.target import NOISY_REPEATS, Target

POPULATION = 512  # The most candidates in a generation.
NOISY_POPULATION = 96  # The same, where each is played many times.
FEWEST_CANDIDATES = 24
GENERATION_CELLS = 4 * 10**6  # Replicas times rounds times experts, in one generation.
GENERATIONS = 120  # In a full search of a short game.
NOISY_GENERATIONS = 30
SHORT_GAME = 200  # Rounds. A longer game gets fewer generations.
SURVIVORS = 16  # The best candidates for one question, which live on as parents.
SURVIVORS_OF_A_CLAIM = 3
AFTER_A_SOLVER = 0.3  # The share of the effort that is left where a solver has found the worst case on a grid.
FINAL_REPEATS = 8  # Times more games for the last leaders, since the best of many noisy means is mostly the luckiest.
MOST_SEQUENCE_CELLS = 10**6  # Rounds times experts, since a generation holds each candidate whole.


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Search for each bound. Those that allow the same adversaries, and need as many games, share a population."""
    groups = defaultdict[tuple[int, Sight], list[Bracket]](list)
    for bracket in brackets:
        groups[repeats_for(bracket), "oblivious" if bracket.bound.kind == "sure" else bracket.sight].append(bracket)
    for (times, sight), group in sorted(groups.items()):  # Cheap searches come first, since later ones start from them.
        Search(target, group, sight, times).run()


def repeats_for(bracket: Bracket) -> int:
    """Return how many games it takes to score one candidate."""
    target, bound = bracket.target, bracket.bound
    is_on_l = (
        bound.kind == "mean" and bound.metric == "regret" and not why_no_expected_loss(target.facts, bracket.sight)
    )
    is_plain = bound.kind == "sure" or (is_on_l and bracket.sight == "oblivious") or not target.facts.randomised
    return target.repeats if is_plain else NOISY_REPEATS


def sizes(target: Target, times: int, share: float = 1.0) -> tuple[int, int, int]:
    """Return the population, the games for each candidate and the generations. All are smaller for a large game."""
    share, replicas = share * target.effort, affordable_replicas(target, GENERATION_CELLS)
    most, generations = (POPULATION, GENERATIONS) if times == 1 else (NOISY_POPULATION, NOISY_GENERATIONS)
    room = most * min(1, 4 * target.effort) / (1 if target.match.master.batch else 8)
    population = int(max(FEWEST_CANDIDATES, min(replicas / times, room)))
    times = int(np.clip(replicas / population, min(4, times), times))
    return population, times, max(2, int(share * generations * min(1, SHORT_GAME / target.game.rounds)))


def evolve(
    target: Target, first: Array, select: Callable[[Array, int], list[Array]], mutate: Callable[..., Array], count: int
) -> Array:
    """Breed `count` generations from the first, and return the survivors of the last.

    `select` plays a generation with the luck of a seed and returns the survivors. `mutate` is given a generator too.
    """
    rng, candidates = np.random.default_rng(target.match.seed), first
    with progress_bar(count, target.progress, "Searching") as advance:
        for generation in range(count):
            luck = int(stream_keys(target.match.seed, f"search {generation}", range(1))[0])
            parents = select(candidates, luck)[: len(first) // 2] or [candidates[0]]
            if generation < count - 1:
                picks = rng.integers(len(parents), size=len(first) - len(parents))
                candidates = np.array([*parents, *(mutate(rng, parents[pick]) for pick in picks)])
            advance(1)
    return np.array(parents)


def fittest(fitness: Array, count: int) -> Array:
    """Return the positions of the largest distinct values, best first."""
    return np.unique(-fitness.round(10), return_index=True)[1][:count]


def note_sure(bracket: Bracket, sequences: Array, scores: Scores, seed: int) -> None:
    """Keep the tightest sequence that any search has played for a sure bound, and one that breaks it."""
    assert scores.curve is not None
    best, nearest = int(scores.tightness.argmax()), int(scores.fitness.argmax())
    attack, tightness, value = Attack.of_losses(sequences[best]), float(scores.tightness[best]), scores.value[best]
    breach = Breach(sequences[nearest].copy(), seed=seed) if scores.fitness[nearest] > 0 else None
    curve = scores.curve.max(axis=0)
    if earlier := bracket.searched:
        bracket.reached.remove(earlier)
        breach, curve = breach or earlier.breach, np.maximum(curve, np.asarray(earlier.curve))
        if earlier.tightness >= tightness:
            attack, tightness, value = earlier.attack, earlier.tightness, earlier.value
    bracket.searched = Reached(attack, tightness, breach is not None, value, breach=breach, curve=curve)
    bracket.reached.append(bracket.searched)


class Search:
    """One population of playbooks, bred for several bounds."""

    def __init__(self, target: Target, brackets: list[Bracket], sight: Sight, times: int) -> None:
        self.target, self.brackets, self.sight = target, brackets, sight
        self.aims = playbooks.aims_for(target.game, sight)
        is_a_supplement = all(each.reached and (each.grid or each.bound.kind != "sure") for each in brackets)
        has_no_question = times == 1 and all(each.claim for each in brackets) and bool(target.sequences)
        share = AFTER_A_SOLVER if is_a_supplement or has_no_question else 1
        self.population, self.times, self.generations = sizes(target, times, share)

    def run(self) -> None:
        def mutate(rng: np.random.Generator, parent: Array) -> Array:
            return playbooks.mutant(rng, parent, self.aims)

        leaders = evolve(self.target, self._founders(), self._select, mutate, self.generations)
        self.target.sequences.extend(each.searched.attack.rows[:, :-1] for each in self.brackets if each.searched)
        if all(each.bound.kind == "sure" for each in self.brackets):
            return
        leaders = leaders[: self.population // FINAL_REPEATS * 2]
        times = self.times * FINAL_REPEATS if self.times > 1 else 1
        books, every = self._play(np.array([*leaders.round(), *leaders]), 0, times)  # Of equals, the plainer is first.
        for bracket, scores in zip(self.brackets, every, strict=True):
            if bracket.bound.kind != "sure" and scores is not None:
                propose(bracket, Attack("playbook", books[scores.fitness.argmax()]))

    def _founders(self) -> Array:
        game, rng = self.target.game, np.random.default_rng([self.target.match.seed, 1])
        known = {losses.tobytes(): losses for losses in self.target.sequences if len(losses) == game.rounds}
        books = [Attack.of_losses(losses).rows for losses in known.values()][-self.population // 4 :]
        for aim in self.aims[: self.population // 4]:
            books.append(np.tile([*np.zeros(game.experts), aim], (game.rounds, 1)))
        if self.times > 1:
            books += [playbooks.change_of_leader(rng, game) for _ in range(self.population // 3)]
        books += [playbooks.founder(rng, game, self.aims) for _ in range(self.population - len(books))]
        return np.array(books)

    def _play(self, candidates: Array, luck: int, times: int) -> tuple[Array, list[Scores | None]]:
        """Return the playbooks as they were played, and their scores. The master draws as in a run with that seed."""
        books, keys = self.target.nearest_allowed(candidates), stream_keys(luck, "master", range(times))
        bounds = [bracket.bound for bracket in self.brackets]
        return books, score(self.target, bounds, self.sight, Playbooks(books, times, self.sight), keys, len(books))

    def _select(self, candidates: Array, luck: int) -> list[Array]:
        books, every = self._play(candidates, luck, self.times)
        has_question, ranked = any(each.claim is None for each in self.brackets), []
        for bracket, scores in zip(self.brackets, every, strict=True):
            if scores is None:
                continue
            count = SURVIVORS_OF_A_CLAIM if bracket.claim and has_question else min(SURVIVORS, self.population // 8)
            rankings = [scores.fitness]
            if scores.curve is not None:
                note_sure(bracket, books[:, :, :-1], scores, luck)
                rankings += [scores.curve[:, -1]] if bracket.bound.is_anytime else []
            ranked += [pair for fitness in rankings for pair in enumerate(fittest(fitness, count))]
        order = list(dict.fromkeys(position for _, position in sorted(ranked)))
        # A survivor lives on both as its recipe and as the losses that it came to.
        forms = (books, candidates) if self.sight == "oblivious" else (books,)
        return [form[position] for position in order for form in forms]
