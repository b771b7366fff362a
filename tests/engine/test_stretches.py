"""Nothing that a block leaves behind depends on how many rounds its stretches have."""

import contextlib
import copy
import json
import math
import time
from collections import defaultdict

import attrs
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import arena
from arena.core.rng import Rng, stream_keys
from arena.engine import pace
from arena.errors import InputError, PlayerFault
from arena.plugins import registry
from arena.running.block import BlockInPlay, Job
from arena.running.pickling import StatePickles
from arena.scenario.plan import plan
from arena.store.folder import Block

ROUNDS = 300


@attrs.frozen
class InPlace(arena.WeightedMaster):
    """It changes its weights, its notes and the losses that it is given."""

    fouls_in: int = 0
    gives_law = True

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts) + 1 / game.experts, arena.zeros(rng.replicas, 1)

    def decide(self, state, turn):
        return self.commit(state[0] * 2 if turn.round == self.fouls_in else state[0], turn, count=state[1])

    def update(self, state, feedback):
        (weights, count), losses = state, feedback.losses
        losses *= -0.1
        weights *= np.exp(losses)
        weights /= weights.sum(axis=1, keepdims=True)
        count += 1
        return state

    def bounds(self, game):
        return [
            arena.Bound("false", lambda s: 0.1 * math.sqrt(s.round) if s.round > 140 else 999),
            arena.Bound("folded", lambda s: s.memo, fold=lambda memo, s: memo + s.last.notes["count"] + 1),
        ]


@attrs.frozen
class Counting(arena.Adversary):
    """Its move changes its state, so a round must be asked for once only."""

    fouls_in: int = 0

    def init(self, game, rng):
        return [0]

    def move(self, state, view):
        state[0] += 1
        return view.rng.uniform(view.game.experts) * (9 if view.round == self.fouls_in else state[0] % 3 / 2)


@attrs.frozen
class Reacting(arena.Adversary):
    """It learns from the choices, and aims at the weights if it sees them."""

    sight: str = "adaptive"
    fouls_in: int = 0
    fails_in: int = 0

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def move(self, counts, view):
        aim = counts / view.round if view.weights is None else view.weights
        aim = aim if view.choice is None else arena.chosen(view.choice, view.game.experts)
        return (
            aim * view.rng.uniform(view.game.experts)
            + 9 * (view.round == self.fouls_in)
            + 0 / (view.round - self.fails_in)
        )

    def update(self, counts, reveal):
        return counts + arena.chosen(reveal.choice, reveal.game.experts) * reveal.rng.uniform()[:, None]


class FalselyDeclared(arena.Adversary):
    takes_stretches = True

    def move(self, state, view):
        return view.rng.uniform(view.game.experts) / np.min(view.round)


@attrs.frozen
class Weigher(arena.WeightedMaster):
    """It gives only weights, in an array that it goes on to change. From round 150 it may have a habit."""

    habit: str = ""

    def init(self, game, rng):
        return {"totals": arena.zeros(rng.replicas, game.experts), "weights": arena.zeros(rng.replicas, game.experts)}

    def weights(self, state, turn):
        noise = turn.rng.uniform(turn.game.experts) if self.habit == "noise" and turn.round % 3 else 0
        state["weights"][:] = arena.softmax(noise - state["totals"] / 5)
        if turn.round == 153:
            state["weights"][-1] *= 2 if self.habit == "bad sum" else 1
            return state["weights"][:, : 3 if self.habit == "bad shape" else None]
        state["turn"] = turn
        return state["weights"]

    def update(self, state, feedback):
        losses = feedback.losses
        losses *= 0.5
        state["totals"] += losses
        if self.habit == "own arrays":
            state["weights"] *= 0.5
            feedback.notes["count"] = feedback.notes.get("count", 0) + 1
            state["totals"] += feedback.notes["count"] * (feedback.weights if feedback.round % 100 == 0 else 1)
        if self.habit == "turn's rng":
            state["totals"] += state["turn"].rng.uniform(10)
        if feedback.round >= 150 and self.habit in HABITS:
            state["totals"] += HABITS[self.habit](feedback)
        return state

    def bounds(self, game):
        return [
            arena.Bound("by round", lambda s: 3 * math.sqrt(s.round)),
            arena.Bound("by expert", lambda s: np.arange(s.experts) + 50 * s.round**0.5),
            arena.Bound("small loss", lambda s: 9 + s.best.clip(1) ** 0.7 + s.last.own[:, None]),
            arena.Bound("observed", lambda s: s.round, observed=lambda s: s.totals.sum(axis=1, keepdims=True) / 11),
            arena.Bound("changes its shape", lambda s: 99 if s.round % 2 else 99 + 0 * s.totals),
            arena.Bound("false", lambda s: -99 if s.round == 201 else 99),
        ]


