"""Arena: prediction with expert advice, with replayable runs and verdicts on regret bounds.

These are the public names. Each is imported on first use, so that `arena --help` loads no heavy library.
"""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.api import (
        load as load,
        replay as replay,
        resume as resume,
        run as run,
        worst_case as worst_case,
    )
    from arena.errors import ArenaError as ArenaError, InputError as InputError, PlayerFault as PlayerFault
    from arena.forecasting.combination import Combination as Combination, combine as combine
    from arena.forecasting.combiner import Combiner as Combiner
    from arena.game import solo as solo
    from arena.game.bounds import Bound as Bound, Premise as Premise
    from arena.game.component import as_tuple as as_tuple, between as between
    from arena.game.countable import Countable as Countable
    from arena.game.decisions import GridPaths as GridPaths, Oracle as Oracle
    from arena.game.losses import (
        Absolute as Absolute,
        CustomLoss as CustomLoss,
        Log as Log,
        Loss as Loss,
        Percentage as Percentage,
        Pinball as Pinball,
        Square as Square,
        ZeroOne as ZeroOne,
    )
    from arena.game.messages import (
        Decision as Decision,
        Feedback as Feedback,
        Lesson as Lesson,
        Reveal as Reveal,
        Turn as Turn,
        View as View,
    )
    from arena.game.players import Adversary as Adversary, Expert as Expert, Master as Master
    from arena.game.rng import Rng as Rng
    from arena.game.rules import Game as Game
    from arena.game.scoring import Offer as Offer
    from arena.game.tally import Tally as Tally
    from arena.game.weighted import (
        TotalsMaster as TotalsMaster,
        WeightedMaster as WeightedMaster,
        normalise as normalise,
        softmax as softmax,
    )
    from arena.kernels.layout import Array as Array, chosen as chosen, zeros as zeros
    from arena.plugins.specs import adversary as adversary, expert as expert, master as master
    from arena.readers.svmlight import read_svmlight as read_svmlight
    from arena.readers.table import read_numbers as read_numbers
    from arena.report.result import Result as Result
    from arena.study.probes.conformance import CHECKS as CHECKS, assert_conforms as assert_conforms, check as check
    from arena.study.probes.far_tail.estimate import estimate_tail as estimate_tail
    from arena.study.scenario import Scenario as Scenario
    from arena.winnow import BalancedWinnow as BalancedWinnow

_PUBLIC = {
    "api": "load replay resume run worst_case",
    "errors": "ArenaError InputError PlayerFault",
    "forecasting.combination": "Combination combine",
    "forecasting.combiner": "Combiner",
    "game": "solo",
    "game.bounds": "Bound Premise",
    "game.component": "as_tuple between",
    "game.countable": "Countable",
    "game.decisions": "GridPaths Oracle",
    "game.losses": "Absolute CustomLoss Log Loss Percentage Pinball Square ZeroOne",
    "game.messages": "Decision Feedback Lesson Reveal Turn View",
    "game.players": "Adversary Expert Master",
    "game.rng": "Rng",
    "game.rules": "Game",
    "game.scoring": "Offer",
    "game.tally": "Tally",
    "game.weighted": "TotalsMaster WeightedMaster normalise softmax",
    "kernels.layout": "Array chosen zeros",
    "plugins.specs": "adversary expert master",
    "readers.svmlight": "read_svmlight",
    "readers.table": "read_numbers",
    "report.result": "Result",
    "study.probes.conformance": "CHECKS assert_conforms check",
    "study.scenario": "Scenario",
    "study.probes.far_tail.estimate": "estimate_tail",
    "winnow": "BalancedWinnow",
}
_HOMES = {name: f"arena.{module}" for module, names in _PUBLIC.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _HOMES:
        raise AttributeError(f"module 'arena' has no attribute '{name}'", name=name, obj=sys.modules[__name__])
    globals()[name] = getattr(__import__(_HOMES[name], fromlist=[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
