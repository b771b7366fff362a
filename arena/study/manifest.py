"""A scenario written into a run's manifest, and read back from it."""

import secrets
import time
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from arena.errors import InputError
from arena.plugins.description import Describer, NeedsCode, rebuild
from arena.plugins.sources import Source, load_file, refusing_files
from arena.runs.environment import versions
from arena.runs.folder import Folder
from arena.study.limits import block_size
from arena.study.plan import Plan, plan
from arena.study.scenario import Scenario
from arena.study.sweeps import with_typed_sweep


def scenario_in(module: ModuleType) -> Scenario:
    scenario = getattr(module, "scenario", None)
    if not isinstance(scenario, Scenario):
        raise InputError(f"{module.__file__} must define scenario = arena.Scenario(...).")
    return scenario


def describe(scenario: Scenario) -> tuple[dict[str, Any], Describer]:
    describer = Describer()
    return {
        name: describer.describe(value)
        for name, value in attrs.asdict(with_typed_sweep(scenario), recurse=False).items()
    }, describer


def write_manifest(plan: Plan, folder: Folder, script: Source | None, attachments: dict[str, bytes]) -> None:
    folder.store(attachments)
    data, describer = describe(plan.scenario)
    sources = describer.sources | ({script.key: script} if script else {})
    for key, array in describer.arrays.items():
        folder.store_array(key, array)
    for key, source in sources.items():
        folder.store({f"sources/{key}/{name}": content for name, content in source.files.items()})
    matches = [
        {
            "master": match.master.label,
            "adversary": match.adversary.label,
            "point": point,
            "block_size": block_size(match),
        }
        for match, point in zip(plan.matches, plan.points, strict=True)
    ]
    folder.write_manifest(
        {
            "id": secrets.token_hex(8),
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "scenario": data,
            "looks": [plan.scenario.replicas],
            "matches": matches,
            "versions": versions(),
            "code": describer.code,
            "script": script and script.key,
            "sources": {key: str(source.path) for key, source in sources.items()},
            "files": folder.stored_files(),
        }
    )


class Restorer:
    """Rebuilds a run's scenario. Code from the folder runs only with `trust`."""

    def __init__(self, folder: Folder, trust: bool, supplied: Scenario | None = None) -> None:
        self.folder, self.trust, self.supplied = folder, trust, supplied
        self.edited: list[str] = []
        """The user's files that were needed, and have changed since the run stored them."""
        self._module = cache(self._load)

    def plan(self, replicas: int) -> Plan:
        trusted = self.trust or self.supplied is not None
        with refusing_files(None if trusted else "Read it, and pass --trust to run it."):
            return plan(attrs.evolve(self._scenario(), replicas=replicas))

    def _scenario(self) -> Scenario:
        stored = self.folder.manifest["scenario"]
        if self.supplied is not None:
            self._require_same(stored, describe(self.supplied)[0])
            return self.supplied
        return Scenario(**{name: self._restore(name, data) for name, data in stored.items()})

    def _restore(self, field: str, data: Any) -> Any:
        try:
            return rebuild(data, self.folder.array, self._module)
        except NeedsCode as needed:
            script = self.folder.manifest["script"]
            if script is None:
                raise InputError(
                    f"The run uses '{needed}', which was defined in a notebook or a program and is not stored. "
                    "From Python, pass the scenario again: arena.replay(run, scenario=...) or arena.resume."
                ) from None
        value = getattr(with_typed_sweep(scenario_in(self._module(script))), field)
        self._require_same({field: data}, {field: _described(value)})
        return value

    def _load(self, key: str) -> ModuleType:
        original = Path(self.folder.manifest["sources"][key])
        if not self.trust:
            raise InputError(
                f"This needs the stored code of {original.name}, in {self.folder.path / 'sources' / key}. "
                "Read it, and pass --trust to run it."
            )
        prefix = f"sources/{key}/"
        for name in self.folder.manifest["files"]:
            if name.startswith(prefix):
                copy, current = self.folder.stored(name), original.parent / name.removeprefix(prefix)
                if current.is_file() and current.read_bytes() != copy.read_bytes():
                    self.edited.append(f"{current} differs from its stored copy, {copy}")
        return load_file(self.folder.stored(prefix + original.name), stands_for=original)

    @staticmethod
    def _require_same(stored: dict[str, Any], given: dict[str, Any]) -> None:
        for field, data in stored.items():
            if field not in ("replicas", "question") and given[field] != data:
                raise InputError(
                    f"The scenario differs from the run's in {field}: {_names(given[field])}, not {_names(data)}."
                )


def _described(value: Any) -> Any:
    return Describer().describe(value)


def _names(data: Any) -> str:
    if isinstance(data, list):
        return f"[{', '.join(map(_names, data))}]"
    if isinstance(data, dict) and "parameters" in data:
        name = data.get("name") or data.get("class") or data["code"]
        return str(data["label"] or f"{name}({', '.join(f'{k}={_names(v)}' for k, v in data['parameters'].items())})")
    return str(data)
