"""The calls that users make: each joins a study with its report."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, SupportsInt, Unpack

import attrs

from arena.core.game import FeedbackModel
from arena.engine.fused import Engine
from arena.errors import InputError, blame_plugin, entry_point
from arena.files import as_path
from arena.plugins.sources import load_file
from arena.report.answers import MinimaxValue, Solution, Tuning, WorstCase
from arena.report.far_tail import FarTail
from arena.report.page import write_page
from arena.report.replay import Replay
from arena.report.result import Result
from arena.running import replay as replaying, resume as resuming
from arena.running.executors import Logger, Observer
from arena.running.manifest import Restorer, scenario_in
from arena.running.run import RunOptions, start
from arena.scenario.fields import Bounds, MasterLike, MetricLike, ScenarioFields
from arena.scenario.plan import Plan
from arena.scenario.scenario import Scenario
from arena.store.folder import Folder

Place = str | os.PathLike[str]
Observers = Observer | Logger | Sequence[Observer | Logger]


@entry_point
def run(
    scenario: Scenario | Place | None = None,
    /,
    *,
    out: Place | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
    observers: Observers = (),
    engine: Engine = "auto",
    **fields: Unpack[ScenarioFields],
) -> Result:
    """Play a scenario, given as an object, a script, or the fields of Scenario, which override both.

    The run is written to `out`, by default a new folder under runs/. Each observer gets each line of the log.
    """
    options, script = RunOptions(workers, cluster, progress, observers, engine), None
    if isinstance(scenario, str | os.PathLike):
        script = load_file(as_path(scenario, "A script"))
        scenario = scenario_in(script)
    source = script.__arena_source__ if script else None
    folder, planned = start(_scenario_from(scenario, dict(fields)), out, options, source)
    # A script cannot explain a run whose players are not its own.
    keeps_players = fields.keys().isdisjoint({"masters", "adversaries", "players", "game"})
    return _reported(folder, planned, getattr(script, "explain", None) if keeps_players else None)


def _scenario_from(scenario: Scenario | None, fields: dict[str, Any]) -> Scenario:
    if scenario is None:
        return Scenario(**fields)
    if not isinstance(scenario, Scenario):
        raise InputError(f"The scenario must be an arena.Scenario or the path of a script, not {scenario!r:.80}.")
    sweep = fields.get("sweep", scenario.sweep)
    if isinstance(sweep, Mapping):  # A field that is given is no longer swept.
        fields["sweep"] = {axis: values for axis, values in sweep.items() if axis not in fields}
    return attrs.evolve(scenario, **fields)


@entry_point
def resume(
    run: Place,
    *,
    replicas: int | None = None,
    scenario: Scenario | None = None,
    trust: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
    observers: Observers = (),
    engine: Engine = "auto",
) -> Result:
    """Play the blocks that are missing or damaged. With more `replicas`, extend the study."""
    folder, options = Folder(run), RunOptions(workers, cluster, progress, observers, engine)
    if replicas is not None and not isinstance(replicas, Real):
        raise InputError(f"replicas must be a whole number, not {replicas!r:.80}.")
    with folder.distrusted():
        if folder.combines_forecasts and replicas not in (None, folder.manifest["looks"][-1]):
            raise InputError("A combination has a replica for each series. To add rows, use arena combine --continue.")
        return _reported(folder, resuming.resume(folder, replicas, Restorer(folder, trust, scenario), options))


@entry_point
def replay(
    run: Place,
    *,
    replica: int | str | None = None,
    match: int | None = None,
    scenario: Scenario | None = None,
    trust: bool = False,
    progress: bool = True,
) -> Replay:
    """Play the run again and compare. With `replica`, a number or "worst", only its block, shown in full."""
    folder, check = Folder(run), None
    with folder.distrusted():
        folder.summary()
        if folder.combines_forecasts:
            from arena.forecasting.verify import false_forecast

            check = false_forecast
        found = replaying.replay(folder, Restorer(folder, trust, scenario).plan(), replica, match, progress, check)
    return Replay(**attrs.asdict(found, recurse=False))


def load(run: Place) -> Result:
    """Open a finished run. Nothing in its folder is executed."""
    folder = Folder(run)
    with folder.distrusted():
        folder.require_whole()
        if folder.combines_forecasts:
            from arena.forecasting.result import Combination

            return Combination(folder)
        return Result(folder)


def _reported(folder: Folder, planned: Plan, explain: Callable[[Result], object] | None = None) -> Result:
    """Write a finished run's explanation and page, and return its result."""
    if folder.combines_forecasts:
        from arena.forecasting.combination import finish

        return finish(folder, planned)
    result = Result(folder)
    try:
        answer = explain(result) if explain else None
        if answer is not None:
            folder.write_explanation(str(answer))
    except Exception as error:
        blame_plugin(error, f"Raised by the script's explain(). The run itself is finished, in {folder.path}.")
        raise
    finally:
        write_page(folder)
    return result