HABITS = {
    "regrets": lambda feedback: -feedback.regrets,
    "choice": lambda feedback: arena.chosen(feedback.choice, 10) * feedback.actual[:, None],
    "copy": lambda feedback: copy.deepcopy(feedback).weights + feedback._replace(round=0).losses + feedback[2],
    "print": lambda feedback: len(repr(feedback).partition("rng=")[0]) % 2 * np.arange(10),
    "rng": lambda feedback: feedback.rng.uniform(10),
    "fails": lambda feedback: 1 / (feedback.round - 152),
}
HONEST_HABITS = ("", "noise", "regrets", "choice", "copy", "rng", "print", "own arrays", "turn's rng")


class Boasting(arena.TotalsMaster):
    gives_law = True

    def decide(self, totals, turn):
        return self.commit(arena.softmax(-totals), turn, paths=100**turn.round)


BUFFERS = {}


def buffered(predictions, outcomes):
    shape = np.broadcast_shapes(predictions.shape, outcomes.shape)
    errors = np.subtract(predictions, outcomes, out=BUFFERS.setdefault(shape, np.empty(shape, order="F")))
    return np.square(errors, out=errors)


BUFFERED = arena.CustomLoss(buffered, range=(0, 1))


def spread(played):
    return played.losses.max(axis=1) - played.own


ADVICE = {"experts": [f"constant:value=0.{digit}" for digit in range(10)], "loss": "square"}
NO_ADVERSARY = {"adversaries": (), "experts": None}
GAMES = {
    "hedge": {"masters": "hedge"},
    "hedge, by expert": {"masters": "hedge:eta=0.3,complexities=log", "adversaries": "drift"},
    "fpl": {"masters": "fpl:rate=static", "adversaries": "fair-coins"},
    "marginal law": {"masters": "fpl:draws=once"},
    "adaptive": {"masters": "fpl", "adversaries": "chaser"},
    **{sight: {"masters": InPlace(), "adversaries": Reacting(sight)} for sight in ("informed", "clairvoyant")},
    "learning adversary": {"masters": "exp3", "feedback": "bandit", "adversaries": Reacting(), "delay": (0, 2)},
    "revised": {"masters": "infeasible-fpl"},
    "unbounded": {"masters": "adahedge", "adversaries": "gaussian"},
    "bandit": {"masters": "exp3-ix", "feedback": "bandit"},
    "delay": {"masters": "hedge", "delay": (0, 3)},
    "rare sleep": {"masters": "hedge", "deadline": 7, "latency": 1},
    "advice": {"masters": "fpl:play=weights", "adversaries": "markov-source", **ADVICE},
    "gradient": {"masters": "ml-poly:play=weights", "adversaries": "recorded:outcomes=" + "011" * 100, **ADVICE}
    | {"gradient": True},
    **{
        f"forecasts, {loss}": {"masters": f"guarded-ml-poly:play={play}", "adversaries": "markov-source"}
        | ADVICE
        | {"loss": loss, "gradient": play == "weights"}
        for loss, play in (("square", "weights"), ("pinball:q=0.8", "draw"))
    },
    "loss with a buffer": {"masters": "hedge", "adversaries": "markov-source", **ADVICE, "loss": BUFFERED},
    "huge note": {"masters": Boasting()},
    "metrics": {"masters": "hedge", "metrics": ["swap", spread], "curve_points": 70},
    "metrics of the totals": {"masters": "exp3", "feedback": "bandit", "metrics": "quantile", "curve_points": 70},
    "all metrics": {"masters": "fixed-share", "adversaries": "drift", "curve_points": 70}
    | {
        "metrics": ["internal", "interval", "tracking:switches=3", "dynamic", "switching-cost", "loss-path", "quantile"]
    },
    **{
        f"folds of {master}": {"masters": master, "adversaries": "multi-scale-walk"}
        for master in ("ftl", "flipflop", "boa", "optimistic-hedge", "blum-mansour", "coin-betting", "adanormalhedge")
    },
    "users' players": {"masters": InPlace(), "adversaries": Counting()},
    "false declaration": {"masters": "hedge", "adversaries": FalselyDeclared()},
    "users' players, adaptive": {"masters": InPlace(), "adversaries": "chaser"},
    "users' weights, played": {"masters": Weigher(play="weights"), "adversaries": "drift"},
    **{f"users' weights, {habit}": {"masters": Weigher(habit)} for habit in HONEST_HABITS},
    "sleep": {"masters": "ml-poly", "deadline": 0.3, "latency": 1, "experts": 40},
    "entry": {
        "masters": "fpl:tuning=general",
        "experts": arena.Countable(enters=lambda i: i**2),
    },
    "labels": {"masters": "exp3", "feedback": "labels:p=0.5"},
    "arms": {"masters": "exp4", "feedback": "bandit", "experts": "mixtures:advice=[[1,0,0],[0.2,0.3,0.5]]"},
    "decisions": {"masters": "kalai-vempala", "decisions": "grid", "experts": None},
    "self-play": {"game": "weighted-rps", "players": [InPlace(), "fpl"], **NO_ADVERSARY},
    "alternation": {"game": "weighted-rps", "players": ["hedge", InPlace()], "alternate": True, **NO_ADVERSARY},
}


