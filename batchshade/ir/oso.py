"""The `.oso` text format, in which OSL's own compiler saves shaders."""

from batchshade.ir.oso_reader import read
from batchshade.ir.oso_writer import write

__all__ = ["read", "write"]
