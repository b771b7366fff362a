"""Any Python callable as a metric."""

from collections.abc import Callable
from typing import Any

import attrs

from arena.core.metric import Metric, Played


@attrs.frozen
class Summed(Metric):
    """The sum over the rounds of function(played)."""

    function: Callable[[Played], Any]

    def of_round(self, played: Played) -> Any:
        return self.function(played)