def block_of(write, replicas=3, **scenario):
    match = plan(arena.Scenario(**{"adversaries": "small-gap", "experts": 10, "rounds": ROUNDS} | scenario)).matches[0]
    return BlockInPlay([Job("run", match, Block(0, 0, range(replicas)), 2)], [write])


def contents(record):
    return json.dumps(record.facts), {name: array.tobytes() for name, array in record.arrays.items()}


@pytest.fixture
def played(monkeypatch):
    """It gives the log, the record or the error, and the lengths of the stretches."""

    def play(longest, **scenario):
        monkeypatch.setattr(pace, "SHORTEST", 2)
        monkeypatch.setattr(pace, "LONGEST", longest)
        monkeypatch.setattr(pace, "SECONDS", 1e3)
        lines, lengths = [], []
        try:
            (record,) = block_of(lines.extend, **scenario).play(
                lambda report: lengths.append(len(report.stretch.rounds))
            )
        except (PlayerFault, ZeroDivisionError) as error:
            return lines, [str(error), *getattr(error, "__notes__", ())], lengths
        return lines, contents(record), lengths

    return play


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_log_and_record_are_the_same_for_any_length(played, name):
    rng = np.random.default_rng(list(GAMES).index(name))
    for replicas in (1, int(rng.integers(2, 12))):
        scenario = GAMES[name] | {"replicas": replicas, "seed": int(rng.integers(1000))}
        lines, record, lengths = played(1, **scenario)
        assert len(lines) == ROUNDS and lengths == [1] * ROUNDS
        for longest in (int(rng.integers(2, 6)), 1000):
            *again, lengths = played(longest, **scenario)
            assert again == [lines, record] and 1 < max(lengths) <= longest


@pytest.mark.slow
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    masters=st.sampled_from(["fpl", "fpl:rate=best-loss", "fpl:rate=self-confident", "hedge:play=weights", "ftl"])
    | st.builds(Weigher, st.sampled_from(HONEST_HABITS), play=st.sampled_from(["draw", "weights"])),
    adversaries=st.sampled_from(["chaser", Reacting(), Reacting("informed"), Counting()]),
    metrics=st.sampled_from([(), "swap"]),
    replicas=st.integers(1, 9),
    seed=st.integers(0, 1000),
    longest=st.integers(2, 80),
)
def test_any_master_and_adversary_leave_the_same_for_any_length(played, longest, **scenario):
    assert played(longest, rounds=210, **scenario)[:2] == played(1, rounds=210, **scenario)[:2]


@pytest.mark.slow
@pytest.mark.parametrize("master", registry.entries("master"))
def test_no_built_in_master_changes_a_round_that_waits_to_be_measured(played, master):
    for setting in ({}, {"feedback": "bandit"}, {"adversaries": "chaser"}):
        scenario = {"masters": master, "experts": 3, "rounds": 60, "replicas": 2} | setting
        with contextlib.suppress(InputError):
            assert played(1, **scenario)[:2] == played(1000, **scenario)[:2]


