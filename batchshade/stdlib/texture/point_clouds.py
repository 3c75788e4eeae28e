"""`pointcloud_search`, `pointcloud_get` and `pointcloud_write`. Python answers for all the waiting points at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from batchshade.lanes import Depends, Float, Int, Service, Value, Vec, ask, clamp, select, sqrt
from batchshade.lanes.host import Column
from batchshade.stdlib.call import Call, Ref
from batchshade.stdlib.table import Operand, call_op
from batchshade.stdlib.texture.renderer_textures import textures_of
from batchshade.stdlib.values import Str, assemble, scalar_class, scalars_of
from batchshade.types import FLOAT, INT, POINT, STRING, Type


def _answer(host: Any, method: str, static: tuple[Any, ...], *columns: Column) -> Sequence[Column]:
    answers: Sequence[Column] = getattr(textures_of(host).clouds, method)(*static, *columns)
    return answers


def _ask_clouds(call: Call, method: str, kinds: str, static: tuple[Any, ...], *args: Value) -> tuple[Str, list[Any]]:
    """The method's error, which is reported, and its other columns."""
    service = Service(f"point cloud {method}", "i" + kinds, _answer, Depends.POINT_ON_DEMAND, (method, static))
    number, *columns = ask(service, *args)
    error = Str.of(number)
    call.fault(error != "", "%s", error)
    return error, columns


def _attribute(
    call: Call, cloud: Str, name: Str, type_: Type, count: Int, indices: Sequence[Int]
) -> tuple[Str, Int, list[Any]]:
    """An error, how many of the array's scalars the points fill, and the scalars."""
    kinds = "i" + scalar_class(type_).kind * type_.size
    error, (filled, *scalars) = _ask_clouds(call, "get", kinds, (type_,), cloud, name, count, *indices)
    return error, filled, scalars


def _set_leading(array: Ref, count: Int, scalars: Sequence[Any]) -> None:
    """Overwrite the first `count` scalars."""
    merged = scalars_of(array.get())
    for place, (old, new) in enumerate(zip(merged, scalars, strict=False)):
        merged[place] = select(count > place, type(old).of(new), old)
    array.set(assemble(array.type, merged))


def _center_if_distances(operands: Sequence[Operand]) -> Sequence[int]:
    return (2,) if any(each.literal == "distance" for each in operands) else ()


@call_op(
    "int pointcloud_search(string, point, float, int, options)",
    "int pointcloud_search(string, point, float, int, int, options)",
    output_options=("*",),
    derivatives_of=_center_if_distances,
)
def pointcloud_search(call: Call) -> None:
    """The points always come sorted, so the argument that asks for that is not read."""
    cloud, center, radius, most = call.values(1, 5)
    arrays = call.options(6 if len(call.args) > 5 and call.args[5].type == INT else 5)
    room = min((max(array.type.length, 1) for array in arrays.values()), default=None)
    if room is not None:
        room = room if most.literal is None else max(0, min(room, most.literal))
        most = clamp(most, 0, room)
    listed = room or 0
    _, (count, *indices) = _ask_clouds(call, "search", "i" * (1 + listed), (listed,), cloud, *center, radius, most)
    for name, array in arrays.items():
        if (name, array.type.element) == ("index", INT):
            _set_leading(array, count, indices)
        elif (name, array.type.element) == ("distance", FLOAT):
            positions = POINT.array(max(listed, 1))
            scalars = _attribute(call, cloud, Str.of("position"), positions, count, indices)[2]
            _set_leading(array, count, [_distance(center, each) for each in assemble(positions, scalars)])
        else:
            _set_leading(array, *_attribute(call, cloud, Str.of(name), array.type, count, indices)[1:])
    call.args[0].set(count)


def _distance(a: Vec, b: Vec) -> Float:
    square = (a - b).dot(a - b)
    distance: Float = select(square > 0, sqrt(square), 0.0)
    return distance


@call_op("int pointcloud_get(string, int[], int, string, output any[])")
def pointcloud_get(call: Call) -> None:
    cloud, indices, count, name = call.values(1, 5)
    array = call.args[5]
    count = clamp(count, 0, min(len(indices), array.type.length))
    error, filled, scalars = _attribute(call, cloud, name, array.type, count, indices)
    _set_leading(array, filled, scalars)
    call.args[0].set(error == "")


@call_op("int pointcloud_write(string, point, options)", writes=("points written",))
def pointcloud_write(call: Call) -> None:
    # Each point numbers its writes, so that one that is shaded again is not stored twice.
    counter = call.layer.shared("points written")
    counter.set(counter.get() + 1)
    names, values = call.args[3::2], [call.args[2], *call.args[4::2]]
    if len(values) != len(names) + 1 or any(name.type != STRING for name in names):
        raise call.refusal("the attributes of pointcloud_write must be pairs of a name and a value")
    scalars = scalars_of([each.get() for each in (call.args[1], *names, *values)])
    error, _ = _ask_clouds(call, "write", "", (tuple(value.type for value in values),), counter.get(), *scalars)
    call.args[0].set(error == "")
