"""The names that a Python shader may use, and the functions of Python and NumPy that stand for them."""

from __future__ import annotations

import builtins
import math
import os
from functools import cache

import numpy as np

from batchshade.frontend import osl
from batchshade.frontend.core.report import Report
from batchshade.frontend.core.scopes import Names
from batchshade.frontend.core.tokens import tokenise
from batchshade.frontend.osl.check import declare_library
from batchshade.frontend.osl.parse import parse
from batchshade.stdlib import OPS
from batchshade.types import BASIC_TYPES, CLOSURE

TYPES = BASIC_TYPES | {"closure": CLOSURE}

_SHARED = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "exp2", "expm1", "log", "log2", "log10", "sqrt", "cbrt")
_ALSO_SHARED = ("fabs", "fmod", "hypot", "degrees", "radians", "isnan", "isinf", "isfinite")
_INVERSES = ("sin", "cos", "tan", "tan2")
_BUILTINS = ("abs", "min", "max", "int", "float", "bool", "len", "print", "range", "enumerate", "zip", "reversed")

# By identity, since what a shader calls may be unhashable. A name that starts with "python_" has Python's meaning.
EQUIVALENTS: dict[int, str] = {
    **{id(getattr(module, name)): name for module in (math, np) for name in (*_SHARED, *_ALSO_SHARED)},
    **{id(getattr(math, f"a{name}")): f"a{name}" for name in _INVERSES},
    **{id(getattr(np, f"arc{name}")): f"a{name}" for name in _INVERSES},
    **{id(getattr(math, name)): name for name in ("erf", "erfc", "pow")},
    **{id(getattr(math, name)): f"python_{name}" for name in ("floor", "ceil", "trunc")},
    **{id(getattr(np, name)): name for name in ("floor", "ceil", "trunc", "sign", "abs", "dot", "cross")},
    **{id(getattr(builtins, name)): name for name in _BUILTINS},
    id(np.minimum): "min",
    id(np.maximum): "max",
    id(np.clip): "clamp",
    id(round): "python_round",
    id(pow): "**",
}


def public_names() -> list[str]:
    """Read afresh, since a renderer may add an operation at any time."""
    return sorted({*osl.standard_library()[1], *TYPES, *(name for name, op in OPS.items() if op.declarations)})


@cache
def names() -> Names:
    source = osl.bundled_source(os.path.join(os.path.dirname(__file__), "arithmetic.h"))
    tokens = [token for line in tokenise(source) for token in line]
    return declare_library(parse(tokens, Report()), osl.standard_library()[1])