def test_first_violation_of_a_built_in_bound_is_the_same(played, monkeypatch):
    monkeypatch.setattr("arena.masters.hedge.normalise", lambda odds: np.full(odds.shape, 0.1))
    _, record, _ = played(1, masters="hedge")
    assert any(bound["violation"] for bound in json.loads(record[0])["bounds"])
    assert played(7, masters="hedge")[1] == played(1000, masters="hedge")[1] == record


def fails_in_153(tally):
    return 999 + 1 / (tally.round - 153)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "logged"),
    [
        ({"masters": InPlace(fouls_in=153)}, 152),
        ({"masters": InPlace(fouls_in=153), "adversaries": "chaser"}, 152),
        ({"masters": "hedge", "adversaries": Counting(fouls_in=153)}, 152),
        ({"masters": "hedge", "adversaries": Reacting(fouls_in=153)}, 152),
        ({"masters": "hedge", "adversaries": Reacting("informed", fails_in=153)}, 152),
        ({"masters": "fpl", "adversaries": Reacting(fails_in=153)}, 152),
        *(
            ({"masters": Weigher(habit), "adversaries": adversary}, 152)
            for habit in ("bad sum", "bad shape", "fails")
            for adversary in ("small-gap", Reacting(fouls_in=155), Reacting(fails_in=155))
        ),
        ({"masters": InPlace(fouls_in=153), "adversaries": Counting(fouls_in=155)}, 152),
        ({"masters": InPlace(fouls_in=155), "bounds": [arena.Bound("failing", fails_in_153)]}, 153),
        ({"masters": InPlace(fouls_in=155), "bounds": [arena.Bound("f", fails_in_153)], "adversaries": "chaser"}, 153),
    ],
)
def test_first_error_names_its_round_and_ends_the_log(played, scenario, logged):
    lines, error, _ = played(1, **scenario)
    assert len(lines) == logged and "round 153" in " ".join(error)
    assert played(4, **scenario)[:2] == played(1000, **scenario)[:2] == (lines, error)


@pytest.mark.parametrize("adversary", ["small-gap", "chaser"])
def test_a_master_learns_each_round_after_deciding_it(played, adversary):
    calls = []

    class Spy(arena.TotalsMaster):
        def weights(self, totals, turn):
            calls.append(("decide", turn.round))
            return arena.softmax(-totals)

        def update(self, totals, feedback):
            calls.append(("learn", feedback.round))
            return totals + feedback.losses

    assert max(played(1000, masters=Spy(), adversaries=adversary, replicas=1)[2]) > 1
    assert calls[-2 * ROUNDS :] == [(call, round) for round in range(1, ROUNDS + 1) for call in ("decide", "learn")]


class Slowing(arena.TotalsMaster):
    def weights(self, totals, turn):
        time.sleep(0.02 if turn.round in (152, 153) else 0)
        return arena.softmax(-totals)


def test_a_slow_round_ends_its_stretch_and_the_moves_left_over_are_saved(monkeypatch):
    monkeypatch.setattr(pace, "SECONDS", 0.015)
    monkeypatch.setattr(pace.Pace, "stretch_from", lambda self, first: range(first, 160 if first == 151 else first + 1))
    lines, later, saved, scenario = [], [], [], {"masters": Slowing(), "adversaries": Counting(), "replicas": 1}
    whole, resumed = block_of(lines.extend, **scenario), block_of(later.extend, **scenario)

    def save(report):
        if report.stretch.rounds.start == 151:
            assert len(report.stretch.rounds) <= 2 and report.referee.rests_after(report.stretch.rounds[-1])
            saved.append(StatePickles(whole.constants()).dumps(whole.state()))

    whole.play(save)
    resumed.restore(StatePickles(resumed.constants()).loads(saved[0]))
    first = resumed.referee.round
    resumed.play()
    assert later == lines[first:]


def test_a_state_that_holds_its_feedback_can_be_saved(monkeypatch):
    class Optimist(arena.WeightedMaster):
        def init(self, game, rng):
            return arena.zeros(rng.replicas, game.experts), None

        def weights(self, state, turn):
            totals, last = state
            return arena.softmax(-totals - (0 if last is None else last.losses))

        def update(self, state, feedback):
            return state[0] + feedback.losses, feedback

    monkeypatch.setattr(pace, "SECONDS", 1e3)
    monkeypatch.setattr(pace, "SHORTEST", 2)
    block, saved = block_of(lambda lines: None, masters=Optimist()), []
    (record,) = block.play(lambda _: saved.append(StatePickles(block.constants()).dumps(block.state())))
    assert len(saved) < ROUNDS and not record.facts["master"]["read_its_draw"]


