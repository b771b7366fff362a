"""From a scenario to blocks to verdicts; replay, worst cases and far tails."""
