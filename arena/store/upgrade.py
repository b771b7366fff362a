"""Reading what earlier releases stored. Only this file knows the numbers of the run formats.

`Folder` passes all that it reads through the functions here, so the rest of Arena sees only today's shapes. The
files on disk are not changed.

To change what a run stores, raise FORMAT, add a `Migration` for each JSON file that has changed, and add a fixture.
To change on purpose how a match is played, add a `PlayChange`.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.component import parts_of
from arena.core.match import Match
from arena.errors import InputError
from arena.kernels.guarded import ROUNDS_ASIDE
from arena.masters.bandits.thompson import Thompson
from arena.masters.bandits.ucb1 import UCB1
from arena.masters.guarded import GuardedMLPoly
from arena.store.environment import VERSION
from arena.store.record import Record

FORMAT = 4
"""The format of new runs. Every earlier one is read too."""

Content = dict[str, Any]


def numbered(content: Content) -> Content:
    """Return a JSON file's content with today's format number, unless it was read with a number of its own."""
    return {"format": FORMAT, **content}


def require_readable(content: Content, path: Path) -> None:
    """Refuse a JSON file whose format this release does not know."""
    stated = content.get("format")
    if stated not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {stated!r:.20}, and this Arena reads 1 to {FORMAT}. Upgrade Arena.")


@attrs.frozen
class Release:
    """The release of Arena that made a run. Two releases called themselves 0.1.0, so the format is part of its name."""

    version: str
    _format: int

    @classmethod
    def of(cls, manifest: Content) -> "Release":
        """Read the release from a run's manifest."""
        return cls(str(manifest["versions"]["regret-arena"]), manifest["format"])

    def __str__(self) -> str:
        return f"Arena {self.version:.40} with run format {self._format}"

    @property
    def is_current(self) -> bool:
        """Whether it is this release. The verdicts of any other were made by other rules."""
        return self == Release(VERSION, FORMAT)


# The JSON files that carry a format number.


class Migration(NamedTuple):
    """A step that brings one JSON file from a format to the next."""

    file: str
    last_format: int
    """Files of this format and of earlier ones take the step."""
    apply: Callable[[Content], Content]


def _summary_with_metrics(summary: Content) -> Content:
    """Add what format 2 brought: metrics, feedback models and self-play.

    A resume by the second release stored the result under the old number, so a second pass must change nothing.
    """
    matches = [_match_with_metrics(match) for match in summary["matches"]]
    growth = [{"metric": "regret"} | fit for fit in summary["growth"]]
    return {"metric_tournaments": {}} | summary | {"matches": matches, "growth": growth}


def _match_with_metrics(match: Content) -> Content:
    curves = match["curves"]
    regrets = [name for name in ("expected_regret", "actual_regret") if curves[name]]
    series = {name: {"mean": curves[name], "standard_error": None} for name in regrets}
    curves = curves | {"distribution": None, "means": {"rounds": curves["rounds"], "series": series}}
    if curves["bound"]:
        names = [bound["name"] for bound in match["bounds"]]
        curves["bound"] = curves["bound"] | {"position": names.index(curves["bound"]["name"])}
    bounds = [
        {"metric": "pseudo-regret" if bound["kind"] == "mean" else "regret", "against": "informed"} | bound
        for bound in match["bounds"]
    ]
    added: Content = {"metrics": {}, "feedback": "full", "gaps": None, "play": None}
    return added | match | {"bounds": bounds, "curves": curves}


def _summary_with_anytime(summary: Content) -> Content:
    """Say that no tail bound was judged for all rounds at once. Of a sure bound, that was not stored."""
    matches = [match | {"bounds": list(map(_with_anytime, match["bounds"]))} for match in summary["matches"]]
    return summary | {"matches": matches}


def _with_anytime(bound: Content) -> Content:
    return {"anytime": None if bound["kind"] == "sure" else False} | bound


def _worst_case_on_a_grid(stored: Content) -> Content:
    """The question was always about a grid of losses, and the page named the adversary by its absolute path."""
    found = stored["found"]
    adaptive, tail = found["adaptive"], found["tail"]
    if adaptive:
        adaptive = adaptive | {"why_searched": None if adaptive["exact"] else "it was not solved", "form": "actual"}
    if tail:
        tail = tail | {"adversary": f"{tail['adversary'].partition(':')[0]}:path=adversary.npy"}
    return stored | {"found": found | {"form": None, "adaptive": adaptive, "tail": tail}}


