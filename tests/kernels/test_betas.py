"""The draws of Thompson sampling have the Beta law."""

import numpy as np
import pytest
from scipy import stats

from arena.core.rng import stream_keys
from arena.kernels.splitmix import betas, uniforms


@pytest.mark.parametrize(("first", "second"), [(1, 1), (1, 2), (7, 1), (2, 2), (3, 40), (1, 10**5), (4e5, 6e5)])
def test_the_law_is_right_and_a_near_one_is_refuted(first, second):
    numbers = uniforms(stream_keys(3, "master", range(100_000)), 1, 1)
    draws = betas(np.full_like(numbers, first), np.full_like(numbers, second), numbers)[0]
    assert stats.kstest(draws, stats.beta(first, second).cdf).pvalue > 1e-3
    assert stats.kstest(draws, stats.beta(1.03 * first, second).cdf).pvalue < 1e-3
