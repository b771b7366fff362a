"""Finding players by name, and writing them down as data."""
