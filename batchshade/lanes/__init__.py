"""Lane primitives: the small language in which every operation is written once.

Code written over these names is traced into structured SSA (`graph`), which the interpreter runs on NumPy arrays and
the JIT turns into vector code. It knows nothing of masks, NumPy or LLVM.
"""

from batchshade.lanes.control import coherently, cond, loop, outlined, switch
from batchshade.lanes.functions import (
    Scratch,
    all_of,
    any_of,
    ask,
    ceil,
    clamp,
    floor,
    fma,
    gather,
    maximum,
    minimum,
    pick,
    record,
    rint,
    select,
    sqrt,
    trunc,
)
from batchshade.lanes.host import Buffer, Depends, Service, Table
from batchshade.lanes.values import Bool, Float, Int, Value, chain
from batchshade.lanes.vector import Vec

__all__ = [
    "Bool",
    "Buffer",
    "Depends",
    "Float",
    "Int",
    "Scratch",
    "Service",
    "Table",
    "Value",
    "Vec",
    "all_of",
    "any_of",
    "ask",
    "ceil",
    "chain",
    "clamp",
    "coherently",
    "cond",
    "floor",
    "fma",
    "gather",
    "loop",
    "maximum",
    "minimum",
    "outlined",
    "pick",
    "record",
    "rint",
    "select",
    "sqrt",
    "switch",
    "trunc",
]
