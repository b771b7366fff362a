"""The folder of a worst case: the run of its main adversary, with the other runs inside it.

The runs are played in a draft folder and moved into place with the answer. So a folder has the whole answer, or
counts as empty and can be asked for again. The stored answer names each run relative to the folder.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from arena.errors import PlayerFault
from arena.files import DRAFT
from arena.plugins.specs import show
from arena.runs.folder import LOCK, PLAYED, Folder, claimed

ADVERSARY = "adversary.npy"


class AnswerFolder:
    """It is claimed when the first run is saved, so that a question that fails before then leaves nothing."""

    def __init__(self, out: Path | None, stack: ExitStack) -> None:
        self.out, self.stack = out, stack

    @cached_property
    def draft(self) -> Path:
        draft = self.stack.enter_context(claimed(self.out)).path / f"unfinished{DRAFT}"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        return draft

    def new_run(self, name: str) -> Path:
        """A place for a run, named NAME-1, NAME-2 and so on."""
        return self.draft / f"{name}-{len(list(self.draft.glob(f'{name}-*'))) + 1}"

    def publish(self, found: dict[str, Any]) -> dict[str, Any]:
        """Store the answer, move the runs into place, and return the answer with paths that work from here."""
        path, main = self.draft.parent, self.draft / found["run"]
        stored = _relocated(found, lambda run: PurePosixPath("." if run == main.name else run), PurePosixPath)
        Folder(main).write_worst_case(stored | {"report": "report.html"})
        for name in PLAYED:
            (path / name).rmdir()
        entries = [entry for entry in (*self.draft.iterdir(), *main.iterdir()) if entry != main and entry.name != LOCK]
        for entry in sorted(entries, key=lambda entry: entry.name == "manifest.json"):  # That makes it a run.
            entry.rename(path / entry.name)
        shutil.rmtree(self.draft)
        return dict(_relocated(stored, path.joinpath, Path.resolve), report=str(path / "report.html"))


@contextmanager
def answer_folder(out: Path | None) -> Iterator[AnswerFolder]:
    """The folder, locked from its first use."""
    with ExitStack() as stack:
        try:
            yield AnswerFolder(out, stack)
        except (KeyboardInterrupt, Exception) as error:
            if not (isinstance(error, PlayerFault) or hasattr(error, "raised_by_plugin")):
                error.__notes__ = []  # They say how to resume one of the runs, which would give no answer.
            if isinstance(error, KeyboardInterrupt):
                error.add_note("A worst case cannot be resumed, so run the same command again.")
            raise


def _relocated(part: Any, place_of: Callable[[str], Any], named: Callable[[Any], PurePath]) -> Any:
    """The answer with each run at `place_of(run)`, and the file of its adversary there."""
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return [_relocated(each, place_of, named) for each in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _relocated(value, place_of, named) for key, value in part.items()}
    if "run" in part:
        place, kind = place_of(part["run"]), part["adversary"].partition(":")[0]
        moved |= {"run": str(place), "adversary": f"{kind}:path={show(str(named(place / ADVERSARY)))}"}
    return moved
