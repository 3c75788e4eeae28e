"""What the renderer gives to shaders, beyond a batch."""

from __future__ import annotations


class Renderer:
    pass
