"""The rules: messages, players, losses, scoring and bounds. No I/O and no trio."""
