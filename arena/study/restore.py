"""A run's scenario, read back from its manifest."""

from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from arena.errors import InputError
from arena.plugins.description import Describer, NeedsCode, Rebuilder
from arena.plugins.sources import load_file
from arena.plugins.trust import NeedsTrust, holds_text
from arena.runs.door import names_in
from arena.runs.folder import Folder
from arena.runs.sealed import as_stored
from arena.study import limits
from arena.study.converters import MOST_REPLICAS
from arena.study.manifest import describe, names_of, scenario_in
from arena.study.plan import Plan, plan
from arena.study.scenario import Scenario
from arena.study.sweeps import untrusted_sweep, with_typed_sweep

PLAIN_TEXT = ("question", "trace", "curve_points", "feed")
"""The fields of a scenario whose text is not a spec."""


class Restorer:
    """Rebuilds a run's scenario. Only with `trust` does code from the folder run, or a stored path get read."""

    def __init__(self, folder: Folder, trust: bool, supplied: Scenario | None = None) -> None:
        if trust not in (True, False):
            raise InputError(f"trust must be True or False, not {trust!r:.80}.")
        if not isinstance(supplied, Scenario | None):
            raise InputError(f"scenario must be an arena.Scenario, not {supplied!r:.80}.")
        self.folder, self.trust, self.supplied = folder, trust, supplied
        self.edited: list[str] = []
        """The user's files that were needed, and have changed since the run stored them."""
        self._module = cache(self._load)

    def plan(self, replicas: int | None = None) -> Plan:
        replicas = self.folder.manifest["looks"][-1] if replicas is None else replicas
        scenario = attrs.evolve(self._scenario(), replicas=replicas)
        planned = plan(scenario) if self.folder.release.is_current else self._plan_as_stored(scenario)
        if not self._fits(planned):
            raise InputError(f"The looks, matches or blocks in {self.folder.path}/manifest.json do not fit its game.")
        return planned

    def _plan_as_stored(self, scenario: Scenario) -> Plan:
        """Plan just the matches of another release's run. Today's rules may admit other pairs than those did."""
        try:
            planned = plan(scenario)
        except InputError as refusal:
            raise self._no_longer_played(str(refusal)) from None
        names = as_stored([names_of(*pair) for pair in zip(planned.matches, planned.points, strict=True)])
        refusals = {pair["reason"] for pair in planned.skipped}
        kept: list[int] = []
        for entry in self.folder.manifest["matches"]:
            stored_names = {key: entry[key] for key in names[0]}
            try:
                kept.append(names.index(stored_names, kept[-1] + 1 if kept else 0))
            except ValueError:
                reason = " ".join(sorted(refusals)) or f"Its scenario has no match {stored_names!r:.200}."
                raise self._no_longer_played(reason) from None
        return planned._replace(matches=[planned.matches[i] for i in kept], points=[planned.points[i] for i in kept])

    def _no_longer_played(self, reason: str) -> InputError:
        return InputError(
            f"The run {self.folder.path} is from {self.folder.release}, and the rules of play have changed since. "
            f"{reason} The run still opens and reports. To replay it, use the release that made it."
        )

    def _fits(self, planned: Plan) -> bool:
        looks, sizes = self.folder.manifest["looks"], [entry["block_size"] for entry in self.folder.manifest["matches"]]
        if len(sizes) != len(planned.matches) or not all(type(n) is int and n > 0 for n in (*looks, *sizes)):
            return False
        replicas = max(*looks, planned.scenario.replicas)
        # A later release may choose other block sizes, but not of another order.
        sized = all(size <= 8 * limits.block_size(match) for size, match in zip(sizes, planned.matches, strict=True))
        most_blocks = max(limits.MOST_BLOCKS, sum(limits.block_count(match, replicas) for match in planned.matches))
        return sized and max(looks) <= MOST_REPLICAS and sum(replicas // size for size in sizes) <= most_blocks

    def _scenario(self) -> Scenario:
        stored = self.folder.manifest["scenario"]
        if self.supplied is not None:
            _require_same(stored, describe(self.supplied)[0])
            return self.supplied
        fields = {name: self._restore(name, data) for name, data in stored.items()}
        if self.trust:
            return Scenario(**fields)
        sweep = fields.pop("sweep")
        for name, value in fields.items():
            if name not in PLAIN_TEXT and holds_text(value):
                raise NeedsTrust(name, value)
        scenario = Scenario(**fields)
        return attrs.evolve(scenario, sweep=untrusted_sweep(scenario, sweep))

    def _restore(self, field: str, data: Any) -> Any:
        try:
            return Rebuilder(self.folder.array, self._module, self.trust).rebuild(data)
        except NeedsCode as needed:
            script = self.folder.manifest["script"]
            if script is None:
                raise InputError(
                    f"The run uses '{needed}', which was defined in a notebook or a program and is not stored. "
                    "From Python, pass the scenario again: arena.replay(run, scenario=...) or arena.resume."
                ) from None
        value = getattr(with_typed_sweep(scenario_in(self._module(script))), field)
        _require_same({field: data}, {field: Describer().describe(value)})
        return value

    def _load(self, key: str) -> ModuleType:
        folder, original, home = self.folder, Path(self.folder.manifest["sources"][key]), f"sources/{key}"
        present = list(names_in(folder.path, home))
        if not self.trust:
            raise InputError(
                f"This needs the stored code of {original.name}, in {folder.path / home}. "
                "Read it, and pass --trust to run it."
            )
        # Python itself imports from that folder, so all that it could find there is checked first.
        importable = [name for name in present if folder.file(name).exists() and name.endswith(tuple(all_suffixes()))]
        listed = [name for name in folder.manifest["files"] if name.startswith(f"{home}/")]
        for name in sorted({*importable, *listed}):
            copy, current = folder.stored(name), original.parent / name.removeprefix(f"{home}/")
            if current.is_file() and (current.stat().st_size != copy.size() or current.read_bytes() != copy.read()):
                self.edited.append(f"{current} differs from its stored copy, {copy.path}")
        return load_file(folder.stored(f"{home}/{original.name}").path, stands_for=original)


def _require_same(stored: dict[str, Any], given: dict[str, Any]) -> None:
    for field, data in stored.items():
        if field not in ("replicas", "question") and given[field] != data:
            raise InputError(
                f"The scenario differs from the run's in {field}: {_names(given[field])}, not {_names(data)}."
            )


def _names(data: Any) -> str:
    if isinstance(data, list):
        return f"[{', '.join(map(_names, data))}]"
    if isinstance(data, dict) and "parameters" in data:
        name = data.get("name") or data.get("class") or data["code"]
        return str(data["label"] or f"{name}({', '.join(f'{k}={_names(v)}' for k, v in data['parameters'].items())})")
    return str(data)
