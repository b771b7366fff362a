import pytest


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    """Tests and docstring examples write their runs outside the checkout."""
    monkeypatch.chdir(tmp_path)
