"""Running, resuming, replaying and opening runs: the study and its report, joined."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

import attrs

from arena.errors import InputError
from arena.plugins.sources import load_file
from arena.report.page import write_page
from arena.report.result import Result
from arena.runs.door import as_path
from arena.runs.folder import Folder
from arena.study import conduct, replay as replaying
from arena.study.manifest import scenario_in
from arena.study.plan import Plan
from arena.study.restore import Restorer
from arena.study.scenario import Scenario

Place = str | os.PathLike[str]


def run(
    scenario: Scenario | Place | None = None,
    /,
    *,
    out: Place | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
    **fields: Any,
) -> Result:
    """Play a scenario, given as an object, a script, or the fields of Scenario, which override both.

    The run is written to `out`, by default a new folder under runs/.
    """
    means, script = conduct.Means(workers, cluster, progress), None
    if isinstance(scenario, str | os.PathLike):
        module = load_file(as_path(scenario, "A script"))
        scenario, script = scenario_in(module), module.__arena_source__
    return _reported(*conduct.start(_scenario_from(scenario, fields), out, means, script))


def _scenario_from(scenario: Scenario | None, fields: dict[str, Any]) -> Scenario:
    if scenario is None:
        return Scenario(**fields)
    if not isinstance(scenario, Scenario):
        raise InputError(f"The scenario must be an arena.Scenario or the path of a script, not {scenario!r:.80}.")
    if isinstance(sweep := fields.get("sweep", scenario.sweep), Mapping):
        fields["sweep"] = {axis: values for axis, values in sweep.items() if axis not in fields}
    return attrs.evolve(scenario, **fields)


def resume(
    run: Place,
    *,
    replicas: int | None = None,
    scenario: Scenario | None = None,
    trust: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
) -> Result:
    """Play the blocks that are missing or damaged. With more `replicas`, extend the study."""
    folder, means = Folder(run), conduct.Means(workers, cluster, progress)
    if replicas is not None and not isinstance(replicas, Real):
        raise InputError(f"replicas must be a whole number, not {replicas!r:.80}.")
    with folder.distrusted():
        return _reported(folder, conduct.resume(folder, replicas, Restorer(folder, trust, scenario), means))


def replay(
    run: Place,
    *,
    replica: int | str | None = None,
    match: int | None = None,
    scenario: Scenario | None = None,
    trust: bool = False,
    progress: bool = True,
) -> replaying.Replay:
    """Play the run again and compare. With `replica`, a number or "worst", only its block, shown in full."""
    folder, check = Folder(run), None
    with folder.distrusted():
        folder.summary()
        if folder.combines_forecasts:
            from arena.forecasting.vouching import false_forecast

            check = false_forecast
        return replaying.replay(folder, Restorer(folder, trust, scenario).plan(), replica, match, progress, check)


def load(run: Place) -> Result:
    """Open a finished run. Nothing in its folder is executed."""
    folder = Folder(run)
    with folder.distrusted():
        folder.require_whole()
        if folder.combines_forecasts:
            from arena.forecasting.combination import Combination

            return Combination(folder)
        return Result(folder)


def _reported(folder: Folder, planned: Plan) -> Result:
    if folder.combines_forecasts:
        from arena.forecasting.combination import finish

        return finish(folder, planned)
    write_page(folder)
    return Result(folder)


def worst_case(
    master: Any,
    experts: int = 2,
    rounds: int = 100,
    *,
    search: bool = False,
    seed: int = 0,
    out: Place | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """The worst losses for a master, and any violation of its sure bounds. Each witness is saved as a run."""
    from arena.study.probes.worst_case.answer import answer

    return answer(master, experts, rounds, search, seed, out, progress, run)
