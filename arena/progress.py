"""What a command says on standard error while it works. The bar appears only once the work has taken a second."""

import importlib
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
    is_in_a_notebook = "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    if not (wanted and (sys.stderr.isatty() or is_in_a_notebook)):
        yield lambda _: None
        return
    done, due = 0, time.monotonic() + PATIENCE_SECONDS
    show: Callable[[int], None] | None = None

    def advance(amount: int) -> None:
        nonlocal done, due, show
        done += amount
        if time.monotonic() >= due:
            show = show or stack.enter_context((_in_a_notebook if is_in_a_notebook else _in_a_terminal)(title, total))
            show(done)
            due = time.monotonic() + REFRESH_SECONDS

    with ExitStack() as stack:
        yield advance


@contextmanager
def _in_a_terminal(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done, refresh=True)


@contextmanager
def _in_a_notebook(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a line of text that is updated in place. rich's bar would need ipywidgets."""
    display: Any = importlib.import_module("IPython.display").display
    line = display({"text/plain": title}, raw=True, display_id=True)
    try:
        yield lambda done: line and line.update({"text/plain": f"{title}: {done / total:.0%}"}, raw=True)
    finally:
        if line:
            line.update({"text/plain": ""}, raw=True)
