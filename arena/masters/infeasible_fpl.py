"""Infeasible FPL, the yardstick of Hutter and Poland 2005: FPL that has seen the current round.

    I_t = argmin_i { eta_t s_i(<=t) + k_i - q_i }

The rate is the one that feasible FPL would use, and an informed adversary is shown feasible FPL's weights.

>>> import arena
>>> result = arena.run(masters="infeasible-fpl", adversaries="alternating", rounds=50, replicas=1)
>>> result.verdicts.select("name", "verdict").rows()
[('Corollary 3', 'holds'), ('Theorem 4', 'holds')]
"""

from typing import cast

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, noted
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Hindsight
from arena.core.steps import Steps
from arena.core.weighted import collapse
from arena.masters.fpl import FPL, State, follow
from arena.masters.fpl_theorems import PAPER


@attrs.frozen
class InfeasibleFPL(FPL):
    """FPL that sees each round's losses before it chooses: a yardstick, not a learner."""

    gives_law = FPL.gives_law
    ignores_own_draws = FPL.ignores_own_draws

    def refusal(self, game: Game) -> str | None:
        return "its losses would depend on its own forecast" if game.gradient else super().refusal(game)

    def revise(self, state: State, hindsight: Hindsight) -> Decision:
        turn, feasible, losses = hindsight
        eta = feasible.notes["rate"]
        notes = {"rate": eta, "feasible": (feasible.weights * losses).sum(axis=1)}
        parameters, uniforms = cast(Steps, self.steps_in(turn.game)).parameters, self.perturbation(state, turn)
        weights, _, choice = follow(parameters, state.totals + losses, eta, uniforms, turn.awake)
        return Decision(choice, weights, notes=notes)

    def update(self, state: State, feedback: Feedback) -> State:
        own = state.own + feedback.notes["feasible"][:, None]
        return state._replace(totals=state.totals + feedback.losses, own=own)

    def bounds(self, game: Game) -> list[Bound]:
        k = collapse(self.tune(game).k)
        return [
            Theorem(
                "Corollary 3",
                lambda s: k / noted(s, "rate"),
                "r - s <= k / eta_T",
                PAPER,
                survives={"entry"},
            ),
            Theorem(
                "Theorem 4",
                lambda s: np.exp(noted(s, "rate")) * s.last.weighted_loss[:, None],
                "l_t <= exp(eta_t) r_t",
                PAPER,
                observed=lambda s: np.reshape(noted(s, "feasible"), (-1, 1)),
            ),
        ]
