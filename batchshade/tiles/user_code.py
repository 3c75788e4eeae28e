"""A user's classes and functions as plain data, which changes when they or the values that they hold are edited."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Mapping
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from batchshade.lanes.foreign import Foreign
from batchshade.stdlib.glue import Glue
from batchshade.support.recursion import deep_recursion

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None))
_DEEPEST = 100
_INSTALLED = os.path.dirname(os.path.dirname(np.__file__)) + os.sep


def described(value: Any) -> Any:
    """The same in every process. Of an installed library's functions, classes and objects it has only the names."""
    with deep_recursion():
        return _Describer().of(value, 0)


class _Describer:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}  # with the object, so that its id is not used again

    def of(self, value: Any, depth: int) -> Any:
        if type(value) in _PLAIN or isinstance(value, np.generic):
            return repr(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return np.asarray(value), np.asarray(np.ma.getmask(value))
        if depth > _DEEPEST or id(value) in self._seen:
            return self._seen.get(id(value), (-1,))[0]
        if not isinstance(value, tuple | frozenset | CodeType):  # whether equal ones are one object is a chance
            self._seen[id(value)] = len(self._seen), value
        if isinstance(value, set | frozenset):
            return sorted(repr(_Describer().of(each, _DEEPEST - 2)) for each in value)
        return [type(value).__name__, *(self.of(part, depth + 1) for part in _parts(value))]


def _parts(value: Any) -> Any:
    """What decides how it behaves."""
    match value:
        case str() | bytes() | int() | float() | PurePath():
            return [str(value)]
        case Mapping():
            return [part for item in value.items() for part in item]
        case list() | tuple():
            return value
        case np.ndarray():
            return [value.tolist()]
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case FunctionType() if _is_users(value):
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
            read = [value.__globals__.get(name) for name in _names_in(value.__code__)]
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, read
        case type() if _is_users(value):
            members = {name: each for name, each in vars(value).items() if not name.startswith("__") or callable(each)}
            return value.__bases__, members
        case FunctionType() | type() | ModuleType():
            return [value.__name__, vars(value).get("__wrapped__")]
        case MethodType():
            return value.__func__, value.__self__
        case functools.partial():
            return value.func, value.args, value.keywords
        case property():
            return [value.fget]
        case Foreign():
            return [value._owner]
        case Glue() | SimpleNamespace():
            return type(value), vars(value)
    if inspect.getattr_static(value, "__wrapped__", None):  # as by a decorator, or numba's cfunc
        return [value.__wrapped__]
    if not _is_users(type(value)):
        return [inspect.getattr_static(value, "__name__", None)]
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return (type(value), getattr(value, "__dict__", None), slots)


def _is_users(definition: Any) -> bool:
    """Anything but Python's own library, ours, and what is installed beside NumPy."""
    package = (definition.__module__ or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "__main__" or (
        package not in (*sys.stdlib_module_names, "batchshade") and not file.startswith(_INSTALLED)
    )


def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