@entry_point
def worst_case(
    master: MasterLike,
    experts: SupportsInt = 2,
    rounds: SupportsInt = 100,
    *,
    bounds: Bounds = (),
    feedback: str | FeedbackModel = "full",
    metric: MetricLike = "regret",
    exceed: float | None = None,
    deltas: float | Sequence[float] = (),
    levels: int | None = None,
    search: bool = False,
    seed: SupportsInt = 0,
    out: Place | None = None,
    progress: bool = True,
) -> WorstCase:
    """Verify or refute a master's bounds and `bounds`, and find the adversary that makes the metric largest.

    With `exceed`, also the largest probability that it reaches that value. Each adversary is saved as a run.
    The question is about all losses in [0, 1], or with `levels` about those in steps of 1 / levels alone.
    """
    base = _question(master, experts, rounds, feedback, seed, bounds=bounds, metrics=metric, deltas=deltas)
    return _saved_worst_case(base, exceed, out, levels=levels, may_solve=not search, progress=progress)


def _question(master: MasterLike, experts: Any, rounds: Any, feedback: Any, seed: Any, **more: Any) -> Scenario:
    """Return the scenario of a worst case. Its adversary only serves to examine the master."""
    game = {"experts": experts, "rounds": rounds, "feedback": feedback, "seed": seed}
    return Scenario(masters=master, adversaries="bernoulli", **game, **more)


def _saved_worst_case(base: Scenario, exceed: float | None, out: Place | None, **asked: Any) -> WorstCase:
    """Work out a worst case, and write its folder and its page."""
    from arena.worst_cases.answer import answer

    found = WorstCase(answer(base, exceed, out, run, **asked))
    write_page(Folder(found.run))
    return found


@entry_point
def solve(
    master: MasterLike,
    experts: SupportsInt = 2,
    rounds: SupportsInt = 100,
    *,
    exceed: float | None = None,
    feedback: str | FeedbackModel = "full",
    levels: int | None = None,
    seed: SupportsInt = 0,
    progress: bool = True,
) -> Solution:
    """Return the bracket of a master's worst mean regret, or with `exceed` of the probability that it is reached.

    It is against any adversary that cannot see the draw. No claim is judged, and nothing is written.
    """
    from arena.worst_cases.answer import solution

    return Solution(solution(_question(master, experts, rounds, feedback, seed), exceed, levels, progress))


@entry_point
def minimax(
    experts: SupportsInt = 2,
    rounds: SupportsInt = 100,
    *,
    exceed: float | None = None,
    levels: int | None = None,
    progress: bool = True,
) -> MinimaxValue:
    """Return the least worst-case regret that any master can guarantee, for this horizon and each shorter one.

    With `exceed`, return the least probability that the actual regret reaches it, for 0/1 losses or for those in steps
    of 1 / levels.
    """
    from arena.worst_cases.minimax import solved_game

    return MinimaxValue(solved_game(experts, rounds, exceed, levels, progress))


@entry_point
def tune(
    master: MasterLike,
    vary: Mapping[str, Sequence[float]],
    experts: SupportsInt = 2,
    rounds: SupportsInt = 100,
    *,
    bounds: Bounds = (),
    feedback: str | FeedbackModel = "full",
    metric: MetricLike = "regret",
    exceed: float | None = None,
    deltas: float | Sequence[float] = (),
    levels: int | None = None,
    search: bool = False,
    seed: SupportsInt = 0,
    out: Place | None = None,
    progress: bool = True,
) -> Tuning:
    """Seek the values of one or two parameters, each given as name: (low, high), that have the least worst case.

    The other arguments are those of `worst_case`, which is worked out and saved for the best values found.
    """
    from arena.worst_cases.tuning import tuned

    base = _question(master, experts, rounds, feedback, seed, bounds=bounds, metrics=metric, deltas=deltas)
    Folder.require_free(out)
    asked: dict[str, Any] = {"levels": levels, "may_solve": not search, "progress": progress}
    best, tuning = tuned(base, vary, exceed, **asked)
    return Tuning.of(_saved_worst_case(best, exceed, out, tuning=tuning, **asked))


@entry_point
def estimate_tail(
    scenario: Scenario, exceed: float, of: MetricLike | None = None, progress: bool = True, workers: int | None = None
) -> FarTail:
    """Estimate the probability that a quantity reaches `exceed`, with 95% limits and each bound beside it.

    `of` is "deviation" for u - l, "regret" for u - min s, or any metric, which is taken on the draws. By default it
    is the scenario's metric if that has just one, and otherwise the deviation. `workers` is as for a run, and changes
    no result.
    """
    from arena.far_tails.estimate import far_tail

    return FarTail(far_tail(scenario, exceed, of, progress, workers))
