"""The rules: messages, players, losses, scoring and bounds. No I/O and no trio."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["solo"])
