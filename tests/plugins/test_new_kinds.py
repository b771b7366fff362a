"""A metric and a kind of game from outside the package: one file and one registration each."""

import numpy as np
import pytest

import arena

METRIC = """
import arena

class Heaviest(arena.Metric):
    def of_round(self, played):
        return played.weights.max(axis=1)
"""
GAME = """
import numpy as np
import arena

class Pricing(arena.Protocol):
    '''The adversary sets a buyer's value, expert i asks i / n, and a sale earns the price. Only the sale is seen.'''

    sets = "value"

    def expert_losses(self, turn, offered, value):
        prices = np.arange(turn.game.experts) / turn.game.experts
        return 1 - prices * (prices <= value[:, None])

    def observation(self, played, seat):
        told = super().observation(played, seat)
        if seat != "master":
            return told
        return told._replace(losses=told.losses * arena.chosen(told.choice, told.game.experts), outcome=None)
"""


def test_a_metric_from_a_package(install, cli):
    install(METRIC, metrics="heaviest = Heaviest")
    done = cli("run --master ftl --adversary bernoulli:p=[0,1] --rounds 10 --metric heaviest --out run --json")
    assert done.json["matches"][0]["metrics"]["heaviest"]["expected"]["mean"] == 9.5
    assert "heaviest" in cli("list metrics").out
    assert cli("replay run").status == 0


def test_a_kind_of_game_from_a_package(install):
    install(GAME, games="pricing = Pricing")
    told = []

    class Buyer(arena.Adversary):
        sets = "value"

        def move(self, state, view):
            return 0.6

    class Seller(arena.TotalsMaster):
        def weights(self, totals, turn):
            told.append(totals)
            return [0.25] * 4

    scenario = arena.Scenario(
        game="pricing", masters=Seller(), adversaries=[Buyer(), "chaser"], experts=4, rounds=8, metrics="dynamic"
    )
    result = arena.run(scenario)
    row = result.matches.row(0, named=True)
    assert row["expected_regret"] == row["expected_dynamic"] == pytest.approx(8 * (0.5 - 0.75 / 4))
    assert (np.count_nonzero(told[1], axis=1) == 1).all()
    assert "this game needs the value" in result.summary["skipped"][0]["reason"]
    assert arena.replay(result, scenario=scenario)
