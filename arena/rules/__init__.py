"""How a round goes: the protocol, the kinds of game, and what can vary in them. No I/O and no trio."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["solo"])
