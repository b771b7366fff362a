from pathlib import Path

import pytest
from panels import read_forecasts


@pytest.fixture
def write():
    def call(text, name="table.csv"):
        Path(name).write_bytes(text.encode())
        return Path(name)

    return call


@pytest.fixture
def read(write):
    """Read text as a file whose outcome is y."""
    return lambda text, **options: read_forecasts(write(text), "y", **options)
