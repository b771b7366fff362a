import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from arena.cli.main import main
from arena.plugins import registry
from arena.plugins.sources import load_file

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The reference data kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the reference data in ../shared is absent")
    return folder


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Call the command in this process: cli("run --rounds 5", path, "--json"). Strings split at spaces."""

    def call(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        capsys.readouterr()
        status = main(words)
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a module's classes as plug-ins: install(source, masters="name = Class")."""

    def forget():
        registry._installed.cache_clear()
        registry.entries.cache_clear()

    def add(source, **groups):
        module, site = f"plugin_{tmp_path.name}", tmp_path / "site"
        (info := site / "plugin-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
        entries = (f"[arena.{group}]\n{line.replace('= ', f'= {module}:')}\n" for group, line in groups.items())
        (info / "entry_points.txt").write_text("".join(entries))
        (site / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        forget()
        return site / f"{module}.py"

    yield add
    forget()


@pytest.fixture
def learners(shared):
    return load_file(shared / "faults/learners.py")


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.04)
