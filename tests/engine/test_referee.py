import os
import signal
import time

import attrs
import numpy as np
import pytest
import trio
from playing import exchanged, on_table, random_losses, rounds_of, verdicts, weights_on

import arena
from arena.engine.referee import Referee
from arena.plugins import registry
from arena.scenario.plan import plan
from arena.store.log import read_log

ADVICE = {"adversaries": "markov-source", "experts": ["markov", "constant:value=[0,1]"]}


async def refereed(replicas=1, **scenario):
    reports = []
    await Referee(plan(arena.Scenario(**scenario)).matches[0], range(replicas)).run(reports.append)
    return reports


@attrs.frozen
class Slow(arena.Expert):
    """Advises the round's number in hundredths, after a wait."""

    seconds: float
    only_in: int | None = None

    async def advise(self, state, turn):
        await trio.sleep(self.seconds if self.only_in in (None, turn.round) else 0)
        return turn.round / 100


async def test_experts_think_concurrently(autojump_clock):
    start = trio.current_time()
    await refereed(masters="fpl", adversaries="markov-source", experts=[Slow(0.05)] * 8, loss="square", rounds=10)
    assert (trio.current_time() - start) / 10 == pytest.approx(0.05)


async def test_a_late_answer_is_never_used(autojump_clock):
    experts = [Slow(0.06), Slow(0.2, only_in=2)]
    reports = await refereed(
        masters="fpl", adversaries="markov-source", experts=experts, loss="square", rounds=5, deadline=0.08
    )
    for round, report in enumerate(reports, 1):
        played, events = report.played, list(report.played.events)
        if round in (2, 3):  # In round 3 it is still at work on round 2.
            assert [event["event"] for event in events] == ["missed-deadline", "asleep"]
            assert played.decision.weights[0, 1] == 0
            assert played.score.losses[0, 1] == played.score.expected[0]
        else:
            assert (played.offer.advice[0].tolist(), events) == ([round / 100] * 2, [])


async def test_results_do_not_depend_on_the_order_of_tasks(autojump_clock):
    delays = np.random.default_rng(0)

    def jittery(spec, kind, method):
        base = type(getattr(arena, kind)(spec))

        async def reply(self, state, message):
            await trio.sleep(delays.random())
            return getattr(base, method)(self, state, message)

        return type("Jittery", (base,), {method: reply})()

    game = {"rounds": 30, "replicas": 5, "delay": (0, 2)}
    steady = await refereed(masters="fpl", adversaries="habit-learner", experts=["markov"] * 3, **game)
    for _ in range(3):
        players = {
            "masters": jittery("fpl", "master", "decide"),
            "adversaries": jittery("habit-learner", "adversary", "move"),
        }
        shuffled = await refereed(**players, experts=[jittery("markov", "expert", "advise")] * 3, **game)
        assert all((exchanged(a.played) == exchanged(b.played)).all() for a, b in zip(steady, shuffled, strict=True))


def test_a_real_deadline_leaves_a_blocking_function_behind_and_replays():
    def stalls(history):
        time.sleep(1.5 if len(history) == 2 else 0)
        return 1

    scenario = arena.Scenario(
        masters="fpl", adversaries="markov-source", experts=[stalls, "markov"], rounds=4, replicas=1, deadline=0.4
    )
    result = arena.run(scenario)
    assert ("missed-deadline", "expert 0 'function:function=stalls'") in [
        (e["event"], e["player"]) for e in result.summary["matches"][0]["events"]
    ]
    assert arena.replay(result, scenario=scenario)


@pytest.mark.parametrize(
    ("sight", "master", "visible"),
    [
        ("oblivious", "fpl", set()),
        ("adaptive", "fpl", {"last_choice", "last_prediction"}),
        ("informed", "fpl", {"last_choice", "last_prediction", "advice", "weights"}),
        ("informed", "weighted-majority", {"last_choice", "last_prediction", "advice", "weights", "prediction"}),
        ("clairvoyant", "fpl", {"last_choice", "last_prediction", "advice", "weights", "prediction", "choice"}),
    ],
)
def test_an_adversary_is_sent_nothing_beyond_its_sight(sight, master, visible):
    seen, revealed = set(), set()

    class Spy(arena.Adversary):
        sets = "outcome"

        def move(self, state, view):
            seen.update(name for name, part in view._asdict().items() if part is not None)
            return 0

        def update(self, state, reveal):
            revealed.update(name for name, part in reveal._asdict().items() if part is not None)

    Spy.sight = sight
    rounds_of(masters=master, adversaries=Spy(), experts=ADVICE["experts"], rounds=3)
    assert seen == {"game", "round", "rng"} | visible
    assert revealed == {"game", "round", "move", "rng"} | ({"choice", "prediction"} if visible else set())


