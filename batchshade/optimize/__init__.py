"""Passes over structured SSA. None changes a value, so an engine may run as many as pay."""

from batchshade.lanes.graph import Function
from batchshade.optimize.arrays import arrays_to_values
from batchshade.optimize.simplify import simplify
from batchshade.optimize.sink import sink

__all__ = ["optimize"]


def optimize(function: Function) -> Function:
    """The passes that both engines share."""
    return sink(arrays_to_values(simplify(function)))
