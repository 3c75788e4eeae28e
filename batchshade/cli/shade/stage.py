"""The made-up scene around the grid, which is `testshade`'s, since test shaders expect its names and values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.cli.parser import textures_for
from batchshade.cli.shade.flags import CommandLine
from batchshade.cli.shade.grid import Grid
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.values import userdata_value
from batchshade.runtime.batch import Batch
from batchshade.runtime.columns import Dual, shape_of
from batchshade.runtime.named_values import Typed
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tracing import Hits, Rays
from batchshade.types import COLOR, FLOAT, INT, STRING, VECTOR, Type

_NEAR, _FAR, _FIELD_OF_VIEW = 0.1, 1000.0, 90.0
_TEST_CLOSURE = (
    "parameter_test(int int_param, float float_param, color color_param, vector vector_param, string string_param, "
    "int[] int_array, vector[] vector_array, color[] color_array, float[] float_array, string[] string_array)"
)


class Stage(Renderer):
    def __init__(self, line: CommandLine, options: Options, grid: Grid) -> None:
        textures = textures_for(options.texts["colorspace"], options.folders("searchpath:texture"))
        if not (options.names_a_color_space or "preview" in line):
            textures.working_space = None  # as in testshade
        super().__init__(
            transforms={
                "shader": _turned_and_moved(45, 1, 0),
                "object": _turned_and_moved(90, 0, 1),
                "myspace": np.diag([1, 2, 1, 1]),
            },
            attributes=_attributes(grid),
            textures=textures,
            color_space=options.texts["colorspace"],
            writable_folder=".",
        )
        keywords = {f"{type_}_key": type_ for type_ in (INT, FLOAT, COLOR, VECTOR, STRING)}
        self.closures.register(_TEST_CLOSURE, options=keywords)
        for labelled in ("diffuse(normal N)", "phong(normal N, float exponent)"):
            self.closures.register(labelled, options={"label": STRING})
        self._projections = _into_the_camera(grid)
        self._userdata = {}
        for given in line.every("userdata"):
            type_, scalars = userdata_value(given)
            self._userdata[given.operands[0]] = Typed(type_, np.reshape(scalars, shape_of(type_)))

    def get_inverse_transform(self, batch: Batch, space: str) -> Any:
        """As in testshade, there is a way into the camera's spaces, and none out of them."""
        return self._projections.get(space)

    def get_attribute(self, batch: Batch, owner: str, name: str, type_: Type) -> Any:
        """The camera answers whichever object is named."""
        return super().get_attribute(batch, "" if name.startswith("camera:") else owner, name, type_)

    def get_userdata(self, batch: Batch, name: str, type_: Type) -> Any:
        if name in self._userdata:
            return self._userdata[name]
        u, v = Dual(*batch.input("u")), Dual(*batch.input("v"))
        match name:
            case "face_idx":
                return Typed(INT, (4 * u.value).astype(np.int32))
            case "s":
                return Typed(FLOAT, u)
            case "t":
                return Typed(FLOAT, v)
            case "red":
                return _only_where(u.value > 0.5, u)
            case "green":
                return _only_where(u.value < 0.5, v)
            case "blue":
                return _only_where((12 * v.value).astype(np.int32) % 2 == 0, Dual(1 - u.value, -u.dx, -u.dy))
        return None

    def trace(self, batch: Batch, rays: Rays) -> Hits:
        """There is nothing to hit: the answers are arbitrary, and depend on the ray and its point."""
        u, v = batch.input("u")[0][rays.points], batch.input("v")[0][rays.points]
        with np.errstate(all="ignore"):
            hit = u / (rays.origin.value * rays.direction.value).sum(axis=1) > 0.5
        far_side = u > 0.5
        messages = {
            "hit": Typed(INT, far_side),
            "hitdist": _only_where(far_side, Dual(0.5)),
            "geom:name": Typed(STRING, np.ma.array(np.full(len(rays), "teapot"), mask=~far_side)),
            "N": Typed("normal", (np.ma.array(1 - v, mask=~far_side), 0.25, 1 - u)),
        }
        return Hits(hit, messages)


def _only_where(present: NDArray[np.bool_], dual: Dual) -> Typed:
    return Typed(FLOAT, dual._replace(value=np.ma.array(np.broadcast_to(dual.value, present.shape), mask=~present)))


def _into_the_camera(grid: Grid) -> dict[str, NDArray[np.float64]]:
    zoom, depth = 1 / math.tan(math.radians(_FIELD_OF_VIEW) / 2), _FAR / (_FAR - _NEAR)
    to_screen = np.array([[zoom, 0, 0, 0], [0, zoom, 0, 0], [0, 0, depth, 1], [0, 0, -_NEAR * depth, 0]])
    to_ndc = to_screen @ np.array([[0.5, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 1, 0], [0.5, 0.5, 0, 1]])
    to_raster = to_ndc @ np.diag([grid.width, grid.height, 1, 1])
    return {"camera": np.eye(4), "screen": to_screen, "NDC": to_ndc, "raster": to_raster}


def _turned_and_moved(degrees: float, x: float, y: float) -> NDArray[np.float64]:
    # The angle is rounded as testshade's is, since shaders that take a floor or a sign can tell.
    angle = float(np.float32(math.radians(degrees)))
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin, 0, 0], [-sin, cos, 0, 0], [0, 0, 1, 0], [x, y, 0, 1]])


def _attributes(grid: Grid) -> dict[str | tuple[str, str], Typed]:
    aspect = grid.width / grid.height
    return {
        "camera:resolution": Typed("int[2]", [grid.width, grid.height]),
        "camera:projection": Typed(STRING, "perspective"),
        "camera:pixelaspect": Typed(FLOAT, 1),
        "camera:screen_window": Typed("float[4]", [-aspect, -1, aspect, 1]),
        "camera:fov": Typed(FLOAT, _FIELD_OF_VIEW),
        "camera:clip": Typed("float[2]", [_NEAR, _FAR]),
        "camera:clip_near": Typed(FLOAT, _NEAR),
        "camera:clip_far": Typed(FLOAT, _FAR),
        "camera:shutter": Typed("float[2]", [0, 1]),
        "camera:shutter_open": Typed(FLOAT, 0),
        "camera:shutter_close": Typed(FLOAT, 1),
        ("options", "blahblah"): Typed(FLOAT, 3.14159),
    }