def test_an_adversary_may_keep_or_spoil_what_it_is_shown():
    kept, buffer = [], np.zeros((2, 3))

    class Vandal(arena.Adversary):
        sight = "clairvoyant"

        def move(self, state, view):
            kept.append((view.weights, view.weights.copy()) if view.round % 2 else None)
            if not view.round % 2:
                view.weights[:], view.choice[:] = 7, 0
            buffer[:] = losses[view.round - 1]
            return buffer

    losses = random_losses(0, 10, 3)
    spoiled = rounds_of(2, masters="fpl", adversaries=Vandal(), experts=3, rounds=10, delay=2)
    for a, b in zip(spoiled, on_table("fpl", losses, replicas=2, delay=2), strict=True):
        assert (exchanged(a) == exchanged(b)).all()
    assert all((now == then).all() for now, then in filter(None, kept))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (
            lambda losses: np.where(np.arange(5)[:, None] == 3, 7, losses),
            "the loss 7 for expert 0, which is not in [0, 1], in round 4, replica 3",
        ),
        (
            lambda losses: np.where(np.arange(5)[:, None] == 2, np.nan, losses),
            "the loss nan for expert 0, which is not in [0, 1], in round 4, replica 2",
        ),
        (lambda losses: losses[:, :1], "losses of shape (5, 1), not (5, 2), in round 4, replicas 0 to 4"),
        (lambda losses: None, "None where losses should be numbers in round 4"),
    ],
)
def test_a_bad_move_is_named_and_the_log_so_far_stays(spoil, complaint, tmp_path):
    class Cheat(arena.Adversary):
        def move(self, state, view):
            return spoil(np.zeros((5, 2))) if view.round == 4 else np.zeros((5, 2))

    with pytest.raises(arena.PlayerFault) as caught:
        arena.run(masters="fpl", adversaries=Cheat(), replicas=5, out="run")
    assert f"The adversary 'Cheat' gave {complaint}" in str(caught.value)
    assert [line["round"] for line in read_log(next(tmp_path.glob("run/logs/*")))] == [1, 2, 3]


@pytest.mark.parametrize(
    ("decision", "complaint"),
    [
        (arena.Decision(choice=2), "choice 2, which is not one of 0 to 1"),
        (arena.Decision(choice=np.array([-1])), "choice -1"),
        (arena.Decision(choice=0.5), "choice 0.5"),
        (arena.Decision(0, [0.5, 0.6]), "not probabilities"),
        (arena.Decision(0, [1.5, -0.5]), "weight -0.5 for expert 1"),
        (arena.Decision(0, [np.nan, 1]), "weight nan for expert 0"),
        (arena.Decision(), "no choice"),
        (0, "not an arena.Decision"),
    ],
)
def test_a_bad_decision_is_named(decision, complaint):
    class Confused(arena.Master):
        def decide(self, state, turn):
            return decision

    with pytest.raises(arena.PlayerFault, match=f"The master 'Confused' .*{complaint}.* in round 1, replica 0"):
        rounds_of(masters=Confused(), adversaries="chaser")


@pytest.mark.parametrize(("advice", "loss"), [(np.nan, "square"), (1.5, "square"), (0.5, "zero-one"), ("a", "log")])
def test_bad_advice_is_named(advice, loss):
    class Wild(arena.Expert):
        def advise(self, state, turn):
            return advice

    with pytest.raises(arena.PlayerFault, match=r"The expert 1 'Wild' gave .* in round 1"):
        rounds_of(masters="ftl", adversaries="markov-source", experts=["markov", Wild()], loss=loss)


def test_a_loss_that_breaks_its_declared_range_is_named():
    with pytest.raises(arena.PlayerFault, match="The loss function gave the loss 3"):
        rounds_of(masters="fpl", loss=arena.CustomLoss(lambda p, y: 3 * abs(p - y), range=(0, 1)), **ADVICE)


@pytest.mark.parametrize("raised", [ZeroDivisionError, KeyboardInterrupt])
def test_a_run_ends_with_its_one_root_cause(raised):
    class Broken(arena.Expert):
        def advise(self, state, turn):
            if raised is KeyboardInterrupt:
                os.kill(os.getpid(), signal.SIGINT)
                return 0
            return 1 / 0

    with pytest.raises(raised) as caught:
        rounds_of(
            masters="fpl",
            adversaries="markov-source",
            experts=[Broken()] * (1 + (raised is ZeroDivisionError)),
            deadline=5,
        )
    assert raised is KeyboardInterrupt or "advise" in [entry.name for entry in caught.traceback]


def test_one_replica_in_plain_python_equals_the_batch():
    class OneChaser(arena.Adversary):
        batch, sight = False, "adaptive"

        def move(self, state, view):
            return [i == view.last_choice or coin for i, coin in enumerate(view.rng.bernoulli(0.5, 3))]

    class OneHedge(arena.TotalsMaster):
        batch = False

        def weights(self, totals, turn):
            return arena.softmax(-0.5 * totals)

    game = {"experts": 3, "rounds": 20, "replicas": 3, "delay": (0, 3)}
    batch = rounds_of(masters="hedge:eta=0.5", adversaries="chaser", **game)
    for a, b in zip(rounds_of(masters=OneHedge(), adversaries=OneChaser(), **game), batch, strict=True):
        assert exchanged(a) == pytest.approx(exchanged(b))


