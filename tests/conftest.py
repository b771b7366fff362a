import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from arena.cli.main import main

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
