import gc

import pytest

gc.set_threshold(100_000)  # With so many libraries loaded, each full collection is slow.


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    """Tests and docstring examples write their runs outside the checkout."""
    monkeypatch.chdir(tmp_path)
