"""From what was played to what it means: limits, curves, verdicts and rankings."""
