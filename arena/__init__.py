"""Arena: prediction with expert advice, with replayable runs and verdicts on regret bounds.

The public names are in __init__.pyi. Each is imported on first use, so that `arena --help` loads no heavy library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