def _worst_case_as_a_bracket(stored: Content) -> Content:
    """A figure had an upper end only where it was exact, and no adversary was drawn."""
    found = stored["found"]

    def with_upper(part: Content | None, lower: str) -> Content | None:
        if part is None:
            return None
        part = {"why_searched": None if part["exact"] else "it was not solved"} | part
        grid = None if part["why_searched"] else found["levels"] or 1
        return part | {"upper": part[lower] if part["exact"] else None, "grid": grid, "why_no_upper": None}

    lowers = {"witness": "mean", "adaptive": "mean", "tail": "probability"}
    parts = {key: with_upper(found[key], lower) for key, lower in lowers.items()}
    parts["upper"] = (found["probability"] if found["tail"] else found["regret"]) if found["exact"] else None
    bounds = [with_upper(bound, "tightness") for bound in found["bounds"]]
    added: Content = {
        "bounds": bounds,
        "curve": {"rounds": [], "lower": [], "upper": []},
        "pictures": [],
        "tuning": None,
    }
    if found["minimax"]:
        added["minimax"] = found["minimax"] | {"ratio": None, "probability": None, "tail_ratio": None}
    return stored | {"found": found | parts | added}


def _with_earlier_defaults(part: Any) -> Any:
    """Give each described `guarded-ml-poly` the rule that it had before it learned to set experts aside."""
    if isinstance(part, list):
        return [_with_earlier_defaults(item) for item in part]
    if not isinstance(part, dict):
        return part
    if part.get("name") == "guarded-ml-poly" and "parameters" in part:
        spec = "guarded-ml-poly" + (":play=weights" if part["parameters"].get("play") == "weights" else "")
        return part | {"label": part["label"] or spec, "parameters": {"set_aside": None} | part["parameters"]}
    return {key: _with_earlier_defaults(item) for key, item in part.items()}


MIGRATIONS = [
    Migration("summary.json", 1, _summary_with_metrics),
    Migration("manifest.json", 2, _with_earlier_defaults),
    Migration("summary.json", 2, _summary_with_anytime),
    Migration("worst-case.json", 2, _worst_case_on_a_grid),
    Migration("worst-case.json", 3, _worst_case_as_a_bracket),
]
"""Oldest first."""


def upgraded(file: str, content: Content) -> Content:
    """Return the content of the JSON file of that name in today's shape."""
    for migration in MIGRATIONS:
        if migration.file == file and content["format"] <= migration.last_format:
            content = migration.apply(content)
    return content


# The parts of a combination of forecasts that carry no number. They have that of the manifest.


def upgraded_sheet(sheet: Content, manifest: Content) -> Content:
    """Return the texts and options of a combination's table in today's shape."""
    if manifest["format"] == 1:
        has_chosen_experts = any(note.startswith("Columns not used") for note in sheet["notes"])
        options = {
            "switches": sheet["switches"],
            "delay": manifest["scenario"]["delay"] or None,
            "use": sheet["experts"] if has_chosen_experts else None,
        }
        sheet = sheet | {"options": options, "knew": None, "layout": {"dated": sheet["date"]}}
    if manifest["format"] <= 2:
        # A date of issue then meant the last date that was known. Errors of forecasts were left out by their names.
        layout, lead = sheet["layout"], "These are bounds or errors of forecasts, and not experts: "
        left_out = [note.removeprefix(lead).removesuffix(".") for note in sheet["notes"] if note.startswith(lead)]
        exclude = [*layout.get("exclude", ()), *(name for names in left_out for name in names.split(", "))]
        layout = layout | {"issued": None, "known_through": layout.get("issued"), "exclude": exclude}
        sheet = sheet | {"layout": layout, "unused": []}
    return sheet


