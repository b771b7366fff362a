"""What follows for a matrix game from all of its matches together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arena.game.match import Match
from arena.game.protocols.self_play import SelfPlay
from arena.study.analysis.merging import Merged
from arena.study.examination import observations

DIFFERENT_PLAYS = (
    "The players' matches are different plays of the game, since a player takes random numbers or other data from "
    "outside its messages. The gaps and the average strategies are those of player 1's match."
)


class JointPlay(NamedTuple):
    why_not_played: str | None = None
    """Why the strategies that the players were fed are not those that were played."""
    is_one_play: bool = True

    @property
    def notes(self) -> list[str]:
        fed = [f"There are no gaps or average strategies: {self.why_not_played}."] if self.why_not_played else []
        return fed + ([] if self.is_one_play else [DIFFERENT_PLAYS])


def joint_plays(matches: Sequence[Match], merges: Sequence[Merged]) -> list[JointPlay]:
    """One for each match. The matches of a game follow each other, in the order of its players."""
    found: list[JointPlay] = []
    while len(found) < len(matches):
        protocol = matches[len(found)].game.protocol
        if isinstance(protocol, SelfPlay):
            views = slice(len(found), len(found) + len(protocol.games))
            found += [_joint_play(protocol, matches[views], merges[views])] * len(protocol.games)
        else:
            found.append(JointPlay())
    return found


def _joint_play(protocol: SelfPlay, matches: Sequence[Match], merges: Sequence[Merged]) -> JointPlay:
    refuted = (
        f"the others were fed the weights of {match.master.label}, which its draws contradict"
        for match, merged, by_weights in zip(matches, merges, protocol.counts_by_weights, strict=True)
        if by_weights and observations(merged.examined).contradiction
    )
    first, *others = map(_average_strategies, merges)
    return JointPlay(next(refuted, None), all(np.allclose(first, other, rtol=1e-12, atol=0) for other in others))


def _average_strategies(merged: Merged) -> np.ndarray:
    blocks = (record.arrays for record in merged.records())
    return np.concatenate([arrays[name] for arrays in blocks for name in arrays if name.startswith("strategy-")])
