"""The built-in adversaries: plug-ins like anyone's, one a file.

Arena loads these files as `arena.plugins.built_in`, which leaves this package's name to a user who wants it. So they
import each other relatively, and each name here is an alias, which gives the class that Arena registers.
"""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import extend_path, iter_modules

import lazy_loader

_HOME = "arena.plugins.built_in"
# Python prefers this package to a user's folder that has no __init__.py, so their modules are served from here.
__path__ = [folder for folder in extend_path(__path__, __name__) if not Path(folder, "__init__.py").exists()]
_users = {module.name for module in iter_modules(__path__)}

for _module in iter_modules(import_module(_HOME).__path__):
    if _module.name not in _users:
        globals()[_module.name] = sys.modules[f"{__name__}.{_module.name}"] = import_module(f"{_HOME}.{_module.name}")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(_HOME, __file__)