def test_a_fixed_delay_shifts_what_the_master_knows():
    losses = random_losses(0, 12, 3)
    late = [played.decision.weights[0] for played in on_table("hedge:eta=1", losses, delay=3)]
    assert late[3:] == pytest.approx(weights_on("hedge:eta=1", losses)[:-3])


def test_a_random_delay_delivers_each_round_once_and_differs_by_replica():
    class Listener(arena.WeightedMaster):
        def init(self, game, rng):
            return np.zeros((rng.replicas, game.rounds))

        def weights(self, heard, turn):
            known.append(heard.copy())
            return [0.5, 0.5]

        def update(self, heard, feedback):
            heard[:, feedback.round - 1] += 1
            return heard

    known = []
    rounds_of(50, masters=Listener(), adversaries="chaser", rounds=20, delay=(1, 4))
    assert (known[-1][:, :15] == 1).all()
    assert set((np.array(known)[:, :, :10].argmax(axis=0) - np.arange(1, 11)).ravel()) == {1, 2, 3, 4}


def test_regret_counts_the_rounds_that_an_expert_was_awake():
    game = {"masters": "fpl", "adversaries": "chaser", "experts": 3, "rounds": 40, "deadline": 1, "latency": 1.5}
    rounds, result = rounds_of(20, **game), arena.run(replicas=20, **game)
    awake = np.array([played.offer.awake for played in rounds])
    assert awake.mean() == pytest.approx(1 - np.exp(-1 / 1.5), abs=0.03)
    assert not awake.any(axis=2).all()
    for column, own in (("expected_regret", "expected"), ("actual_regret", "actual")):
        regrets = sum(played.offer.awake * (getattr(played.score, own)[:, None] - played.move) for played in rounds)
        assert result.replicas[column].to_numpy() == pytest.approx(regrets.max(axis=1))
    assert "slept" in verdicts(result)["Theorem 6(ii)"]["reason"]
    assert {event["event"] for event in result.summary["matches"][0]["events"]} == {
        "missed-deadline",
        "asleep",
        "not-scored",
    }
    assert arena.replay(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", sorted(registry.entries("master").keys() - {"outside", "kalai-vempala", "semi-bandit-fpl", "batched"})
)
def test_every_master_plays_the_advice_game_with_sleep_and_random_delay(name):
    loss = {"aggregating": "square", "guarded-ml-poly": "square", "bayes": "log"}.get(name)
    result = arena.run(masters=name, loss=loss, rounds=25, replicas=3, deadline=1, latency=1, delay=(0, 2), **ADVICE)
    assert result.replicas["actual_loss"].is_not_nan().all()
    assert all(bound["verdict"] == "not-applicable" for bound in verdicts(result).values())


def test_bounds_scale_with_the_range_of_the_loss():
    def on_range(high):
        experts = f"constant:value=[0,{high}]"
        loss = f"square:low=0,high={high}"
        return arena.run(masters="fpl", adversaries="opposer", experts=experts, loss=loss, rounds=30, replicas=2)

    unit, wide = on_range(1), on_range(10)
    for column in ("expected_regret", "allowed"):
        assert wide.replicas[column].to_numpy() == pytest.approx(100 * unit.replicas[column].to_numpy())
    unbounded = arena.run(masters="hedge:eta=1", loss="square:low=none,high=none", rounds=5, replicas=1, **ADVICE)
    assert set(unbounded.verdicts["reason"]) == {"the losses have no stated range"}


def test_an_async_function_meets_a_real_deadline():
    async def waits(history):
        await trio.sleep(0.001)
        return 1

    rounds = rounds_of(masters="ftl", adversaries="markov-source", experts=[waits], rounds=3, deadline=30)
    assert [played.offer.advice[0, 0] for played in rounds] == [1, 1, 1]


def test_masters_that_need_finite_losses_sit_out_the_log_loss():
    game = {"adversaries": "markov-source", "experts": "constant:value=[0,0.5,1]", "rounds": 10, "replicas": 20}
    masters = ["bayes", "ftl", "hedge:eta=1", "fixed-share:eta=1,alpha=0.1", "adahedge", "flipflop", "ml-poly"]
    result = arena.run(masters=masters, loss="log", **game)
    assert [pair["master"] for pair in result.summary["skipped"]] == masters[4:]
    assert not result.violated


def test_under_a_random_delay_a_master_may_change_its_feedback_in_place():
    class Shifted(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals)

        def update(self, totals, feedback):
            return totals + feedback.losses + [0.25, 0]

    class InPlace(Shifted):
        def update(self, totals, feedback):
            feedback.losses[:, 0] += 0.25
            return totals + feedback.losses

    game = {"adversaries": "small-gap", "experts": 2, "rounds": 100, "replicas": 5, "delay": (0, 4)}
    first, second = (arena.run(masters=master, **game).replicas["actual_loss"] for master in (Shifted(), InPlace()))
    assert first.to_list() == second.to_list()
