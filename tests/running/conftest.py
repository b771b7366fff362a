import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from arena.store.files import StoredFile
from arena.store.folder import write_sealed


@pytest.fixture
def forge():
    """Change a JSON file of a run in place, and seal it anew as anyone could."""

    def edit(path, change):
        path = Path(path)
        content = json.loads(path.read_text())
        sealed = content.pop("seal", None)
        change(content)
        write_sealed(StoredFile(path.parent, path.name), content) if sealed else path.write_text(json.dumps(content))

    return edit


@pytest.fixture
def forge_input(forge):
    """Put other bytes, or an array, in a run's input, and their checksum in its manifest."""

    def replace(run, name, content):
        if isinstance(content, np.ndarray):
            np.save(file := io.BytesIO(), content)
            content = file.getvalue()
        stored = StoredFile(Path(run), name)
        stored.write(content)
        forge(Path(run, "manifest.json"), lambda manifest: manifest["files"].update({name: stored.checksum()}))

    return replace


@pytest.fixture
def old_run():
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/run-v1", Path("old"))
