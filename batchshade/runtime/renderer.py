"""What the renderer gives to shaders, beyond a batch."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from batchshade.runtime.answers import Answers
from batchshade.runtime.batch import Batch
from batchshade.runtime.closures import Closures
from batchshade.runtime.tracing import Hits, Rays
from batchshade.textures import Textures
from batchshade.types import Type


class Renderer:
    """Holds plain values, or is subclassed to compute them.

    A `get_` method answers for the whole batch, at most once for each question in a call to `shade`, and only if a
    shader can ask. It returns a value in any form that `Batch` takes, or None.

    `fprintf` may write only under `writable_folder`, and nowhere if that is None.
    """

    # What one "common" unit of length and of time stands for, and the frame rate, for `transformu`.
    meters_per_unit = 1.0
    seconds_per_unit = 1.0
    frames_per_second = 24.0

    def __init__(
        self,
        *,
        transforms: Mapping[str, Any] | None = None,
        attributes: Mapping[str | tuple[str, str], Any] | None = None,
        textures: Textures | None = None,
        color_space: str = "Rec709",
        writable_folder: str | os.PathLike[str] | None = None,
    ) -> None:
        self.transforms, self.attributes = dict(transforms or {}), dict(attributes or {})
        self.textures = Textures() if textures is None else textures
        self.color_space, self.writable_folder = color_space, writable_folder
        self.closures = Closures()

    def get_transform(self, batch: Batch, space: str) -> Any:
        """The matrix from this space to "common" space, one for each point, `Instances` or `Motion`."""
        return batch.transforms.get(space, self.transforms.get(space))

    def get_inverse_transform(self, batch: Batch, space: str) -> Any:
        """The other way, from "common" space to this one. None stands for the inverse of `get_transform`."""
        return None

    def get_attribute(self, batch: Batch, owner: str, name: str, type_: Type) -> Any:
        """`owner` is the object that the shader named, or empty. For one element, `type_` is an unsized array."""
        key = (owner, name) if owner else name
        return batch.attributes.get(key, self.attributes.get(key))

    def get_userdata(self, batch: Batch, name: str, type_: Type) -> Any:
        """The value of an interpolated parameter, and of an attribute that `get_attribute` does not have."""
        return batch.userdata.get(name)

    def trace(self, batch: Batch, rays: Rays) -> Hits:
        """Called with the rays of all the points that have reached a `trace` together. By default they all miss."""
        return Hits(False)

    @property
    def answers_rays(self) -> bool:
        return getattr(self.trace, "__func__", None) is not Renderer.trace

    def answers(self, batch: Batch) -> Answers:
        """The answers for one call to `shade`, as the library reads them."""
        return Answers(self, batch, {})
