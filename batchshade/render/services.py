"""What shaders can ask the renderer: the camera, and their object's attributes and primvars."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from batchshade.bsdf.palette import standard_closures
from batchshade.lanes.host import Column
from batchshade.lanes.primitives import is_varying
from batchshade.render import camera
from batchshade.render.primvars import Tables
from batchshade.render.scene import Scene
from batchshade.render.settings import Settings
from batchshade.runtime import answers
from batchshade.runtime.batch import Batch
from batchshade.runtime.renderer import Renderer
from batchshade.textures import Textures
from batchshade.types import Type


class Services(Renderer):
    primvars: Tables  # once the shapes are displaced

    def __init__(self, scene: Scene, settings: Settings, textures: Textures | None) -> None:
        picture = scene.camera, settings.width, settings.height
        super().__init__(
            transforms=camera.spaces_of(*picture),
            attributes=camera.attributes_of(*picture, settings.time),
            textures=scene.textures() if textures is None else textures,
            color_space=scene.color_space,
        )
        self.closures = standard_closures()
        # By the identity of a shape's attributes, which the scene keeps alive, and the names of its userdata.
        self._known: dict[Hashable, dict[Hashable, list[Column]]] = {}

    def get_userdata(self, batch: Batch, name: str, type_: Type) -> Any:
        value = batch.userdata.get(name)
        return value(type_, len(batch)) if callable(value) else value

    def answers(self, batch: Batch) -> answers.Answers:
        key = id(batch.attributes) if batch.attributes else None, frozenset(batch.userdata)
        return _Remembering(self, batch, self._known.setdefault(key, {}))


class _Remembering(answers.Answers):
    """An object's attributes are the same in every batch, and a studio's material asks for dozens."""

    def __init__(self, renderer: Renderer, batch: Batch, known: dict[Hashable, list[Column]]) -> None:
        super().__init__(renderer, batch)
        self._known = known

    def attribute(self, type_: Type, owner: str, name: str, index: int | None = None) -> list[Column]:
        if columns := self._known.get(key := (type_, owner, name, index)):
            return columns
        columns = super().attribute(type_, owner, name, index)
        if name not in ("s", "t") and not any(map(is_varying, columns)):
            self._known[key] = columns
        return columns
