"""The tracking regret with very many switches."""

import arena
from arena.metrics.tracking import Tracking


def test_a_switch_in_every_round_is_the_dynamic_regret_and_costs_no_more(monkeypatch):
    rows, update = set(), Tracking.update
    monkeypatch.setattr(Tracking, "update", lambda *given: rows.add(given[1].best.D.shape[1]) or update(*given))
    metrics = ["tracking:switches=1000000000", "tracking:switches=49", "dynamic"]
    table = arena.run(masters="hedge", adversaries="drift", rounds=50, replicas=3, metrics=metrics).replicas
    assert rows == {1}
    for label in metrics[:2]:
        assert (table[f"actual_{label}"] - table["actual_dynamic"]).abs().max() < 1e-12


def test_too_much_work_is_left_out_with_the_reason(monkeypatch):
    monkeypatch.setattr("arena.metrics.tracking.MOST_STEPS", 50 * 10 * 2)
    metrics = ["tracking:switches=10", "tracking:switches=11"]
    found = arena.run(masters="hedge", adversaries="drift", experts=2, rounds=50, replicas=3, metrics=metrics)
    within, beyond = (found.summary["matches"][0]["metrics"][label]["reason"] for label in metrics)
    assert (within, "allow fewer switches, or use dynamic" in beyond) == (None, True)