def test_alternation_measures_a_round_before_its_master_changes_it():
    results = (
        arena.run(game="weighted-rps", players=[master, "hedge"], alternate=True, rounds=20, replicas=1, metrics="swap")
        for master in (InPlace(), Copying())
    )
    assert len({result.matches.select("expected_regret", "expected_swap").row(0) for result in results}) == 1


class Copying(InPlace):
    def update(self, state, feedback):
        return super().update(copy.deepcopy(state), feedback._replace(losses=feedback.losses.copy()))


@pytest.mark.parametrize("longest", [1, 1000])
def test_metrics_and_formulas_may_keep_arrays_that_the_master_goes_on_to_change(played, longest):
    def movement(memo, tally):
        total, before = memo if tally.round > 1 else (0, tally.last.weights)
        return total + abs(tally.last.weights - before).sum(axis=1, keepdims=True), tally.last.weights

    bounds = [
        arena.Bound("moves", lambda s: 0.1 + s.memo[0], fold=movement),
        arena.Bound("path", lambda s: s.round, metric="loss-path"),
    ]
    at_the_end = arena.Bound("last", lambda s: 99 * s.last.losses.sum(axis=1, keepdims=True), kind="tail", delta=0.1)

    def findings(kind, claims):
        master = type("Boundless", (kind,), {"gives_law": True, "bounds": lambda *_: []})()
        facts, arrays = played(longest, masters=master, bounds=claims)[1]
        return json.loads(facts)["bounds"], arrays

    for claims in (bounds, [at_the_end]):
        assert findings(InPlace, claims) == findings(Copying, claims)


def test_feedback_that_reaches_the_replicas_at_different_times_is_changed_only_once():
    class Scaling(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals["sum"])

        def init(self, game, rng):
            return defaultdict(int, sum=arena.zeros(rng.replicas, game.experts))

        def update(self, totals, feedback):
            losses = feedback.losses if self.label == "in place" else feedback.losses.copy()
            losses *= 0.3
            totals["sum"] = totals["sum"] + losses + totals.default_factory()
            return totals

    masters = [Scaling(label="in place"), Scaling(label="copying")]
    result = arena.run(masters=masters, adversaries=[(0, 1)] * 30, delay=(0, 3), replicas=20)
    assert result.matches["expected_regret"].n_unique() == 1


def test_a_fold_may_keep_a_state_that_the_master_puts_in_its_notes():
    class Noting(InPlace):
        gives_law = True

        def decide(self, state, turn):
            return self.commit(state[0], turn, state={"parts": state})

        def bounds(self, game):
            def steps(memo, tally):
                count = tally.last.notes["state"]["parts"][1]
                return (memo[0] + count - memo[1] if tally.round > 1 else 0 * count), count

            return [arena.Bound("steps", lambda s: 10, observed=lambda s: s.memo[0], fold=steps)]

    verdict = arena.run(masters=Noting(), adversaries="chaser", rounds=20, replicas=1).verdicts.row(0, named=True)
    assert (verdict["verdict"], verdict["observed"]) == ("violated", 11)


def test_random_numbers_of_a_stretch_are_those_of_its_rounds():
    keys = stream_keys(3, "master", range(4))
    one_by_one = np.concatenate([Rng(keys, round).uniform(3) for round in range(7, 12)])
    assert np.array_equal(Rng(keys, 7).over(5).uniform(3), one_by_one)


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_fold_that_carries_nothing_between_rows_is_given_one_round_at_a_time(replicas):
    def late(total, tally):
        return total + (tally.round > 200) * np.ones_like(tally.best)

    claim = arena.Bound(
        "late", lambda _: 300, observed=lambda s: s.memo, fold=late, takes_stretches=True, anytime=False
    )
    result = arena.run(masters="ftl", adversaries="small-gap", bounds=claim, rounds=1000, replicas=replicas)
    (found,) = (each for each in result.summary["matches"][0]["bounds"] if each["name"] == "late")
    assert (found["verdict"], found["observed"]) == ("violated", 800)
