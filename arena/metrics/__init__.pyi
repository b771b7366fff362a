from .equilibrium import Coarse as Coarse, Correlated as Correlated, Duality as Duality
from .interval import IntervalRegret as IntervalRegret
from .paths import LossPath as LossPath, Switches as Switches, SwitchingCost as SwitchingCost, WeightPath as WeightPath
from .policy import PolicyRegret as PolicyRegret
from .quantile import PseudoRegret as PseudoRegret, Quantile as Quantile
from .swap import Internal as Internal, Swap as Swap
from .tracking import Dynamic as Dynamic, Tracking as Tracking
