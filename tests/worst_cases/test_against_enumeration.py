"""No verdict, exact value or limit may contradict the enumeration of a tiny game, whoever wrote the master."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from worst_cases.enumeration import MASTERS, Coin, DrawsOnce, Pursuer, Scripted, every_path, mean, true_expected_losses

import arena

ROUNDS, REPLICAS = 3, 4000
ROW = st.tuples(*[st.sampled_from([0, 0.5, 1])] * 2)
ADVERSARIES = st.one_of(
    st.builds(Scripted, st.tuples(*[ROW] * ROUNDS)), st.builds(Coin, st.sampled_from([0.1, 0.5])), st.just(Pursuer())
)
NEAR = st.sampled_from([-0.3, -0.1, -0.01, 0.01, 0.1, 0.3])


def claiming(cls, *bounds):
    return type(cls.__name__, (cls,), {"bounds": lambda self, game: list(bounds)})()


def largest_expected_regret(paths, path, marginal):
    losses = path.stated if marginal else true_expected_losses(paths, path)
    return (losses.cumsum() - path.losses.cumsum(axis=0).min(axis=1)).max()


@pytest.mark.slow
@pytest.mark.parametrize("cls", MASTERS)
@settings(max_examples=6)
@given(adversary=ADVERSARIES, slack=st.tuples(*[NEAR] * 5), seed=st.integers(0, 1000))
def test_verdicts(cls, adversary, slack, seed):
    paths, handicap = every_path(cls(), adversary, ROUNDS), np.array([0.0, 0.5])
    regret = mean(paths, lambda path: path.regrets.max())
    peaks = [largest_expected_regret(paths, path, marginal=cls is DrawsOnce) for path in paths]
    pseudo = mean(paths, lambda path: path.regrets).max()
    excess = mean(paths, lambda path: (path.regrets - handicap).max())
    tail = mean(paths, lambda path: path.regrets.max() > 0.75)
    delta = float(np.clip(tail + slack[4] / 3, 0.01, 0.99))
    master = claiming(
        cls,
        arena.Bound("claim", lambda s: max(peaks) + slack[0]),
        arena.Bound("claim", lambda s: regret + slack[1], kind="mean"),
        arena.Bound("claim", lambda s: pseudo + slack[2], kind="mean", metric="pseudo-regret"),
        arena.Bound("claim", lambda s: handicap + excess + slack[3], kind="mean"),
        arena.Bound("claim", lambda s: 0.75, kind="tail", delta=delta),
    )
    game = {"rounds": ROUNDS, "replicas": REPLICAS, "seed": seed, "deltas": 0.2, "error_rate": 1e-4}
    (match,) = arena.run(masters=master, adversaries=adversary, **game).summary["matches"]
    said = [bound["verdict"] for bound in match["bounds"]]

    breaking = sum(path.probability for path, peak in zip(paths, peaks, strict=True) if peak > max(peaks) + slack[0])
    assert said[0] != ("violated" if slack[0] > 0 else "holds" if breaking > 0.005 else None)
    for verdict, margin in zip(said[1:5], [*slack[1:4], delta - tail], strict=True):
        assert verdict != ("violated" if margin >= 0 else "holds")
        assert verdict == ("holds" if margin > 0 else "violated") or abs(margin) < 0.25
    assert "violated" not in said[5:11]  # Those inequalities are theorems wherever they apply.
    for estimate in filter(None, [match["expected_regret"], match["actual_regret"]]):
        assert estimate["mean"] == pytest.approx(regret, abs=5 * estimate["standard_error"] + 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("cls", MASTERS)
def test_worst_cases(cls, monkeypatch):
    def true_regret(rows):
        return mean(every_path(cls(), Scripted(rows), len(rows)), lambda path: path.regrets.max())

    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.04)
    worst = max(map(true_regret, itertools.product(itertools.product((0, 1), repeat=2), repeat=ROUNDS)))
    found = arena.worst_case(
        claiming(cls, arena.Bound("true", lambda s: s.round), arena.Bound("false", lambda s: 0.1)), 2, ROUNDS, levels=1
    )
    witness = np.load(next((arena.load(found["run"]).path / "inputs").glob("*.npy")))
    assert found["regret"] == pytest.approx(true_regret(witness), abs=5 * (found["standard_error"] or 0) + 1e-9)
    assert found["exact"] == (cls.__name__ in ("OnTotals", "StatesItsLaw", "Forgets", "LearnsFromItsDraw"))
    assert not found["exact"] or found["regret"] == pytest.approx(worst)
    assert [violation["bound"] for violation in found["violations"]] == ["false"] * ("false" in found["hunted"])
    assert len(found["hunted"]) + len(found["not_hunted"]) == 2


@pytest.mark.slow
def test_far_tails(monkeypatch):
    monkeypatch.setattr("arena.far_tails.pilots.SETTLING_PILOTS", 2)
    adversaries, covered, reliable = [Scripted(((0, 1),) * 4), Coin(0.05), Pursuer()], [], 0
    for seed, (cls, adversary) in enumerate(itertools.product(MASTERS, adversaries)):
        truth = mean(every_path(cls(), adversary, 4), lambda path: path.regrets.max() >= 3)
        scenario = arena.Scenario(masters=cls, adversaries=adversary, rounds=4, replicas=REPLICAS, seed=seed)
        try:
            found = arena.estimate_tail(scenario, 3, "regret")
        except arena.InputError as refusal:
            assert "Tilting is not valid" in str(refusal)
            continue
        covered.append(found["low"] <= truth <= found["high"])
        reliable += found["reliable"]
        assert not found["reliable"] or found["probability"] == pytest.approx(truth, rel=0.25)
    assert (len(covered), reliable > 8) == (21, True)
    assert covered.count(False) <= 3
