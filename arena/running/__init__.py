"""Playing a scenario's blocks into a run folder: workers, checkpoints, resuming and replaying."""
