from . import experts as experts, masters as masters, metrics as metrics
from .api import (
    load as load,
    replay as replay,
    resume as resume,
    run as run,
    worst_case as worst_case,
)
from .errors import ArenaError as ArenaError, InputError as InputError, PlayerFault as PlayerFault
from .forecasting.combination import combine as combine
from .forecasting.combiner import Combiner as Combiner
from .forecasting.result import Combination as Combination
from .game import solo as solo
from .game.bounds import Bound as Bound, Premise as Premise, Theorem as Theorem
from .game.component import as_tuple as as_tuple, between as between
from .game.countable import Countable as Countable
from .game.decisions import GridPaths as GridPaths, Oracle as Oracle
from .game.losses import (
    Absolute as Absolute,
    CustomLoss as CustomLoss,
    Log as Log,
    Loss as Loss,
    Percentage as Percentage,
    Pinball as Pinball,
    Square as Square,
    ZeroOne as ZeroOne,
)
from .game.messages import (
    Decision as Decision,
    Feedback as Feedback,
    Lesson as Lesson,
    Reveal as Reveal,
    Turn as Turn,
    View as View,
)
from .game.metric import Metric as Metric, Played as Played, RegretMetric as RegretMetric
from .game.normal_form import MatrixGame as MatrixGame
from .game.players import Adversary as Adversary, Expert as Expert, Master as Master
from .game.protocol import Ask as Ask, Protocol as Protocol
from .game.protocols import AdviceGame as AdviceGame, LossGame as LossGame
from .game.rng import Rng as Rng
from .game.rounds import Offer as Offer, Round as Round
from .game.rules import FeedbackModel as FeedbackModel, Game as Game
from .game.steps import Steps as Steps
from .game.tally import Tally as Tally
from .game.weighted import (
    TotalsMaster as TotalsMaster,
    WeightedMaster as WeightedMaster,
    normalise as normalise,
    softmax as softmax,
)
from .games.matrix import Matrix as Matrix
from .kernels.compiler import step as step
from .kernels.layout import Array as Array, chosen as chosen, zeros as zeros
from .plugins.specs import adversary as adversary, expert as expert, master as master, metric as metric
from .readers.svmlight import read_svmlight as read_svmlight
from .readers.table import read_numbers as read_numbers
from .report.result import Result as Result
from .study.probes.far_tail.estimate import FarTail as FarTail
from .study.probes.worst_case.result import WorstCase as WorstCase
from .study.probes.conformance import CHECKS as CHECKS, assert_conforms as assert_conforms, check as check
from .study.probes.far_tail.estimate import estimate_tail as estimate_tail
from .study.replay import Replay as Replay
from .study.scenario import Scenario as Scenario
from .winnow import BalancedWinnow as BalancedWinnow
