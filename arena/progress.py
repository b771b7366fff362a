"""What a command says on standard error while it works. The bar appears only once the work has taken a second."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from arena.errors import printable

PATIENCE_SECONDS = 1.0
"""Work that takes less shows no bar."""
REFRESH_SECONDS = 0.1

Advance = Callable[[int], None]
"""Is told how much more of the work is done."""


def notify(text: str) -> None:
    """Print a line on standard error."""
    print(f"arena: {printable(text)}", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(total: int, wanted: bool = True, title: str = "Playing") -> Iterator[Advance]:
    """Yield a function that advances a bar towards `total`. The bar is drawn only in a terminal or a notebook."""
    if not (wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda _: None
        return
    done, due = 0, time.monotonic() + PATIENCE_SECONDS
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
        due = time.monotonic() + REFRESH_SECONDS

    with ExitStack() as stack:
        yield advance
