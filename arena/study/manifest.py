"""A scenario written into a run's manifest."""

import secrets
import time
from types import ModuleType
from typing import Any

import attrs
import orjson

from arena.errors import InputError
from arena.game.match import Match
from arena.plugins.description import Describer
from arena.plugins.sources import Source
from arena.runs.environment import differences, versions
from arena.runs.folder import Folder
from arena.runs.record import array_to_bytes
from arena.runs.sealed import seal
from arena.study.claims import bounds_of
from arena.study.limits import block_size
from arena.study.plan import Plan
from arena.study.scenario import Scenario
from arena.study.sweeps import with_typed_sweep


def scenario_in(module: ModuleType) -> Scenario:
    scenario = getattr(module, "scenario", None)
    if not isinstance(scenario, Scenario):
        raise InputError(f"{module.__file__} must define scenario = arena.Scenario(...).")
    return scenario


def describe(scenario: Scenario) -> tuple[dict[str, Any], Describer]:
    describer = Describer()
    fields = attrs.asdict(with_typed_sweep(scenario), recurse=False)
    data = {name: describer.describe(value) for name, value in fields.items()}
    _require_storable(data, "")
    return data, describer


def _require_storable(data: Any, name: str) -> None:
    try:
        orjson.dumps(data)
    except TypeError:
        if isinstance(data, dict | list):
            for key, part in data.items() if isinstance(data, dict) else ((name, item) for item in data):
                _require_storable(part, key)
        rule = "A run stores whole numbers of up to 64 bits, and text that is valid Unicode"
        raise InputError(f"{rule}, but {name} is {data!r:.80}.") from None


def write_manifest(plan: Plan, folder: Folder, script: Source | None, attachments: dict[str, bytes]) -> None:
    data, describer = describe(plan.scenario)
    sources = describer.sources | ({script.key: script} if script else {})
    files = attachments | {f"inputs/{key}.npy": array_to_bytes(array) for key, array in describer.arrays.items()}
    for key, source in sources.items():
        files |= {f"sources/{key}/{name}": content for name, content in source.files.items()}
    for name, content in files.items():
        folder.file(name).write(content)
    matches = [
        names_of(match, point) | {"block_size": block_size(match), "claims": claims_of(match)}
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
            "files": {name: folder.file(name).checksum() for name in sorted(files)},
        }
    )


def names_of(match: Match, point: dict[str, Any]) -> dict[str, Any]:
    return {"master": match.master.label, "adversary": match.adversary.label, "point": point}


def claims_of(match: Match) -> str:
    """A checksum of how the bounds are worded."""
    return seal([f"{b.name} {b.kind} {b.formula} {b.delta} {b.anytime}" for b in bounds_of(match)])


def changes(planned: Plan, folder: Folder) -> list[str]:
    """How today's software differs from that which started the run."""
    changed = differences(folder.manifest["versions"], versions())
    if not folder.release.is_current:
        return changed or [f"the run is from {folder.release}"]
    code = describe(planned.scenario)[1].code
    plugins = [name for name, digest in folder.manifest["code"].items() if code.get(name) != digest]
    return changed + [f"the code of {name} has changed" for name in plugins]
