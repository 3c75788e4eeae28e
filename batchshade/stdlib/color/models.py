"""The colour models that are built in, each as its conversions to and from the working RGB."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from batchshade.lanes import Float, Vec, floor, maximum, minimum, select
from batchshade.stdlib.color.working_space import mixed, working_space
from batchshade.stdlib.exponential import power

_ZERO, _ONE = Float.of(0), Float.of(1)


class Model(NamedTuple):
    to_rgb: Callable[[Vec], Vec]
    from_rgb: Callable[[Vec], Vec]


def _hsv_to_rgb(hsv: Vec) -> Vec:
    hue, saturation, value = hsv
    sixths = 6 * (hue - floor(hue))
    # How far each channel is below the value. A tie goes to the second argument, which here gives each corner the
    # slope on its right.
    depths = Vec(
        minimum(minimum(maximum(_ZERO, sixths - 1), 1), maximum(5 - sixths, 0)),
        maximum(maximum(1 - sixths, 0), minimum(sixths - 3, 1)),
        maximum(maximum(minimum(_ONE, 3 - sixths), 0), sixths - 5),
    )
    saturation = select(saturation < 1e-4, 0.0, saturation)
    return depths.map(lambda depth: value * (1 - saturation * depth))


def _hue_and_range(rgb: Vec) -> tuple[Any, Float, Float]:
    """The hue, and the least and the greatest channel. Greys have no hue, and nor has anything below black."""
    red, green, blue = rgb
    least, greatest = minimum(red, minimum(green, blue)), maximum(red, maximum(green, blue))
    centre, lean = select(
        red >= greatest, (0.0, green - blue), select(green >= greatest, (1 / 3, blue - red), (2 / 3, red - green))
    )
    hue = centre + lean / (6 * (greatest - least))
    return select((greatest > 0) & (greatest > least), select(hue < 0, hue + 1, hue), 0.0), least, greatest


def _rgb_to_hsv(rgb: Vec) -> Vec:
    hue, least, greatest = _hue_and_range(rgb)
    return Vec(hue, select(greatest > 0, (greatest - least) / greatest, 0.0), greatest)


def _hsl_to_rgb(hsl: Vec) -> Vec:
    hue, saturation, lightness = hsl
    value = lightness + saturation * select(lightness <= 0.5, lightness, 1 - lightness)
    return Vec.of(select(value <= 0, 0.0, _hsv_to_rgb(Vec(hue, 2 * (value - lightness) / value, value))))


def _rgb_to_hsl(rgb: Vec) -> Vec:
    hue, least, greatest = _hue_and_range(rgb)
    total = least + greatest
    saturation = (greatest - least) / select(total <= 1, total, 2 - total)
    return Vec(hue, select(least == greatest, 0.0, saturation), total / 2)


def _yiq_to_rgb(yiq: Vec) -> Vec:
    return mixed(((1, 0.9557, 0.6199), (1, -0.2716, -0.6469), (1, -1.1082, 1.7051)), yiq)


def _rgb_to_yiq(rgb: Vec) -> Vec:
    return mixed(((0.299, 0.587, 0.114), (0.596, -0.275, -0.321), (0.212, -0.523, 0.311)), rgb)


def xyz_to_rgb(xyz: Vec) -> Vec:
    return mixed(working_space().from_xyz, xyz)


def rgb_to_xyz(rgb: Vec) -> Vec:
    return mixed(working_space().to_xyz, rgb)


def _xyy_to_rgb(xyy: Vec) -> Vec:
    x, y, luminance = xyy
    total = select(y > 1e-6, luminance / y, 0.0)
    return xyz_to_rgb(Vec(total * x, luminance, total * (1 - x - y)))


def _rgb_to_xyy(rgb: Vec) -> Vec:
    x, y, z = rgb_to_xyz(rgb)
    scale = select(x + y + z >= 1e-6, 1 / (x + y + z), 0.0)
    return Vec(x * scale, y * scale, y)


def _srgb_to_rgb(encoded: Vec) -> Vec:
    return encoded.map(lambda x: select(x <= 0.04045, x * (1 / 12.92), power((x + 0.055) * (1 / 1.055), 2.4)))


def _rgb_to_srgb(rgb: Vec) -> Vec:
    return rgb.map(lambda x: select(x <= 0.0031308, 12.92 * x, 1.055 * power(x, 1 / 2.4) - 0.055))


MODELS = {
    "hsv": Model(_hsv_to_rgb, _rgb_to_hsv),
    "hsl": Model(_hsl_to_rgb, _rgb_to_hsl),
    "YIQ": Model(_yiq_to_rgb, _rgb_to_yiq),
    "XYZ": Model(xyz_to_rgb, rgb_to_xyz),
    "xyY": Model(_xyy_to_rgb, _rgb_to_xyy),
    "sRGB": Model(_srgb_to_rgb, _rgb_to_srgb),
}
