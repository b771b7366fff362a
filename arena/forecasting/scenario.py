"""The scenario that plays a table."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.losses import Pinball, RealLoss
from arena.core.match import Match
from arena.core.players import Master
from arena.errors import InputError
from arena.experts.constant import AdviceTable
from arena.forecasting.forecast_game import ForecastGame
from arena.forecasting.inputs import usable_range
from arena.kernels.layout import Array
from arena.plugins import registry
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scenario.fields import LONGEST_DELAY
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario

MOST_PADDED_CELLS = 10**10
SHORTEST_TRIAL = 20  # Rounds in which a master is tried on made-up series.
LONGEST_TRIAL = 2000


def scenario_of(
    names: Sequence[str], outcomes: Array, advice: Array, game: ForecastGame, masters: Sequence[Master], **rules: Any
) -> Scenario:
    """Return the scenario for a table. `names` are the outcome's and the experts'; `rules` are loss and gradient."""
    series, rounds = len(game.starts) - 1, int(np.diff(game.starts).max())
    if series * rounds * advice.shape[1] > MOST_PADDED_CELLS:
        raise InputError(
            f"The {series:,} series are played side by side for the {rounds:,} rows of the longest. With the experts, "
            f"that is past the limit of {MOST_PADDED_CELLS:,} cells. Combine the long series apart from the short."
        )
    if game.levels is not None:
        rules["loss"] = attrs.evolve(rules["loss"], q=float(max(game.levels, key=lambda level: abs(level - 0.5))))
    return Scenario(
        question=f"Combined forecasts of {names[0]}",
        masters=masters,
        adversaries=registry.find("adversary", "recorded")(outcomes, may_withhold=True, label=names[0]),
        experts=AdviceTable(advice, names[1:], label="forecasts"),
        delay=min(int(game.waits.max()), LONGEST_DELAY),
        rounds=rounds,
        replicas=series,
        game=game,
        **rules,
    )


def keep_series_apart(
    names: Sequence[str], masters: Sequence[Master], rounds: int, loss: RealLoss, gradient: bool
) -> bool:
    """Return whether made-up series get the same forecasts in one block as each alone.

    They do not where a master keeps one count or one scale for all replicas, which does no harm with one series.
    """
    rounds = int(np.clip(rounds, SHORTEST_TRIAL, LONGEST_TRIAL))
    lengths = (rounds, rounds // 2, rounds - 2)
    rng, count = np.random.default_rng(0), sum(lengths)
    low, high = usable_range(loss) if loss.domain else (1.0, 100.0)
    sizes = np.repeat([0.05, 1.0, 0.3], lengths)[:, None]
    values = low + (high - low) * sizes * rng.random((count, len(names)))
    values[rng.random(values.shape) < 0.1] = np.nan
    levels = np.array([0.2, 0.5, 0.9]) if isinstance(loss, Pinball) else None
    game = ForecastGame(np.arange(count), np.cumsum([0, *lengths]), rng.integers(3, size=count), levels)
    trial = scenario_of(names, values[:, 0], values[:, 1:], game, masters, loss=loss, gradient=gradient)
    try:
        return all(
            np.allclose(together, _forecasts(match, range(series, series + 1))[0], rtol=1e-9, atol=0)
            for match in plan(trial).matches
            for series, together in enumerate(_forecasts(match, range(len(lengths))))
        )
    except Exception:  # Alone, a master meets only what a single series would bring.
        return False


def _forecasts(match: Match, replicas: range) -> Array:
    """Play these series together, and return their forecasts as (series, rounds)."""
    with np.errstate(all="ignore"):
        return np.array([played.decision.prediction for played in rounds_of(Seating(match, replicas))]).T
