"""How the library's services reach the renderer's textures."""

from __future__ import annotations

from typing import Any


def textures_of(host: Any) -> Any:
    """The `runtime.textures.snapshot.Snapshot` of this call to `shade`."""
    return host.keep("textures", lambda: host.renderer.textures.snapshot(host.check_deadline))
