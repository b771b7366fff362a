"""Avoiding page faults: a round makes and frees a dozen arrays, and by default glibc hands each back to the system."""

import numpy as np


def keep_freed_memory() -> None:
    """Make glibc keep freed memory for reuse. Freeing one large array raises its thresholds for the process."""
    np.empty(30 * 2**20, np.uint8)
