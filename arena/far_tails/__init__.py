"""Far tails by importance sampling, with the master's draws and the other players' luck both tilted."""
