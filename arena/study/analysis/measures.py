"""One match's regret and metrics: their estimates, their curves, and the values that rankings use."""

from typing import Any, NamedTuple

from arena.game.match import Match
from arena.kernels.layout import Array
from arena.study.analysis.merging import Merged
from arena.study.analysis.statistics import estimate
from arena.study.plan import column_names

NO_ERRORS = dict.fromkeys(("low", "high", "standard_error"))


class Measured(NamedTuple):
    estimates: dict[str, dict[str, Any]]
    curves: dict[str, dict[str, Any]]
    ranked: dict[str, dict[str, Array]]

    def without_errors(self) -> "Measured":
        estimates = {
            label: {key: part | NO_ERRORS if isinstance(part, dict) else part for key, part in forms.items()}
            for label, forms in self.estimates.items()
        }
        return Measured(estimates, {name: curve | {"standard_error": None} for name, curve in self.curves.items()}, {})


def measure(match: Match, merged: Merged, why_no_expected: str | None, slept: bool) -> Measured:
    """It adds the metrics' columns to the merged rows. Number 0 is the regret."""
    measured, rows = Measured({}, {}, {}), merged.rows
    names = {"regret": {"expected": "expected_regret", "actual": "actual_regret"}}
    names |= {str(metric.label): column_names(metric) for metric in match.metrics}
    for number, (label, columns) in enumerate(names.items()):
        reason = merged.unmeasured.get(number) or (why_no_expected if number in merged.on_law else None)
        measured.estimates[label] = {"expected": None, "actual": None, "reason": reason}
        for form in () if reason else ["actual"] if why_no_expected else ["expected", "actual"]:
            if number:
                rows[columns[form]] = merged.values(number, form)
            measured.curves[columns[form]] = merged.curves[f"curve-{number}-{form}"].to_data()
            measured.estimates[label][form] = estimate(rows[columns[form]])
            if form == "actual" or not slept:
                measured.ranked.setdefault(label, {})[form] = rows[columns[form]]
    return measured
