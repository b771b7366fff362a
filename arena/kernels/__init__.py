"""Compiled array routines."""
