"""The modules that a shader's file imports, read anew for each load.

Python would keep the first version of each, and trusts its bytecode if the source has the same size and second.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType

from batchshade.frontend import dependencies
from batchshade.support.forks import lock_for_each_process

_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_lock = lock_for_each_process()


@contextlib.contextmanager
def importing_anew(folder: str) -> Iterator[None]:
    """Modules are also looked for in `folder`. Afterwards the program has the modules of its own that it had before."""
    with _lock(), contextlib.ExitStack() as afterwards:
        own = {name: module for name, module in list(sys.modules.items()) if _is_editable(name, _path_of(module))}
        afterwards.callback(sys.modules.update, own)
        # While none has changed they are used as they are, with any values that the program has set in them.
        if any(_has_changed(_path_of(module)) for module in own.values()):
            for name in own:
                del sys.modules[name]
        finder = _Finder(folder)
        afterwards.callback(finder.forget)
        sys.path.append(folder)
        afterwards.callback(sys.path.remove, folder)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        afterwards.callback(sys.meta_path.remove, finder)
        importlib.invalidate_caches()
        yield


def _path_of(module: object) -> str:
    """Without `getattr`, which would load a lazy module."""
    try:
        return str(object.__getattribute__(module, "__dict__").get("__file__"))
    except AttributeError:
        return ""


def _is_editable(name: str, path: str) -> bool:
    if not path.endswith(".py") or name.partition(".")[0] in ("batchshade", "__main__", "__mp_main__"):
        return False
    return not (path.startswith(_STANDARD_LIBRARY) or "site-packages" in path or "dist-packages" in path)


def _has_changed(path: str) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return max(status.st_mtime, status.st_ctime) > dependencies.STARTED


class _Finder:
    def __init__(self, folder: str) -> None:
        self._folder, self._thread, self._names = folder, threading.get_ident(), list[str]()

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if threading.get_ident() != self._thread:
            return None
        if not (spec := PathFinder.find_spec(name, path)):
            dependencies.note(os.path.join(self._folder, *name.split(".")) + ".py")  # it may yet be written
        elif spec.origin and _is_editable(name, spec.origin):
            spec.loader = _Loader(name, spec.origin)
            self._names.append(name)
        elif any(
            each.startswith(self._folder) for each in (spec.origin is None and spec.submodule_search_locations) or ()
        ):
            self._names.append(name)  # a folder with no __init__.py
        return spec

    def forget(self) -> None:
        found = {name: sys.modules.pop(name, None) for name in dict.fromkeys(self._names)}
        for name, module in found.items():
            parent, _, child = name.rpartition(".")
            if module and getattr(sys.modules.get(parent), child, None) is module:  # in a package that stays
                delattr(sys.modules[parent], child)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        dependencies.read(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)
