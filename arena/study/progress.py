"""What a command says on standard error while it works. The bar appears only once the work has taken a second."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from arena.errors import printable

PATIENCE, REFRESH = 1.0, 0.1


def notify(text: str) -> None:
    print(f"arena: {printable(text)}", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(total: int, wanted: bool = True, title: str = "Playing") -> Iterator[Callable[[int], None]]:
    if not (wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda _: None
        return
    done, due = 0, time.monotonic() + PATIENCE
    bar: Any = None

    def advance(amount: int) -> None:
        nonlocal done, due, bar
        done += amount
        if time.monotonic() < due:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, auto_refresh=False))
            bar.add_task(title, total=total)
        bar.update(bar.task_ids[0], completed=done, refresh=True)
        due = time.monotonic() + REFRESH

    with ExitStack() as stack:
        yield advance
