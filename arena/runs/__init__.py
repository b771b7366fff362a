"""The run folder: writing, reading and comparing."""
