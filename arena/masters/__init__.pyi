from .adahedge import AdaHedge as AdaHedge
from .adanormalhedge import AdaNormalHedge as AdaNormalHedge
from .aggregating import Aggregating as Aggregating
from .bandits.bandit_fpl import BanditFPL as BanditFPL
from .bandits.exp3 import Exp3 as Exp3
from .bandits.exp3_ix import Exp3IX as Exp3IX
from .bandits.exp3_p import Exp3OnGains as Exp3OnGains, Exp3P as Exp3P
from .bandits.exp4 import Exp4 as Exp4
from .bandits.semi_bandit_fpl import SemiBanditFPL as SemiBanditFPL
from .bandits.thompson import ExactThompson as ExactThompson, Thompson as Thompson
from .bandits.tsallis_inf import TsallisINF as TsallisINF
from .bandits.ucb1 import UCB1 as UCB1
from .batched import Batched as Batched
from .bayes import Bayes as Bayes
from .blum_mansour import BlumMansour as BlumMansour
from .boa import BOA as BOA
from .coin_betting import CoinBetting as CoinBetting
from .fixed_share import FixedShare as FixedShare
from .flipflop import FlipFlop as FlipFlop
from .fpl import FPL as FPL
from .ftl import FTL as FTL
from .guarded import GuardedMLPoly as GuardedMLPoly
from .hedge import Hedge as Hedge
from .hierarchy import Hierarchy as Hierarchy
from .infeasible_fpl import InfeasibleFPL as InfeasibleFPL
from .kalai_vempala import KalaiVempala as KalaiVempala
from .lazy import LazyLeader as LazyLeader, ShrinkingDartboard as ShrinkingDartboard
from .minimax import Minimax as Minimax
from .ml_poly import MLPoly as MLPoly
from .ml_prod import MLProd as MLProd
from .optimistic_hedge import OptimisticHedge as OptimisticHedge
from .other_perturbations import GaussianFPL as GaussianFPL, GumbelFPL as GumbelFPL
from .per_expert_fpl import InfeasiblePerExpertFPL as InfeasiblePerExpertFPL, PerExpertFPL as PerExpertFPL
from .regret_matching import RegretMatching as RegretMatching, RegretMatchingPlus as RegretMatchingPlus
from .squint import Squint as Squint
from .tsallis_ftrl import TsallisFTRL as TsallisFTRL
from .weighted_majority import (
    RandomisedWeightedMajority as RandomisedWeightedMajority,
    WeightedMajority as WeightedMajority,
)
from .winnow import WinnowMaster as WinnowMaster
