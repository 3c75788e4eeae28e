"""Hashes and noises. Their constants are OSL's, since the looks that people have made depend on every value."""

from batchshade.stdlib.noise import operations

__all__ = ["operations"]
