"""An evolutionary search for an adversary that breaks a mean or tail bound, where chance has a say.

A candidate is a playbook: losses for each round, and an aim that the allowed sight permits. Candidates share their
luck within a generation, and each generation has new luck. What is found is only a proposal for a fresh trial.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy.special import log_expit, logsumexp

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.messages import SIGHTS, Reveal, Sight, View
from arena.core.players import Adversary
from arena.core.rng import Rng, stream_keys
from arena.kernels.layout import Array
from arena.plugins import registry
from arena.progress import progress_bar
from arena.scenario.limits import replica_memory
from arena.scoring.formulas import allowed_in_the_mean
from arena.scoring.scorecard import Scorecard, metric_of
from arena.worst_cases.batch import ratios, read, rounds_with
from arena.worst_cases.search import fittest, founders, mutant
from arena.worst_cases.solutions import Attack
from arena.worst_cases.target import Target

REPEATS = 48  # The most replicas for each playbook, where chance has a say.
POPULATION = 96  # The most playbooks in a generation.
GENERATIONS = 24  # In a full search of a short game.
MOST_BYTES = 3 * 10**8  # Of all the replicas of a generation.
MOST_UNBATCHED = 128  # Replicas in a generation, of a master with batch = False.


class ProposedAttack(NamedTuple):
    attack: Attack
    tightness: float | None
    """As estimated in games that the search did not use."""


@attrs.frozen(eq=False)
class Playbooks(Adversary):
    """Plays each of several playbooks against `times` replicas."""

    books: Array
    times: int
    player: Any
    """One playbook with all their rows, which therefore has the sight and the state that any of them needs."""

    @property
    def sight(self) -> Any:  # type: ignore[override]
        return self.player.sight

    def init(self, game: Game, rng: Rng) -> Any:
        return self.player.init(game, rng)

    def move(self, state: Any, view: View) -> Any:
        return self.player.follow(self.books[:, view.round - 1].repeat(self.times, axis=0), state, view)

    def update(self, state: Any, reveal: Reveal) -> Any:
        return self.player.update(state, reveal)


def propose(
    target: Target, bound: Bound, sight: Sight, share: float = 1.0, hint: Array | None = None
) -> ProposedAttack:
    """Search for the playbook that comes nearest to breaking the bound. `hint` is a sequence known to hurt."""
    match, game, rng = target.match, target.match.game, np.random.default_rng(target.match.seed)
    takes = [needed for _, needed in registry.find("adversary", "playbook").aims]
    aims = [aim for aim, needed in enumerate(takes) if SIGHTS.index(needed) <= SIGHTS.index(sight)]
    times = REPEATS if target.facts.randomised or target.repeats > 1 else 1
    rows = min(3e6 / (game.rounds * game.experts), MOST_BYTES / replica_memory(match))
    if not match.master.batch:
        rows = min(rows, MOST_UNBATCHED)
    population = int(np.clip(rows / times, 16, POPULATION))
    times = int(np.clip(rows / population, min(4, times), times))
    generations = int(np.clip(share * GENERATIONS * min(1, 200 / game.rounds), 2, GENERATIONS))
    books = np.pad(founders(rng, game, population).clip(min=0), ((0, 0), (0, 0), (0, 1)))
    for book in books[population // 2 :]:  # One expert is best at first, and another from some round on.
        turn, (first, second) = rng.integers(game.rounds), rng.integers(game.experts, size=2)
        book[:, :-1] = 1
        book[:turn, first] = book[turn:, second] = 0
    for book, aim in zip(books, aims, strict=False):
        book[:, :-1], book[:, -1] = 0, aim
    if hint is not None:
        books[0, :, :-1] = hint
    with progress_bar(generations, target.progress, "Searching") as advance:
        for generation in range(generations):
            order = fittest(_play(target, bound, books, times, f"search {generation}")[0], population // 8)
            parents = books[order]
            picks = rng.integers(len(parents), size=population - len(parents))
            books = np.array([*parents, *(_mutant(rng, parents[pick], aims) for pick in picks)])
            advance(1)
    many = times * 8 if times > 1 else 1  # The best of many noisy means is mostly the luckiest.
    parents = np.array([*parents.round(), *parents])  # Of equals, the plainer one comes first.
    best = parents[_play(target, bound, parents, many, "final")[0].argmax()]
    best = target.nearest_allowed(best)
    return ProposedAttack(Attack("playbook", best), _play(target, bound, best[None], many * 4, "estimate")[1])


def _mutant(rng: np.random.Generator, parent: Array, aims: list[int]) -> Array:
    book, rounds = parent.copy(), len(parent)
    if rng.random() < 0.6:
        book[:, :-1] = mutant(rng, book[:, :-1]).clip(min=0)
        book[(book != parent).any(axis=1), -1] *= rng.integers(2)
    else:
        stretch = book[slice(*np.sort(rng.integers(-rounds // 4, rounds + 1 + rounds // 4, size=2)).clip(min=0))]
        if rng.random() >= 0.3:
            stretch[:, :-1] = 0
        stretch[:, -1] = rng.choice(aims)
    return book


def _play(target: Target, bound: Bound, books: Array, times: int, stream: str) -> tuple[Array, float | None]:
    """Return each playbook's fitness, and the tightness that the first one reaches."""
    match, count = attrs.evolve(target.match, metrics=()), len(books)
    books = target.nearest_allowed(books)
    player = registry.find("adversary", "playbook")(rows=books.reshape(-1, books.shape[2]))
    adversary = Playbooks(books, times, player)
    card = Scorecard(match, [bound], range(count * times))
    (checker,), metric = card.checkers, metric_of(bound)
    nearest = np.full(count * times, -np.inf)
    for played in rounds_with(match, adversary, stream_keys(match.seed, stream, range(times)), count):
        card.add(played)
        if bound.is_anytime:
            nearest = np.fmax(nearest, read(card, checker).margin)
    if metric is not None and metric.by_expert:
        regrets, totals = card.measurements[metric.label].value("actual"), card.totals.experts
        regrets, totals = (each.reshape(count, times, -1).mean(axis=1) for each in (regrets, totals))
        allowed = allowed_in_the_mean(bound, match.game, totals)
        return _finite((regrets - allowed).max(axis=1)), _known(ratios(regrets, allowed, regrets > allowed)[0])
    observed, margin, excess, _ = (each.reshape(count, times) for each in read(card, checker))
    margin = _finite(np.maximum(margin, nearest.reshape(count, times)))
    if bound.kind == "mean":
        mean = observed[:1].mean(axis=1, keepdims=True)
        return margin.mean(axis=1), _known(ratios(mean, mean - margin[0].mean(), margin[0].mean() > 0)[0])
    softness = max(0.2 * np.median(margin.std(axis=1)), 1e-3)  # A near miss counts for a little, to show the way.
    fitness = logsumexp(log_expit(margin / softness), axis=1)
    if bound.premise is not None:  # One game without it makes a trial void.
        fitness = np.where(np.isneginf(excess).any(axis=1), -1e15 * np.isneginf(excess).mean(axis=1), fitness)
    return fitness, float(checker.exceeded[:times].mean()) / (bound.delta or 1)


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, nan=-1e12).clip(-1e12, 1e12)


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
