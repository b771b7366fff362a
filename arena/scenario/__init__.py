"""From what a user asks for to the matches that are played."""
