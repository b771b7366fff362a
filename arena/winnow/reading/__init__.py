"""Labelled rows from SVMlight files and from texts."""
