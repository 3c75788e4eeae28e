"""OSL's types, globals and functions, by their own names, for Python shaders."""

from __future__ import annotations

import builtins
from typing import Any

from batchshade.errors import did_you_mean
from batchshade.frontend.python.library import public_names
from batchshade.frontend.python.terms import Output, Term

# `import *` leaves Python's own abs, min, max and the like alone: a shader can call those as they are.
__all__ = ["Output"]
__all__ += [name for name in public_names() if not hasattr(builtins, name)]


def __dir__() -> list[str]:
    return ["Output", *public_names()]


def __getattr__(name: str) -> Any:
    if name not in public_names():
        raise AttributeError(f"the shading library has no '{name}'{did_you_mean(name, public_names())}")
    return Term(name)
