"""A group's outputs as one picture: closures on a ball, and values on the unit square."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from batchshade.api import Result
from batchshade.api.sources import Source, as_group
from batchshade.assets.mesh_parts import checked_array
from batchshade.baking.maps import default_maps, is_materialx, named_map, root_of
from batchshade.baking.settings import count, sides
from batchshade.baking.surfaces import Band, Texels, cover_square
from batchshade.bsdf.surface import compile_ahead
from batchshade.display.ball import Ball
from batchshade.display.picture import SRGB, Picture, displayed, side_by_side
from batchshade.errors import InputError
from batchshade.ir.network import Network
from batchshade.ir.shader import Kind
from batchshade.jit.compile.promotion import POINTS_WORTH_A_KERNEL
from batchshade.lower.survey import survey
from batchshade.runtime.batch import Batch
from batchshade.runtime.journal import Log
from batchshade.support.forks import cached_property
from batchshade.support.threads import Task
from batchshade.types import CLOSURE

LONGEST_SIDE, MAX_PANELS, MAX_SAMPLES = 2048, 16, 4096


class Preview:
    """Keeps its points between pictures, so that `draw` follows an interactive parameter quickly.

    `size` is that of each panel, and `samples` sets the smoothness of the ball's lighting. `u` and `v` are multiplied
    by `uv_scale`, and then `uv_offset` is added. `options` are those of `Group.shade`.
    """

    def __init__(
        self,
        source: Source,
        outputs: Iterable[str] | str | None = None,
        *,
        size: int | tuple[int, int] = 512,
        samples: int = 12,
        uv_scale: ArrayLike = (1, 1),
        uv_offset: ArrayLike = (0, 0),
        raytype: str = "camera",
        **options: Any,
    ) -> None:
        self.group = as_group(source)
        self._options: dict[str, Any] = {"threads": 0} | options
        self._size, self._samples = sides("size", size, LONGEST_SIDE), count("samples", samples, 1, MAX_SAMPLES)
        network = self.group.network
        names = _worth_showing(network) if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
        if not names:
            raise InputError(f"there is nothing to show: '{root_of(network).name}' sets neither Ci nor an output")
        self._on_ball = [name for name in names if _goes_on_ball(network, name)]
        defaults = {each.name: each for each in default_maps(network)} if outputs is None else {}
        self._maps = [defaults.get(name) or named_map(network, name) for name in names if name not in self._on_ball]
        self._v_up, self._raytype = is_materialx(network), raytype
        self._uv = checked_array("uv_scale", uv_scale, (2,)), checked_array("uv_offset", uv_offset, (2,))
        self._compile_ahead(self._on_ball, self._ball_of_size(4, 4).batch)

    def draw(self) -> Picture:
        (width, height), panels, log = self._size, [], Log()
        space = renderer.color_space if (renderer := self._options.get("renderer")) else "Rec709"
        on_square = list(dict.fromkeys(each.output for each in self._maps))
        on_ball = self._shade(self._ball.batch, self._on_ball, log) if self._on_ball else None
        # Lighting the ball leaves the other cores idle.
        ahead = Task(self._compile_ahead, on_square, self._square_of_size(4, 4)).start()
        if on_ball is not None:
            panels += [displayed(self._ball_of(on_ball, name), SRGB, space) for name in self._on_ball]
        ahead.result()
        if self._maps:
            result = self._shade(self._square, on_square, log)
            for each in self._maps:
                values = result[each.output].reshape(height, width, -1).astype(np.float32, copy=False)
                panels.append(displayed(values, each.encoding("uint8"), space))
        return Picture(side_by_side(panels), self._on_ball + [each.name for each in self._maps], log)

    def _ball_of(self, result: Result, name: str) -> Any:
        # An RSL surface has lit itself, and its Ci is a colour.
        is_lit = isinstance(result[name], np.ndarray)
        return self._ball.painted(result[name]) if is_lit else self._ball.lit(result, name, self._samples)

    def _shade(self, batch: Batch, outputs: list[str], log: Log) -> Result:
        result = self.group.shade(batch, outputs=list(dict.fromkeys(outputs)), **self._options)
        log += result.log
        return result

    def _compile_ahead(self, outputs: list[str], batch: Batch) -> None:
        """From a few points of their kind, so that the kernels compile while the real points are worked out."""
        engine, device, renderer = (self._options.get(name) for name in ("engine", "device", "renderer"))
        if engine == "interp" or device not in (None, "cpu") or math.prod(self._size) < POINTS_WORTH_A_KERNEL:
            return
        if outputs and not (variant := self.group.variant(outputs)).traces_often:
            self.group.compile_ahead(batch, outputs, renderer=renderer)
            if variant.has_closures:
                compile_ahead(variant)

    @cached_property
    def _ball(self) -> Ball:
        return self._ball_of_size(*self._size)

    @cached_property
    def _square(self) -> Batch:
        return self._square_of_size(*self._size)

    def _ball_of_size(self, width: int, height: int) -> Ball:
        return Ball(width, height, v_up=self._v_up, uv=self._uv, raytype=self._raytype)

    def _square_of_size(self, width: int, height: int) -> Batch:
        texels = Texels(width, height, 1, self._v_up, *map(tuple, self._uv))
        return next(cover_square(Band(1001, range(height)), texels, self._raytype).samples).batch


def preview(source: Source, outputs: Iterable[str] | str | None = None, **options: Any) -> Picture:
    """One picture. The options are those of `Preview`."""
    return Preview(source, outputs, **options).draw()


def _worth_showing(network: Network) -> list[str]:
    """A material's closure alone; otherwise the root's outputs, or failing those the geometry that it changes."""
    root = root_of(network)
    written = {name for layer in network.layers for name in survey(layer.program).writes}
    outputs = (each for each in root.program.parameters.values() if each.kind is Kind.OUTPUT)
    closures = ["Ci"] if "Ci" in written else [each.name for each in outputs if each.type == CLOSURE]
    values = [] if closures and is_materialx(network) else [each.name for each in default_maps(network)]
    values = [name for name in values if not (closures and name in ("Ci", "Oi"))]  # an RSL surface's
    return (closures + values)[:MAX_PANELS] or [name for name in ("N", "P") if name in written]


def _goes_on_ball(network: Network, name: str) -> bool:
    try:
        return name == "Ci" or network.find(name).symbol.type == CLOSURE
    except InputError:
        return False  # a global or a material's input; or unknown, which `named_map` explains
