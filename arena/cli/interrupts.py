"""Ctrl-C ends the command within two seconds, whatever it is doing. SIGTERM counts as Ctrl-C.

Python acts on a signal only between two bytecodes, and polars has the system restart any call that SIGINT
interrupts. So one thread takes the signal for the whole process. It raises KeyboardInterrupt in the main thread, which
lets a run save its work, and ends the process itself if that takes too long.
"""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

INTERRUPTED = 130
"""The exit status after Ctrl-C."""
GRACE_SECONDS = 1.4
"""How long the main thread has to stop in good order."""
pressed = threading.Event()
"""Set once Ctrl-C has been pressed."""


def watch(last_words: Callable[[], None]) -> None:
    """Start the thread that takes Ctrl-C. It calls `last_words` if it has to end the process itself.

    Call this before any other thread starts, so that all inherit the blocked signal.
    """
    if hasattr(signal, "sigwait") and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        signal.signal(signal.SIGURG, lambda *_: None)
        threading.Thread(target=_stop_on_interrupt, args=(last_words,), daemon=True).start()
        signal.signal(signal.SIGTERM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def _stop_on_interrupt(last_words: Callable[[], None]) -> None:
    signal.sigwait({signal.SIGINT})
    pressed.set()
    sys.unraisablehook = lambda _: None  # KeyboardInterrupt may land in a finaliser, or in a callback from C.
    _thread.interrupt_main()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)  # Wakes it from a sleep or a read.
    time.sleep(GRACE_SECONDS)
    try:
        last_words()
        _kill_children()
    finally:
        os._exit(INTERRUPTED)


def _kill_children() -> None:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
