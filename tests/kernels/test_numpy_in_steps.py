"""NumPy in a compiled step gives the very bytes that it gives in Python, or is refused."""

import numba
import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy import log1p

import arena
from arena.kernels.numpy_in_steps import Inexact, link_numpy

pytestmark = pytest.mark.slow


def compiled(function):
    link_numpy()
    return numba.njit(lambda values: function(values))


@arena.step
def functions(x):
    size = abs(x)
    of_arrays = np.exp(x), np.expm1(x), np.log(size), log1p(size), np.log2(size), np.sin(x), np.cos(x), np.tanh(x)
    return of_arrays, (np.log(size[0, 0]), np.exp(len(x)), np.exp(x[0]))


@arena.step
def reductions(x):
    marks = x > 1
    sums = x.sum(axis=1), np.sum(x, axis=-1, keepdims=True), x.mean(axis=1), marks.sum(axis=1), x[:, 0].sum()
    extremes = x.min(axis=1), x.max(1, keepdims=True), np.floor(x).argmin(axis=1), np.argmax(np.floor(x), axis=1)
    others = marks.any(axis=1), marks.all(axis=1), x.max(), x.clip(min=0.5), np.clip(x, -1, 1), x.clip(max=1) ** 2
    return sums, extremes, others, (np.where(marks, x, 0) - x.min(axis=1)[:, None],)


COMPILED = {function: compiled(function) for function in (functions, reductions)}


@pytest.mark.parametrize("function", COMPILED)
@given(replicas=st.sampled_from([1, 2, 3, 50]), experts=st.integers(1, 300), seed=st.integers(0, 99))
def test_the_bytes_are_numpys(function, replicas, experts, seed):
    values = np.asfortranarray(np.random.default_rng(seed).normal(size=(replicas, experts)) * 3)
    for ours, numpys in zip(sum(COMPILED[function](values), ()), sum(function(values), ()), strict=True):
        assert np.shape(ours) == np.shape(numpys)
        assert np.asarray(ours).tobytes() == np.asarray(numpys).tobytes()


def test_nan_spreads_as_in_numpy():
    values = np.asfortranarray([[1, np.nan, 0, np.nan], [np.inf, 2, -np.inf, 5]])
    with np.errstate(invalid="ignore"):
        for ours, numpys in zip(COMPILED[reductions](values)[1], reductions(values)[1], strict=True):
            np.testing.assert_array_equal(ours, numpys)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda x: x**1.5, r"\*\*"),
        (lambda x: x @ x.T, "@"),
        (lambda x: x.std(), "std"),
        (lambda x: np.arctan(x), "arctan"),
        (lambda x: np.linalg.norm(x), "norm"),
    ],
)
def test_what_may_round_otherwise_is_refused_with_its_line(function, named):
    with pytest.raises(Inexact, match=rf"{named}.*test_numpy_in_steps.py, line \d+"):
        compiled(arena.step(function))(np.ones((2, 2)))
