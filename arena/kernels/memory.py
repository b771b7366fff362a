"""A round makes and frees a dozen arrays, and by default glibc hands each back to the kernel."""

import numpy as np


def keep_freed_memory() -> None:
    """Freeing one large array raises glibc's thresholds for the process, which ends the page faults."""
    np.empty(30 * 2**20, np.uint8)
