"""A claimed bound with too small a constant: it survives a simulation, and the worst case refutes it."""

import attrs
import numpy as np

import arena
from arena.masters.hedge import Hedge


@attrs.frozen
class HopefulHedge(Hedge):
    constant: float = 0.72
    """The proved constant is 1."""

    def bounds(self, game):
        formula = f"l - s <= {self.constant} sqrt(T ln n)"
        return [arena.Bound("My claim", lambda s: self.constant * np.sqrt(s.round * np.log(s.experts)), formula)]


scenario = arena.Scenario(
    question="Is my bound true?",
    masters=HopefulHedge(),
    adversaries=["alternating", "bernoulli:p=[0.1,0.1]"],
    experts=2,
    rounds=100,
    replicas=20,
)


def explain(result):
    found = arena.worst_case(HopefulHedge(), experts=2, rounds=100, out=result.path / "worst-case")
    return str(found)
