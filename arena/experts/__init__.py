"""Experts that give advice, one kind a file."""
