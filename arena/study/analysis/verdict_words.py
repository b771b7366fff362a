"""The four verdicts."""

from collections.abc import Callable

HOLDS, VIOLATED, UNDECIDED, NOT_APPLICABLE = "holds", "violated", "undecided", "not-applicable"
Test = Callable[[int, float], str]
"""The verdict that a sample like the one at hand would give, at a sample size and an error rate."""
