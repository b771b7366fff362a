"""What all else is made of: the game, messages, players, random numbers, losses, bounds and metrics."""
