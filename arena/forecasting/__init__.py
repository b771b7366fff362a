"""Combining real forecasts."""
