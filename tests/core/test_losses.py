import numpy as np
import pytest

import arena


@pytest.mark.parametrize(
    ("spec", "prediction", "outcome", "value", "most"),
    [
        ("absolute:low=-1,high=3", 2.0, 0.5, 1.5, 4),
        ("square:low=-1,high=3", 2.0, 0.5, 2.25, 16),
        ("pinball:q=0.9,high=2", 0.5, 1.5, 0.9, 1.8),
        ("pinball:q=0.9,high=2", 1.5, 0.5, 0.1, 1.8),
        ("percentage:low=1,high=5", 3.0, 4.0, 0.25, 4),
    ],
)
def test_losses_with_their_ranges_and_gradients(spec, prediction, outcome, value, most):
    loss, p, y = (
        arena.Scenario(masters="ftl", adversaries="opposer", loss=spec).loss,
        np.array(prediction),
        np.array(outcome),
    )
    assert (loss(p, y), *loss.range) == pytest.approx((value, 0, most))
    assert loss.gradient(p, y) == pytest.approx((loss(p + 1e-6, y) - loss(p - 1e-6, y)) / 2e-6)
