"""Balanced Winnow as a batch classifier, with its evaluation and its model file."""

from arena.winnow.classifier import BalancedWinnow

__all__ = ["BalancedWinnow"]
