"""Matrix games, for self-play."""
