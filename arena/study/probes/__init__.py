"""Studies that press one player: its worst case, its far tails, and the plug-in checks."""
