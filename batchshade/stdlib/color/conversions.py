"""The instructions that make colours, and move them between spaces."""

from __future__ import annotations

import functools
from collections.abc import Callable

from batchshade.lanes import Bool, Float, Vec, any_of, cond, switch
from batchshade.stdlib.call import Call
from batchshade.stdlib.color.models import MODELS, Model, rgb_to_xyz
from batchshade.stdlib.color.ocio import ocio_transform
from batchshade.stdlib.color.working_space import CHROMATICITIES, working_space
from batchshade.stdlib.table import call_op, op
from batchshade.stdlib.values import Str, convert
from batchshade.types import COLOR, FLOAT


def _is_rgb(space: Str) -> Bool:
    # The first test folds away for a literal such as "hsv", which leaves no question for run time.
    is_working = any_of(space == name for name in CHROMATICITIES) & (space == working_space().name)
    return is_working | any_of(space == name for name in ("rgb", "RGB", "linear"))


def _is_built_in(space: Str) -> Bool:
    return _is_rgb(space) | any_of(space == name for name in MODELS)


def _by_model(space: Str, way: Callable[[Model], Callable[[Vec], Vec]], color: Vec) -> Vec:
    is_other = ~_is_rgb(space)
    cases = [((space == name) & is_other, functools.partial(way(model), color)) for name, model in MODELS.items()]
    return switch(cases, lambda: color)


def _transformed(call: Call, source: Str, target: Str, color: Vec) -> Vec:
    if source.literal is not None and source.literal == target.literal:
        return color

    def through_rgb() -> tuple[Vec, Bool]:
        rgb = _by_model(source, lambda model: model.to_rgb, color)
        return _by_model(target, lambda model: model.from_rgb, rgb), Bool.of(True)

    result, known = cond(
        _is_built_in(source) & _is_built_in(target), through_rgb, lambda: ocio_transform(source, target, color)
    )
    call.fault(~known, 'unknown color space transformation "%s" -> "%s"', source, target)
    return result


@call_op("color transformc(string, string, color)")
def transformc(call: Call) -> None:
    source, target, color = call.values()
    call.args[0].set(_transformed(call, source, target, convert(color, COLOR)))


@call_op("color")
def construct_color(call: Call) -> None:
    """As in OSL, a colour that is made in a named space has no derivatives; `transformc` keeps them."""
    values = call.values()
    numbers = [convert(value, FLOAT) for value in values if not isinstance(value, Str)]
    color = Vec.of(numbers if len(numbers) == 3 else numbers[0])
    call.args[0].set(_transformed(call, values[0], Str.of("rgb"), color.value) if isinstance(values[0], Str) else color)


@op("float luminance(color)")
def luminance(color: Vec | Float) -> Float:
    return rgb_to_xyz(convert(color, COLOR)).y
