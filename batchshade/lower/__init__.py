"""From a network of layers in the symbol IR to one function in structured SSA, through the op table."""

from batchshade.lower.network import Lowered, Options, Output, lower

__all__ = ["Lowered", "Options", "Output", "lower"]
