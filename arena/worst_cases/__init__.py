"""The losses that hurt a master most, as a bracket: what an adversary reaches, and what none can pass."""
