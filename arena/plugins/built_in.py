"""The files of the package `adversaries`, under a name that a user's own adversaries.py cannot hide."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[2] / "adversaries")]
