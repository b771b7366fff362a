"""A master that makes its own draw, in the solver and in a far tail, which both put another draw in its place."""

from collections import defaultdict

import attrs
import numpy as np
import pytest
from scipy.stats import binom

import arena

KEEPING = ["notes", "state", "notes after commit", "notes from a stream of its own"]


NOT_KEEPING = ["nowhere", "unread notes", "no notes at all"]


@attrs.frozen
class Alarmed(arena.WeightedMaster):
    """It picks expert 1 with probability `before`, and with `after` once it has done so `times` times."""

    keeps_in: str
    before: float
    times: int
    after: float
    gives_law = True

    def init(self, game, rng):
        class Memory:
            count, drawn = np.zeros(rng.replicas), None

        memory = Memory()
        memory.game, memory.inner, memory.sums = game, arena.master("hedge"), defaultdict(lambda: 0)
        memory.stream = rng.split() if "stream" in self.keeps_in else None
        return memory

    def decide(self, memory, turn):
        chance = np.where(memory.count >= self.times, self.after, self.before)
        weights = np.column_stack([1 - chance, chance])
        rng = memory.stream or turn.rng
        choice = self.commit(weights, turn).choice if "commit" in self.keeps_in else rng.choice(weights)
        memory.drawn = choice if self.keeps_in == "state" else None
        notes = {"nowhere": {}, "state": {}, "no notes at all": None}.get(self.keeps_in, {"drawn": choice})
        return arena.Decision(choice, weights, notes=notes)

    def update(self, memory, feedback):
        drawn = feedback.notes.get("drawn", memory.drawn) if self.keeps_in in KEEPING else feedback.choice
        memory.count, memory.last = memory.count + drawn, feedback._replace(notes={})
        memory.sums["rounds"] += 1
        return memory


@pytest.mark.slow
@pytest.mark.parametrize("keeps_in", KEEPING + NOT_KEEPING)
def test_a_draw_that_is_kept_gets_no_exact_answer(keeps_in, short_search):
    claim = arena.Bound("against expert 0", lambda s: np.array([3.5, 99]), kind="tail", delta=0.1)
    found = arena.worst_case(Alarmed(keeps_in, 0.5, 3, 1.0), 2, 4, bounds=claim, levels=1).bounds[0]
    if keeps_in in KEEPING:
        assert not found["exact"] and found["verdict"] != "verified"
    else:
        assert (found["verdict"], found["exact"]) == ("refuted", True)
        assert found["value"] == pytest.approx(0.5**3)


def test_a_coin_that_is_tossed_in_update_gets_no_exact_answer(short_search):
    class Tossing(Alarmed):
        def update(self, memory, feedback):
            memory.count = memory.count + feedback.rng.bernoulli(0.1)
            return memory

    assert not arena.worst_case(Tossing("nowhere", 0.5, 1, 1.0), 2, 3, exceed=2, levels=1)["exact"]


def far_tail(master, exceed, replicas=4000, **game):
    scenario = arena.Scenario(masters=master, adversaries=np.tile([0, 1], (40, 1)), replicas=replicas, **game)
    return arena.estimate_tail(scenario, exceed, "regret", workers=1)


@pytest.mark.parametrize("keeps_in", KEEPING)
@pytest.mark.parametrize("delay", [0, 2])
def test_a_draw_that_is_kept_gets_no_far_tail(keeps_in, delay):
    with pytest.raises(arena.InputError, match="keeps its own draw"):
        far_tail(Alarmed(keeps_in, 0.5, 32, 0.0), 35, delay=delay)


@pytest.mark.parametrize("keeps_in", NOT_KEEPING)
def test_a_master_that_reads_the_choice_gets_its_far_tail(keeps_in):
    found = far_tail(Alarmed(keeps_in, 0.5, 32, 0.0), 32)
    assert found["probability"] == pytest.approx(binom.sf(31, 40, 0.5), rel=0.25)
