"""The built-in matrix games."""
