"""The losses that hurt a master most: exactly where that is possible, else by search."""
