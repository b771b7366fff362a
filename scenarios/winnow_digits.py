"""Tuning Balanced Winnow online: FPL chooses among twelve settings while they all learn.

The data are the handwritten digits of E. Alpaydin and C. Kaynak (1998; UCI repository, CC BY 4.0), as
bundled with scikit-learn, which this script needs. Winnow's update ignores a feature's size, so each pixel
becomes two features: dark, and light.
"""

import attrs
import numpy as np
from sklearn.datasets import load_digits

import arena
from adversaries.dataset import Dataset

pixels, digits = load_digits(return_X_y=True)
winnow = arena.expert("winnow")

scenario = arena.Scenario(
    question="Can FPL tune Balanced Winnow's epsilon and delta online?",
    masters=["fpl:rate=self-confident", "winnow:epsilon=0.1"],
    adversaries=Dataset(rows=np.hstack([pixels > 8, pixels <= 8]), labels=digits, shuffle=True, label="digits"),
    experts=[
        attrs.evolve(winnow, epsilon=epsilon, delta=delta, label=f"epsilon {epsilon}, delta {delta}")
        for epsilon in (0.02, 0.1, 0.3, 0.5)
        for delta in (0.0, 0.1, 0.5)
    ],
    replicas=20,
)


def explain(result):
    games = result.replicas.filter(match=0)
    best = scenario.experts[games["best_expert"].mode()[0]].label
    return (
        f"FPL made {games['actual_loss'].mean():.0f} mistakes. The best setting in hindsight, most often {best}, "
        f"made {games['best_loss'].mean():.0f}."
    )
