"""Master learners, one algorithm a file, each with its guarantees."""
