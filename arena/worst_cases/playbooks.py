"""Random playbooks, and random changes to them. A playbook has a row for each round: n losses, and then an aim."""

import numpy as np

from arena.core.game import Game
from arena.core.messages import SIGHTS, Sight
from arena.kernels.layout import Array
from arena.plugins import registry


def aims_for(game: Game, sight: Sight) -> list[int]:
    """Return the aims that a search against this sight tries.

    A fixed sequence may aim at the heaviest experts too, since the losses that this comes to are then kept.
    """
    named = enumerate(registry.find("adversary", "playbook").aims)
    at_choices = [aim for aim, (_, needed) in named if needed in ("adaptive", "clairvoyant") and _sees(sight, needed)]
    at_weights = [] if sight == "adaptive" else list(range(-1, -max(2, game.experts), -1))
    return at_choices + at_weights


def _sees(sight: Sight, needed: Sight) -> bool:
    return SIGHTS.index(needed) <= SIGHTS.index(sight)


def random_sequences(rng: np.random.Generator, game: Game, count: int) -> Array:
    """Return patterned and random sequences of losses."""
    return np.array([founder(rng, game, [0])[:, :-1] for _ in range(count)])


def founder(rng: np.random.Generator, game: Game, aims: list[int]) -> Array:
    """Return a playbook of up to three stretches, each of one kind."""
    book = np.zeros((game.rounds, game.experts + 1))
    for start in (0, *np.sort(rng.integers(game.rounds, size=rng.integers(3)))):
        _rewrite(rng, book[start:], aims)
    if rng.random() < 0.3:
        book[0] = *rng.random(game.experts), 0
    return book


def change_of_leader(rng: np.random.Generator, game: Game) -> Array:
    """Return a playbook in which one expert is best at first, and another from some round on."""
    book = np.pad(np.ones((game.rounds, game.experts)), ((0, 0), (0, 1)))
    turn, (first, second) = rng.integers(game.rounds), rng.integers(game.experts, size=2)
    book[:turn, first] = book[turn:, second] = 0
    return book


def mutant(rng: np.random.Generator, parent: Array, aims: list[int]) -> Array:
    """Return a copy with a few stretches nudged, shifted, levelled or written anew."""
    book, rounds, experts = parent.copy(), len(parent), parent.shape[1] - 1
    for _ in range(rng.geometric(0.6)):
        start = 0 if rng.random() < 0.1 else rng.integers(rounds)
        stretch, kind = book[start : start + int((rounds + 1) ** rng.random())], rng.integers(6)
        if kind == 0 and not stretch[0, -1]:
            stretch[0, :-1] = (stretch[0, :-1] + rng.normal(size=experts) * 10 ** -rng.uniform(0, 3)).clip(0, 1)
        elif kind == 1:
            stretch[:] = np.roll(stretch, (-2, -1, 1, 2)[rng.integers(4)], axis=0)
        elif kind == 2:
            stretch[:] = stretch[-rng.integers(2)].copy()
        elif kind == 3 and (is_fixed := stretch[:, -1] == 0).any():
            stretch[is_fixed, rng.integers(experts)] = rng.integers(2)
        else:
            _rewrite(rng, stretch, aims)
    return book


def _rewrite(rng: np.random.Generator, stretch: Array, aims: list[int]) -> None:
    stretch[:] = 0
    losses, experts, kind = stretch[:, :-1], stretch.shape[1] - 1, rng.integers(6)
    if kind < 2:
        stretch[:, -1] = aims[rng.integers(len(aims))]
    elif kind == 2:
        losses[:] = rng.integers(2, size=experts)
    elif kind == 3:
        losses[:] = np.arange(experts) != rng.integers(experts)
    elif kind == 4:
        losses[:] = rng.random(losses.shape) < rng.random(experts)
    else:
        losses[:] = rng.random(experts) * rng.integers(2)
