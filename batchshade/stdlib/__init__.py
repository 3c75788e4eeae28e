"""The standard library: the op table, and each operation's one body over the lane primitives."""

import importlib
import pkgutil

from batchshade.stdlib.table import OPS

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["OPS"]
