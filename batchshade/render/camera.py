"""The first stage: a ray for each sample of each pixel."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh_parts import check_numbers
from batchshade.bsdf.geometry import length
from batchshade.errors import InputError
from batchshade.jit.launch.lane_kernel import packed, row_of
from batchshade.lanes import Float, Vec, select, sqrt
from batchshade.render.records import CAMERA, NOTHING, Index, Ray
from batchshade.render.sampler import Sampler
from batchshade.render.scene import Camera
from batchshade.runtime.named_values import Typed

_NEAR, _FAR = 0.1, 1000.0
_NARROWEST = 1e-9


class _Lens(NamedTuple):
    """The picture at distance 1: its top left corner, and the steps from pixel to pixel."""

    eye: Vec
    corner: Vec
    right: Vec
    down: Vec
    pixel_size: Float
    jitter: Float


def axes_of(camera: Camera) -> NDArray[np.float64]:
    """Unit vectors to the right, up and forward."""
    vectors = np.array(camera[:3], float)
    check_numbers("the camera's eye, direction and up", vectors)
    forward, up = (each / (abs(each).max() or 1) for each in vectors[1:])
    right = np.cross(forward, up)
    if not np.linalg.norm(right) > 1e-100:
        raise InputError("the camera needs a direction that is not zero, and not along its 'up'")
    if not _NARROWEST <= camera.fov < 180:
        raise InputError(f"the camera's fov must be between {_NARROWEST:g} and 180 degrees, not {camera.fov:g}")
    axes = np.array([right, np.cross(right, forward), forward])
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def _height(camera: Camera) -> float:
    return math.tan(math.radians(camera.fov) / 2)


def lens_of(camera: Camera, width: int, height: int, *, jitter: bool) -> NDArray[np.int32]:
    (right, up, forward), size = axes_of(camera), _height(camera) / height
    corner = forward + (up * height - right * width) * size / 2
    steps = {"right": right * size, "down": -up * size}
    return packed(_Lens, 1, eye=camera.eye, corner=corner, pixel_size=size, jitter=jitter, **steps).words.T


def spaces_of(camera: Camera, width: int, height: int) -> dict[str, NDArray[Any]]:
    to_common = np.block([[axes_of(camera), np.zeros((3, 1))], [np.array(camera.eye), 1]])
    zoom, depth, aspect = 2 / _height(camera), _FAR / (_FAR - _NEAR), width / height
    screen = np.array([[zoom, 0, 0, 0], [0, zoom, 0, 0], [0, 0, depth, 1], [0, 0, -_NEAR * depth, 0]])
    ndc = screen @ np.array([[0.5 / aspect, 0, 0, 0], [0, -0.5, 0, 0], [0, 0, 1, 0], [0.5, 0.5, 0, 1]])
    from_camera = {"camera": np.eye(4), "screen": screen, "NDC": ndc, "raster": ndc @ np.diag([width, height, 1, 1])}
    return {name: np.linalg.inv(matrix) @ to_common for name, matrix in from_camera.items()}


def attributes_of(camera: Camera, width: int, height: int, time: float) -> dict[Any, Typed]:
    numbers = {"fov": camera.fov, "pixelaspect": 1, "clip_near": _NEAR, "clip_far": _FAR}
    numbers |= {"shutter_open": time, "shutter_close": time}
    values = {name: Typed("float", number) for name, number in numbers.items()} | {
        "resolution": Typed("int[2]", [width, height]),
        "projection": Typed("string", "perspective"),
        "screen_window": Typed("float[4]", [-width / height, -1, width / height, 1]),
        "clip": Typed("float[2]", [_NEAR, _FAR]),
        "shutter": Typed("float[2]", [time, time]),
    }
    return {f"camera:{name}": value for name, value in values.items()}


def _tent(x: Float) -> Float:
    """From [0, 1) to (-1, 1), most often near 0."""
    return Float.of(select(x < 0.5, -1.0, 1.0) * (1 - sqrt(1 - abs(2 * x - 1))))


def camera_rays(path: Index) -> list[Any]:
    lens, sampler = row_of(_Lens, "lens"), Sampler(path.number, 0)
    u, v, _ = sampler.cube()
    x, y = (whole.to_float() + 0.5 + _tent(part) * lens.jitter for whole, part in ((sampler.x, u), (sampler.y, v)))
    onward = lens.corner + lens.right * x + lens.down * y
    cosine = 1 / length(onward)
    fields: Any = math.inf, NOTHING, NOTHING, CAMERA, 0, lens.pixel_size * cosine * sqrt(cosine), 1, math.inf, 0
    return [Ray(lens.eye, onward * cosine, *fields, path=path.number)]  # type: ignore[misc]
