"""From rounds to verdicts: totals, metrics, the checking of bounds, and confidence limits."""
