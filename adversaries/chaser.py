"""An adversary that punishes the master's last choice."""

import attrs

import arena


@arena.step
def chase(noise: float, state: None, view: arena.View) -> arena.Array:
    losses = view.rng.bernoulli(noise, view.game.experts)
    if view.last_choice is not None:
        losses |= arena.chosen(view.last_choice, view.game.experts)
    return losses


@attrs.frozen
class Chaser(arena.Adversary):
    """The expert chosen last round loses 1; each other loses 1 with probability `noise`."""

    noise: float = attrs.field(default=0.5, validator=arena.between(0, 1))
    sight = "adaptive"
    remembers = 1

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps(float(self.noise), chase)
