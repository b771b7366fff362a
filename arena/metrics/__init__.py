"""The built-in metrics, one kind a file. In their formulas w is the weights, l the master's loss and s the losses."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
