"""A run's manifest: writing a scenario into it, and rebuilding the scenario from it as far as the run is trusted."""

import secrets
import time
from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import orjson

from arena.core.match import Match
from arena.errors import InputError
from arena.files import with_unix_line_ends
from arena.plugins.description import Describer, NeedsCode, Rebuilder
from arena.plugins.sources import Source, load_file
from arena.plugins.trust import NeedsTrust, holds_text
from arena.scenario import limits
from arena.scenario.claims import bounds_of
from arena.scenario.fields import MOST_REPLICAS
from arena.scenario.plan import Plan, plan
from arena.scenario.scenario import Scenario
from arena.scenario.sweeps import untrusted_sweep, with_typed_sweep
from arena.store.compare import as_stored
from arena.store.environment import differences, versions
from arena.store.files import StoredFile, names_in
from arena.store.folder import Folder, seal
from arena.store.record import array_to_bytes

PLAIN_TEXT = ("question", "trace", "curve_points", "feed")
"""The fields of a scenario whose text is not a spec."""
BLOCK_SIZE_SLACK = 8
"""How many times today's size a stored block may have. Releases choose other sizes, but not of another order."""


def scenario_in(module: ModuleType) -> Scenario:
    """Return the scenario that a script defines."""
    scenario = getattr(module, "scenario", None)
    if not isinstance(scenario, Scenario):
        raise InputError(f"{module.__file__} must define scenario = arena.Scenario(...).")
    return scenario


def describe(scenario: Scenario) -> tuple[dict[str, Any], Describer]:
    """Return the scenario as plain data, and the describer, which holds the arrays and sources that it refers to."""
    describer = Describer()
    fields = attrs.asdict(with_typed_sweep(scenario), recurse=False)
    data = {name: describer.describe(value) for name, value in fields.items()}
    _require_storable(data, "")
    return data, describer


def _require_storable(data: Any, name: str) -> None:
    """Refuse data that JSON cannot hold, and name the innermost field that is to blame."""
    try:
        orjson.dumps(data)
    except TypeError:
        if isinstance(data, dict):
            for key, part in data.items():
                _require_storable(part, key)
        elif isinstance(data, list):
            for part in data:
                _require_storable(part, name)
        rule = "A run stores whole numbers of up to 64 bits, and text that is valid Unicode"
        raise InputError(f"{rule}, but {name} is {data!r:.80}.") from None


def write_manifest(planned: Plan, folder: Folder, script: Source | None, attachments: dict[str, bytes]) -> None:
    """Store a new run's inputs, sources and attachments, and then its manifest."""
    data, describer = describe(planned.scenario)
    sources = dict(describer.sources)
    if script is not None:
        sources[script.key] = script
    files = attachments | {f"inputs/{key}.npy": array_to_bytes(array) for key, array in describer.arrays.items()}
    for key, source in sources.items():
        files |= {f"sources/{key}/{name}": content for name, content in source.files.items()}
    for name, content in files.items():
        folder.file(name).write(content)
    matches = [
        names_of(match, point) | {"block_size": limits.block_size(match), "claims": claims_of(match)}
        for match, point in zip(planned.matches, planned.points, strict=True)
    ]
    folder.write_manifest(
        {
            "id": secrets.token_hex(8),
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "scenario": data,
            "looks": [planned.scenario.replicas],
            "matches": matches,
            "versions": versions(),
            "code": describer.code,
            "script": None if script is None else script.key,
            "sources": {key: str(source.path) for key, source in sources.items()},
            "files": {name: folder.file(name).checksum() for name in sorted(files)},
        }
    )


def names_of(match: Match, point: dict[str, Any]) -> dict[str, Any]:
    """Return what a match is called in the manifest and in the summary."""
    return {"master": match.master.label, "adversary": match.adversary.label, "point": point}


def claims_of(match: Match) -> str:
    """Return a checksum of how a match's bounds are worded."""
    return seal([f"{b.name} {b.kind} {b.formula} {b.delta} {b.anytime}" for b in bounds_of(match)])


def changes(planned: Plan, folder: Folder) -> list[str]:
    """Return a phrase for each way in which today's software differs from that which started the run."""
    changed = differences(folder.manifest["versions"], versions())
    if not folder.release.is_current:
        return changed or [f"the run is from {folder.release}"]
    code = describe(planned.scenario)[1].code
    plugins = [name for name, digest in folder.manifest["code"].items() if code.get(name) != digest]
    return changed + [f"the code of {name} has changed" for name in plugins]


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
        """Return the plan of the stored run, at its last size or at `replicas`."""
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
        """Say whether the stored looks and block sizes are such as a run of this plan could have."""
        looks = self.folder.manifest["looks"]
        sizes = [entry["block_size"] for entry in self.folder.manifest["matches"]]
        if len(sizes) != len(planned.matches) or not all(type(n) is int and n > 0 for n in (*looks, *sizes)):
            return False
        for size, match in zip(sizes, planned.matches, strict=True):
            if size > BLOCK_SIZE_SLACK * limits.block_size(match):
                return False
        replicas = max(*looks, planned.scenario.replicas)
        blocks_today = sum(limits.block_count(match, replicas) for match in planned.matches)
        stored_blocks = sum(replicas // size for size in sizes)
        return max(looks) <= MOST_REPLICAS and stored_blocks <= max(limits.MOST_BLOCKS, blocks_today)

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
        """Rebuild one field of the scenario, from its description or else from the stored script."""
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
        """Run a stored source file as a module, if the run is trusted."""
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
            if current.is_file() and not _is_same_text(current, copy):
                self.edited.append(f"{current} differs from its stored copy, {copy.path}")
        return load_file(folder.stored(f"{home}/{original.name}").path, stands_for=original)


def _is_same_text(file: Path, copy: StoredFile) -> bool:
    is_near = file.stat().st_size <= 2 * copy.size()
    return is_near and with_unix_line_ends(file.read_bytes()) == with_unix_line_ends(copy.read())


def _require_same(stored: dict[str, Any], given: dict[str, Any]) -> None:
    """Refuse a scenario whose description differs from the stored one in more than its size and its question."""
    for field, data in stored.items():
        if field not in ("replicas", "question") and _without_gathered(given[field]) != _without_gathered(data):
            raise InputError(
                f"The scenario differs from the run's in {field}: {_names(given[field])}, not {_names(data)}."
            )


def _without_gathered(data: Any) -> Any:
    """Return described data without the keys of a notebook's code. Whether that has changed shows in its play."""
    if isinstance(data, dict):
        return {key: _without_gathered(part) for key, part in data.items() if key != "gathered" or "code" not in data}
    return list(map(_without_gathered, data)) if isinstance(data, list) else data


def _names(data: Any) -> str:
    """Spell described data briefly, for a message."""
    if isinstance(data, list):
        return f"[{', '.join(map(_names, data))}]"
    if isinstance(data, dict) and "parameters" in data:
        name = data.get("name") or data.get("class") or data["code"]
        parameters = ", ".join(f"{key}={_names(value)}" for key, value in data["parameters"].items())
        return str(data["label"] or f"{name}({parameters})")
    return str(data)
