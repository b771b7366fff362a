from . import experts as experts, masters as masters, metrics as metrics
from .api import (
    estimate_tail as estimate_tail,
    load as load,
    minimax as minimax,
    replay as replay,
    resume as resume,
    run as run,
    solve as solve,
    tune as tune,
    worst_case as worst_case,
)
from .conformance import CHECKS as CHECKS, assert_conforms as assert_conforms, check as check
from .core.bounds import Bound as Bound, Premise as Premise, Tally as Tally, Theorem as Theorem
from .core.component import as_tuple as as_tuple, between as between, parameters_of as parameters_of
from .core.countable import Countable as Countable
from .core.decisions import GridPaths as GridPaths, Oracle as Oracle
from .core.game import FeedbackModel as FeedbackModel, Game as Game
from .core.losses import (
    Absolute as Absolute,
    CustomLoss as CustomLoss,
    Log as Log,
    Loss as Loss,
    Percentage as Percentage,
    Pinball as Pinball,
    Square as Square,
    ZeroOne as ZeroOne,
)
from .core.messages import (
    Decision as Decision,
    Feedback as Feedback,
    Lesson as Lesson,
    Reveal as Reveal,
    Turn as Turn,
    View as View,
)
from .core.metric import Metric as Metric, Played as Played, RegretMetric as RegretMetric
from .core.normal_form import MatrixGame as MatrixGame
from .core.optimal import OptimalPlay as OptimalPlay
from .core.players import Adversary as Adversary, Expert as Expert, Master as Master
from .core.rng import Rng as Rng
from .core.rounds import Offer as Offer, Round as Round
from .core.steps import Steps as Steps
from .core.weighted import (
    TotalsMaster as TotalsMaster,
    WeightedMaster as WeightedMaster,
    normalise as normalise,
    softmax as softmax,
)
from .errors import ArenaError as ArenaError, InputError as InputError, PlayerFault as PlayerFault
from .forecasting.combination import combine as combine
from .forecasting.combiner import Combiner as Combiner
from .forecasting.result import Combination as Combination
from .kernels.compiler import kernel as kernel, step as step
from .kernels.layout import Array as Array, chosen as chosen, picked as picked, zeros as zeros
from .plugins.specs import adversary as adversary, expert as expert, master as master, metric as metric
from .report.answers import MinimaxValue as MinimaxValue, Solution as Solution, Tuning as Tuning, WorstCase as WorstCase
from .report.far_tail import FarTail as FarTail
from .report.replay import Replay as Replay
from .report.result import Result as Result
from .rules import solo as solo
from .rules.kinds import AdviceGame as AdviceGame, LossGame as LossGame
from .rules.matrix.tables import Matrix as Matrix
from .rules.protocol import Ask as Ask, Protocol as Protocol
from .scenario.scenario import Scenario as Scenario
from .tables.losses import read_numbers as read_numbers
from .winnow import BalancedWinnow as BalancedWinnow
from .winnow.reading.svmlight import read_svmlight as read_svmlight
