"""A far tail on the workers."""

import pytest

import arena
from arena.running import workers


class Leaning(arena.TotalsMaster):
    batch = False

    def weights(self, totals, turn):
        return arena.softmax(-0.3 * totals)

    def bounds(self, game):
        return [arena.Bound("far", lambda tally: 1.0, kind="tail", delta=0.5)]


@pytest.mark.slow
def test_the_answer_does_not_depend_on_the_workers(monkeypatch):
    pools, pool = [], workers._start_executor
    monkeypatch.setattr(workers, "_start_executor", lambda count: pools.append(count) or pool(count))
    scenario = arena.Scenario(masters=Leaning(), adversaries="alternating", rounds=6, replicas=1100)
    one, two = (arena.estimate_tail(scenario, 1.2, "regret", progress=False, workers=count) for count in (1, 2))
    assert pools == [2] and 0 < one["probability"] < 1
    assert dict(one) == dict(two)


def test_a_bad_number_of_workers_is_refused():
    with pytest.raises(arena.InputError, match="workers must be"):
        arena.estimate_tail(arena.Scenario(masters="hedge", adversaries="alternating"), 1, workers=0)
