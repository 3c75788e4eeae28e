"""`trace`, and the messages about the last ray that a point traced."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from batchshade.errors import did_you_mean
from batchshade.lanes import Bool, Depends, Float, Int, Service, Vec, any_of, ask, cond, select
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Column
from batchshade.lanes.trees import CLASS_OF_KIND
from batchshade.stdlib.call import Call
from batchshade.stdlib.glue import Glue
from batchshade.stdlib.interning import text_of
from batchshade.stdlib.lookups import answers_of, fill_rows, positions_by_number
from batchshade.stdlib.shading_globals import with_derivatives
from batchshade.stdlib.table import call_op
from batchshade.stdlib.values import Str, assemble, convert, fits, kinds_of
from batchshade.types import FLOAT, INT, STRING, Type

_UNANSWERED = -1  # in place of a ray's number, where the renderer has no `trace` and so need not be asked
# With glue, the point's state is the hit's distance under a sign bit, or a mark for a miss; 0 before any ray.
_HIT, _MISS = -(2**31), 1
# With `SceneGlue` it also has the triangle that was hit, and the bits of the position there.
_PLACE = ("trace triangle", "trace x", "trace y", "trace z")
_OPTIONS = {"mindist": (FLOAT, 0.0), "maxdist": (FLOAT, 1e30), "shade": (INT, 0), "traceset": (STRING, "")}


class SceneGlue(Glue):
    """Glue whose rays hit triangles that it can describe, so that it has more messages than "hit" and "hitdist"."""

    def nearest(self, origin: Vec, direction: Vec, mindist: Float, maxdist: Float) -> tuple[Int, Float, Vec]:
        """The number of the triangle that the ray hits, or -1; the distance to it; and the position there."""
        raise NotImplementedError

    def messages(self, triangle: Int, position: Vec, type_: Type) -> Mapping[str, Any]:
        """Those of this type."""
        raise NotImplementedError


def _answers_rays(host: Any) -> Sequence[Column]:
    return (host.renderer.answers_rays,)


def _trace(host: Any, points: Column, *columns: Column) -> Sequence[Column]:
    answers: Sequence[Column] = answers_of(host).trace(points, columns)
    return answers


@call_op("int trace(point, vector, options)", derivatives_of=lambda operands: (1, 2), writes=("trace", *_PLACE))
def trace(call: Call) -> None:
    settings = {name: assemble(type_, [default]) for name, (type_, default) in _OPTIONS.items()}
    for name, given in call.options(3).items():
        if name in _OPTIONS and fits(given.type, _OPTIONS[name][0]):
            settings[name] = convert(given.get(), _OPTIONS[name][0])
        else:
            hint = "" if name in _OPTIONS else did_you_mean(name, _OPTIONS)
            call.fault(Bool.of(True), 'trace has no %s option "%s"%s', str(given.type), name, hint)
    if (glue := call.layer.glue).tracer or isinstance(glue, SceneGlue):
        origin, direction = call.values(1, 3)
        if isinstance(glue, SceneGlue):
            triangle, distance, position = glue.nearest(origin, direction, settings["mindist"], settings["maxdist"])
            for name, word in zip(_PLACE, [triangle, *(each.bits for each in position)], strict=True):
                call.layer.shared(name).set(word)
            hit = triangle >= 0
        else:
            hit, distance = glue.traced(origin, direction, settings["mindist"], settings["maxdist"])
        call.layer.shared("trace").set(select(hit, distance.value.bits | _HIT, _MISS))
        call.args[0].set(hit)
        return
    ray = [scalar for triple in call.values(1, 3) for part in (triple, triple.dx, triple.dy) for scalar in part]
    hit, number = cond(
        ask(Service("whether the renderer traces", "i", _answers_rays, Depends.BATCH))[0] != 0,
        lambda: ask(Service("trace", "ii", _trace, Depends.POINT_ON_DEMAND), *ray, *settings.values()),
        lambda: [Int.of(0), Int.of(_UNANSWERED)],
    )
    call.layer.shared("trace").set(number)
    call.args[0].set(hit)


def _message(host: Any, type_: Type, names: Column, rays: Column) -> Sequence[Column]:
    answers = [np.empty(len(rays), DTYPES[kind]) for kind in "i" + 3 * kinds_of(type_)]
    distinct, numbers = np.unique(names, return_inverse=True)
    for name, asking in zip(distinct.tolist(), positions_by_number(numbers), strict=True):
        fill_rows(answers, asking, answers_of(host).message(text_of(name), type_, rays[asking]), slice(None))
    return answers


def traced_message(call: Call, name: Str, type_: Type) -> tuple[Bool, Any]:
    """Whether the renderer gave this message for the point's last ray, and its value with derivatives."""
    if type_.base == "closure":
        return Bool.of(False), assemble(type_, [0] * type_.size)
    if call.layer.glue.tracer or isinstance(call.layer.glue, SceneGlue):
        return _glued_message(call, name, type_)
    service = Service("message of a ray", "i" + 3 * kinds_of(type_), _message, Depends.BATCH, (type_,))
    ray, zeros = call.layer.shared("trace").get(), [CLASS_OF_KIND[kind].of(0) for kind in service.results[1:]]
    is_a_miss = (ray == _UNANSWERED) & (name == "hit") & (type_ == INT)
    found, *scalars = cond(ray > 0, lambda: ask(service, name, ray), lambda: [is_a_miss.to_int(), *zeros])
    return found != 0, with_derivatives(type_, scalars)


def _glued_message(call: Call, name: Str, type_: Type) -> tuple[Bool, Any]:
    last = call.layer.shared("trace").get()
    if type_ == INT:
        return (name == "hit") & (last != 0), (last < 0).to_int()
    messages = {"hitdist": (last & ~_HIT).as_float()} if type_ == FLOAT else {}
    if isinstance(glue := call.layer.glue, SceneGlue):
        triangle, *position = (call.layer.shared(each).get() for each in _PLACE)
        messages |= glue.messages(triangle, Vec(*(each.as_float() for each in position)), type_)
    value = assemble(type_, [0] * type_.size)
    for key, message in messages.items():
        value = select(name == key, message, value)
    return any_of(name == key for key in messages) & (last < 0), value
