"""Colour: the working space, conversions between spaces, and spectra."""

from batchshade.stdlib.color import conversions, spectra

__all__ = ["conversions", "spectra"]
