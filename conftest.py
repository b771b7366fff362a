import gc
import signal

import pytest

gc.set_threshold(100_000)  # With so many libraries loaded, each full collection is slow.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with Ctrl-C ignored.


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Tests and docstring examples write their runs, and the key for checkpoints, to a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
