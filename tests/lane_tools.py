"""Runs a body written over the lane primitives on NumPy arrays, with no shader around it."""

import numpy as np

from batchshade.lanes import Float, Value, trees
from batchshade.lanes.builder import Builder
from batchshade.lanes.control import trace
from batchshade.lanes.rewrite import Rewriter
from batchshade.lanes.values import building
from batchshade.runflags import NestingTracker
from batchshade.runtime.host import Host
from batchshade.runtime.interpreter import Interpreter


class WithSlopes:
    """An argument with derivatives. In the body, return `y.dx` and `y.dy` to see a result's."""

    def __init__(self, value, dx, dy):
        self.parts = [np.asarray(part, np.float32) for part in (value, dx, dy)]


def run_lanes(body, *args, engine="interp", renderer=None):
    """Float and int arrays become `Float` or `Int`, in nests such as `Vec(x, y, z)`; all else is passed as it is."""
    columns = []

    def lane_value(arg):
        if isinstance(arg, WithSlopes):
            value, *slopes = map(lane_value, arg.parts)
            return Float(value.node, slopes)
        if not isinstance(arg, np.ndarray):
            return arg
        kind = "f" if arg.dtype.kind == "f" else "i"
        columns.append(arg.astype({"f": np.float32, "i": np.int32}[kind])[()])
        return trees.CLASS_OF_KIND[kind](scratch.param(kind))

    with building(Builder()) as scratch:
        lane_args = trees.zip_map(lane_value, args)
    function, model, _ = trace(lambda *values: trees.zip_map(_plain, body(*values)), lane_args)
    function = Rewriter.copy_of(function)
    count = max((len(column) for column in columns if column.ndim), default=1)
    host = Host(None, renderer)
    with np.errstate(all="ignore"):
        if engine == "interp":
            results = Interpreter(host, NestingTracker(count)).run(function, columns)
        else:
            from batchshade.jit.launch.library_calls import run_compiled

            results = run_compiled(function, columns, host)
    remaining = iter(results)
    return trees.zip_map(lambda _: np.broadcast_to(next(remaining), count), model)


def _plain(value):
    return value.value if isinstance(value, Float) else value if isinstance(value, Value) else trees.lifted(value)
