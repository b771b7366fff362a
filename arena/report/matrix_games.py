"""The tables and figures of a matrix game."""

from collections.abc import Iterator

import numpy as np

from arena.report.charts import INK, PALETTE, Chart, Series, numbers, told_apart
from arena.report.curves import line
from arena.report.wording import Entry, Table, amount, with_error
from arena.results.comparisons import point_of
from arena.scenario.matrix_matches import GAPS

NAMES = {
    "duality": "duality, of the averages",
    "last_duality": "duality, of the last round",
    "coarse": "coarse correlated",
    "correlated": "correlated",
}
MOST_SHOWN = 4  # Actions that are listed of an average strategy.
CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])  # Of the triangle of strategies over three actions.


def tables(summary: Entry) -> list[Table]:
    """Return the tables of gaps, average strategies and values. A game goes by its first player's match."""
    games = [(str(index), match) for index, match in enumerate(summary["matches"]) if match["play"]]
    if not games:
        return []
    shown = [name for name in NAMES if any(match["gaps"][name] for _, match in games)]
    gaps = [[index, point_of(match), *(with_error(match["gaps"][name]) for name in shown)] for index, match in games]
    averages = [[index, each["player"], _mixture(each)] for index, match in games for each in match["play"]["players"]]
    values = [
        [index, *(f"{match['play'][key]:.6g}" for key in ("reached", "value"))]
        for index, match in games
        if match["play"]["value"] is not None
    ]
    header, unit = ["#", "sweep", *map(NAMES.__getitem__, shown)], games[0][1]["play"]["unit"]
    found = [
        Table("Gaps to equilibrium, ± their standard error", header, gaps, range(2, len(header)), "gaps"),
        Table("Average strategies", ["#", "player", "share of each action"], averages, name="strategies"),
        Table(
            f"Player 1's {unit}", ["#", "at the average strategies", "exact value of the game"], values, {1, 2}, "value"
        ),
    ]
    return [table for table in found if table.rows]


def _mixture(player: Entry) -> str:
    shares = numbers(player["average"])
    heaviest = np.sort(np.argsort(-shares, kind="stable")[:MOST_SHOWN])
    rest = f"; the rest: {amount(1 - shares[heaviest].sum())}" if len(shares) > MOST_SHOWN else ""
    return "; ".join(f"{player['actions'][action]}: {amount(shares[action])}" for action in heaviest) + rest


def figures(match: Entry, index: int) -> Iterator[Chart]:
    """Yield the charts of a game's gaps and paths of play, if this is its first player's match."""
    if not match["play"]:
        return
    setting = f" ({point_of(match)})" if match["point"] else ""
    shown = [name for name in NAMES if match["gaps"][name]]
    series = [line(match, GAPS[name], NAMES[name], **told_apart(place, len(shown))) for place, name in enumerate(shown)]
    is_positive = any((numbers(each.y) > 1e-12).any() for each in series)
    if is_positive:
        series = [each._replace(y=np.where(each.y > 1e-12, each.y, np.nan)) for each in series]
    yield Chart(f"match-{index}-gaps", f"Gaps to equilibrium{setting}", "round", "gap", series, True, is_positive)
    yield from _paths(match["play"]["players"], f"match-{index}-path", setting)


def _paths(players: list[Entry], name: str, setting: str) -> Iterator[Chart]:
    """Yield the charts of the paths. The first two players with two actions share one; every other has its own."""
    drawn = {number: player for number, player in enumerate(players, 1) if player["path"]}
    pair = [number for number, player in drawn.items() if len(player["actions"]) == 2][:2]
    if len(pair) == 2:
        (x, x_label), (y, y_label) = (_first_action(number, drawn.pop(number)) for number in pair)
        yield Chart(name, f"Path of play in replica 0{setting}", x_label, y_label, _path(x, y))
    for number, player in drawn.items():
        title = f"Path of {player['player']} in replica 0{setting}"
        if len(player["actions"]) == 2:
            weights, label = _first_action(number, player)
            yield Chart(f"{name}-{number}", title, "round", label, _path(np.arange(len(weights)) + 1, weights))
        elif len(player["actions"]) == 3:
            yield _in_a_triangle(f"{name}-{number}", title, player)


def _first_action(number: int, player: Entry) -> tuple[np.ndarray, str]:
    return numbers(player["path"])[:, 0], f"player {number}'s weight on action {player['actions'][0]}"


def _in_a_triangle(name: str, title: str, player: Entry) -> Chart:
    left, right, top = (f"action {name}" if name.isdecimal() else name for name in player["actions"])
    x, y = CORNERS[[0, 1, 2, 0]].T
    outline = Series("the corners are pure actions", x, y, "#999999")
    lines = [outline, *_path(*(numbers(player["path"]) @ CORNERS).T)]
    return Chart(name, title, "", "", lines, x_ticks=[(0, left), (1, right)], y_ticks=[(CORNERS[2, 1], top)])


def _path(x: np.ndarray, y: np.ndarray) -> list[Series]:
    return [
        Series(f"rounds 1 to {len(x):,}", x, y, PALETTE[0], width=0.8),
        Series("first", x[:1], y[:1], PALETTE[2], marked=True),
        Series("last", x[-1:], y[-1:], PALETTE[1], marked=True),
        Series("mean", x.mean(keepdims=True), y.mean(keepdims=True), INK, marked=True),
    ]