def upgraded_combiner(saved: Content, master: Any) -> tuple[Content, Any]:
    """Return a saved combiner, which has a format number of its own, and its master as they are today."""
    if saved["format"] > 2:
        return saved, master
    saved = {"scored": []} | saved
    if not isinstance(master, GuardedMLPoly):
        return saved, master
    described = saved["master"] | {"parameters": {"set_aside": None} | saved["master"]["parameters"]}
    added = [np.zeros((1, ROUNDS_ASIDE + 1, len(saved["experts"]))).tolist()] if saved["experts"] else []
    waiting = [entry | {"state": entry["state"] and entry["state"] + added} for entry in saved["waiting"]]
    saved = saved | {"master": described, "state": saved["state"] + added, "waiting": waiting}
    return saved, attrs.evolve(master, set_aside=None)


def implied_schedule(manifest: Content, row_count: int) -> Content | None:
    """Return the fields of a combination's schedule if the run stores none: one series, in order, with one delay."""
    if manifest["format"] > 1:
        return None
    rows = np.arange(row_count)
    waits = np.full(row_count, manifest["scenario"]["delay"])
    starts = np.array([0, row_count])
    return {"rows": rows, "starts": starts, "waits": waits, "levels": None, "names": {}, "when": rows, "sets": rows[:0]}


def upgraded_forecast_record(record: Record, manifest: Content, log: Iterable[Content]) -> Record:
    """Return a combination's record with its forecasts and weights, which format 1 kept only in the log."""
    if manifest["format"] > 1:
        return record
    experts = len(manifest["scenario"]["experts"][0]["parameters"]["columns"])
    rounds = [line["traced"][0] for line in log]
    forecasts = np.array([played.get("prediction") for played in rounds], float)
    weights = np.array([played.get("weights", [None] * experts) for played in rounds], float)
    return record._replace(arrays=record.arrays | {"forecasts": forecasts, "weights": weights})


# Play that was changed on purpose. Arena never imitates its old faults, so these matches may no longer replay.


class PlayChange(NamedTuple):
    """A change to how some matches are played, which a replay names in place of a mismatch."""

    last_release: Release
    """Runs of this release and of earlier ones were played before the change."""
    concerns: Callable[[Match, Content], bool]
    """Whether it can alter this match of the run with this manifest."""
    sentence: str


def _has_a_stored_master(match: Match, manifest: Content) -> bool:
    return any(type(part).__qualname__ in manifest["code"] for part in parts_of(match.master))


def _has_a_waiting_ucb1(match: Match, manifest: Content) -> bool:
    may_wait = match.game.longest_delay or match.experts or match.latency  # A round may be late, or not count.
    return bool(may_wait) and any(isinstance(part, UCB1) for part in parts_of(match.players))


def _sets_experts_aside(match: Match, manifest: Content) -> bool:
    """Return whether a user's subclass has inherited the new rule. The built-in itself is given its old one."""
    return any(isinstance(part, GuardedMLPoly) and part.set_aside is not None for part in parts_of(match.master))


def _has_thompson(match: Match, manifest: Content) -> bool:
    return any(isinstance(part, Thompson) for part in parts_of(match.players))


RELEASES = [Release("0.1.0", 1), Release("0.1.0", 2), Release("0.2.0", 3)]
"""The earlier ones, in order."""
PLAY_CHANGES = [
    PlayChange(RELEASES[2], _has_thompson, "Since Arena 0.3.0, thompson makes its draws by a faster method."),
    PlayChange(
        RELEASES[1],
        _sets_experts_aside,
        "Since Arena 0.2.0, a subclass of guarded-ml-poly sets hopeless experts aside.",
    ),
    PlayChange(
        RELEASES[0],
        _has_a_stored_master,
        "Since run format 2, a master that changes its feedback or its weights in place works on a copy, "
        "and weights() of a subclass of Hedge is no longer ignored.",
    ),
    PlayChange(
        RELEASES[1], _has_a_waiting_ucb1, "Since Arena 0.2.0, ucb1 tries the arms in turn while it awaits feedback."
    ),
]


def play_changes(match: Match, manifest: Content) -> list[str]:
    """Return a sentence for each change since the run's release that can alter how this match is played."""
    release = Release.of(manifest)
    since = [change for change in PLAY_CHANGES if release in RELEASES[: RELEASES.index(change.last_release) + 1]]
    return [change.sentence for change in since if change.concerns(match, manifest)]
