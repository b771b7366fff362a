from .adahedge import AdaHedge as AdaHedge
from .adanormalhedge import AdaNormalHedge as AdaNormalHedge
from .aggregating import Aggregating as Aggregating
from .bayes import Bayes as Bayes
from .boa import BOA as BOA
from .fixed_share import FixedShare as FixedShare
from .flipflop import FlipFlop as FlipFlop
from .fpl import FPL as FPL
from .ftl import FTL as FTL
from .hedge import Hedge as Hedge
from .hierarchy import Hierarchy as Hierarchy
from .infeasible_fpl import InfeasibleFPL as InfeasibleFPL
from .kalai_vempala import KalaiVempala as KalaiVempala
from .ml_poly import MLPoly as MLPoly
from .ml_prod import MLProd as MLProd
from .per_expert_fpl import InfeasiblePerExpertFPL as InfeasiblePerExpertFPL, PerExpertFPL as PerExpertFPL
from .squint import Squint as Squint
from .weighted_majority import (
    RandomisedWeightedMajority as RandomisedWeightedMajority,
    WeightedMajority as WeightedMajority,
)
from .winnow import WinnowMaster as WinnowMaster
