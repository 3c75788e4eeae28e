"""How the library's services reach the renderer's textures."""

from __future__ import annotations

import weakref
from typing import Any


def textures_of(host: Any) -> Any:
    """The `textures.snapshot.Snapshot` of this call to `shade`."""
    weak = weakref.proxy(host)  # in a cycle, the call's batch and tiles would wait for the garbage collector

    def snapshot() -> Any:
        renderer, points = host.renderer, len(host.batch or ())
        return renderer.textures.snapshot(lambda: weak.check_deadline(), host.strings, renderer.color_space, points)

    return host.keep("textures", snapshot)
