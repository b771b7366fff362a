"""The sequence that defeats Follow the Leader."""

import arena


class ForTwoExperts(arena.Adversary):
    natural_experts = 2

    def refusal(self, game: arena.Game) -> str | None:
        return None if game.experts == 2 else f"it is defined for 2 experts, not {game.experts}"


class Alternating(ForTwoExperts):
    """(1/2, 0), (0, 1), (1, 0), (0, 1), ...: the leader always loses next. Two experts."""

    def move(self, state: None, view: arena.View) -> tuple[float, float]:
        return (0.5, 0) if view.round == 1 else (view.round % 2, 1 - view.round % 2)
