import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scalar
from hypothesis import given, strategies as st
from scipy import stats
from scipy.integrate import quad

import arena
from arena.core.rng import Rng, stream_keys
from arena.kernels.odds import perturbed_leader, relative_odds, sample
from arena.kernels.quadrature import integrate, quadrature_rule
from arena.kernels.splitmix import outputs


def leader_probabilities(odds):
    return integrate(odds, *quadrature_rule(len(odds)))


def odds_of(scores):
    scores = np.array(scores, dtype=float).reshape(len(scores), -1)
    return relative_odds(scores, np.ones(scores.shape[1]), np.zeros(len(scores)))


def test_splitmix_gives_its_published_outputs():
    assert outputs(np.uint64(1234567), 0, 3).tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_streams_are_uniform_and_unrelated():
    keys = stream_keys(1, "master", range(20_000))
    rng = Rng(keys, 1)
    others = [Rng(keys, 2), Rng(keys, 1, phase=1), Rng(stream_keys(2, "master", range(20_000)), 1)]
    others += [Rng(stream_keys(1, "adversary", range(20_000)), 1), rng, rng.split()]
    columns = np.column_stack([Rng(keys, 1).uniform(3), *(other.uniform() for other in others)])
    columns = np.column_stack([columns, np.roll(columns[:, 0], 1)])
    assert all(stats.kstest(column, "uniform").pvalue > 1e-4 for column in columns.T)
    assert abs(np.corrcoef(columns.T) - np.eye(columns.shape[1])).max() < 0.03
    assert stats.kstest(rng.normal(), "norm").pvalue > 1e-4


def test_odds_are_exponentials_over_the_whole_range():
    scores = np.linspace(0, 700, 100_001)
    assert odds_of(scores)[:, 0] == pytest.approx(np.exp(-scores), rel=5e-16)
    assert odds_of([0, 1e4, np.inf])[:, 0].tolist() == [1, 0, 0]
    assert np.isnan(odds_of([0, np.nan])[1, 0])


@given(st.lists(st.floats(0, 30), min_size=1, max_size=11))
def test_quadrature_equals_the_sum_over_subsets(scores):
    assert leader_probabilities(odds_of(scores))[:, 0] == pytest.approx(scalar.leader_law(scores), abs=1e-13)


@pytest.mark.parametrize("experts", [20, 40, 41, 400, 100_000])
@pytest.mark.parametrize("spread", [0.0, 3.0, 50.0])
def test_quadrature_for_any_number_of_experts(experts, spread):
    odds = odds_of(np.random.default_rng(experts).random((experts, 3)) * spread)
    weights, a = leader_probabilities(odds), odds[:, 2]
    assert weights.sum(axis=0) == pytest.approx(1, abs=1e-11)
    reach = min(1, 60 / a[1:].sum())
    integral = quad(lambda x: np.exp(np.log1p(-a[1:] * x).sum()), 0, reach, epsabs=0, epsrel=1e-11)[0]
    assert weights[0, 2] == pytest.approx(a[0] * integral, rel=1e-9)


def test_the_leader_is_the_argmin_of_the_perturbed_scores():
    rng = np.random.default_rng(0)
    scores, uniforms = 3 * rng.random((7, 5001)), rng.random((7, 5001))
    assert (perturbed_leader(odds_of(scores), uniforms) == (scores + np.log(uniforms)).argmin(axis=0)).all()


def test_sampling_never_draws_a_weight_of_zero():
    weights = np.tile([[0], [0.3], [0], [0.7 - 1e-12], [0]], 4)
    assert sample(weights, np.array([1e-16, 0.29, 0.31, 1 - 1e-16])).tolist() == [1, 1, 3, 3]


def test_kernels_work_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(Path(arena.__file__).parent, "arena", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in ("arena/kernels/__pycache__", "home"):
        Path(blocked).touch()
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    code = "import numpy, arena.kernels.scoring as s; print(s.__file__, s.all_within(numpy.ones(2), 0.0, 1.0))"
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == [str(tmp_path / "arena/kernels/scoring.py"), "True"], done.stderr
