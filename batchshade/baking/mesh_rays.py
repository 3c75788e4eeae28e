"""`trace` in a mesh bake: a kernel walks the path tracer's tree itself, and the interpreter sends rays in bulk."""

from __future__ import annotations

import copy
import ctypes
import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.api import Group
from batchshade.baking.mesh_points import Triangles
from batchshade.bsdf.geometry import largest, unit
from batchshade.jit.codegen.abi import address_of
from batchshade.jit.codegen.code import Code, Module, Operand, i64
from batchshade.jit.codegen.target import host_target
from batchshade.jit.compile.machine_code import MachineCode
from batchshade.lanes import Buffer, Depends, Float, Int, Service, Value, Vec, ask, gather, sqrt
from batchshade.lanes.foreign import Foreign
from batchshade.lanes.host import Column
from batchshade.render import bvh
from batchshade.stdlib.tracing import SceneGlue
from batchshade.support.forks import cached_property
from batchshade.tiles.inputs import operations_in
from batchshade.types import FLOAT, Type

_ROW_TYPES = [ctypes.c_int32] * 2 + [ctypes.c_float] * (bvh.PROBE_WORDS - 2)
_DETAIL_WORDS = 24  # for each triangle: a corner, two edges, three normals and three UVs


def with_mesh_rays(group: Group, triangles: Triangles) -> Group:
    glue, traced = _MeshGlue(triangles, any_hit_will_do="getmessage" not in operations_in([group])), copy.copy(group)
    vars(glue).update(vars(group.options.glue))
    traced.options = replace(group.options, glue=glue)
    return traced


class _MeshGlue(SceneGlue):
    def __init__(self, triangles: Triangles, *, any_hit_will_do: bool) -> None:
        super().__init__()
        self._mesh, self._normals = triangles.mesh, triangles.normals
        self._nodes, self._sides, self._order = bvh.build(self._mesh.vertices.astype(np.float32)[self._mesh.faces])
        self._tree = np.array([address_of(self._nodes), address_of(self._sides), any_hit_will_do], np.int64)
        self._address = np.array([address_of(self._tree)], np.int64).view(np.int32)

    def nearest(self, origin: Vec, direction: Vec, mindist: Float, maxdist: Float) -> tuple[Int, Float, Vec]:
        origin, direction = origin.value, direction.value / largest(direction.value.map(abs))  # or it may overflow
        direction /= sqrt(direction.dot(direction))
        tree = (gather(Buffer("tree", _address_words, (self,)), Int.of(word)) for word in range(2))
        triangle, distance = _probe()("trace", [*tree, *origin, *direction, mindist.value, maxdist.value], 1)
        return triangle, distance, origin + direction * distance

    def messages(self, triangle: Int, position: Vec, type_: Type) -> Mapping[str, Any]:
        details = Buffer("triangles", _detail_words, (self,))
        words = [gather(details, triangle * _DETAIL_WORDS + word).as_float() for word in range(_DETAIL_WORDS)]
        corner, edge_a, edge_b, *normals, us, vs = (Vec(*words[at : at + 3]) for at in range(0, _DETAIL_WORDS, 3))
        across, offset = edge_a.cross(edge_b), position - corner
        facing = unit(across / largest(across.map(abs)))
        a, b = (each.dot(facing) / across.dot(facing) for each in (offset.cross(edge_b), edge_a.cross(offset)))
        weights = Vec(1 - a - b, a, b)
        if type_ == FLOAT:
            return {"u": us.dot(weights), "v": vs.dot(weights)}
        normal = unit(normals[0] * weights.x + normals[1] * a + normals[2] * b)
        return {"P": position, "N": normal, "Ng": facing} if type_.is_triple and not type_.is_array else {}

    @cached_property
    def _details(self) -> NDArray[np.int32]:
        assert self._mesh.uvs is not None
        parts = self._sides, self._normals[self._order], self._mesh.uvs[self._order].swapaxes(1, 2)
        return np.concatenate(parts, axis=1, dtype=np.float32).ravel().view(np.int32)


def _address_words(host: Any, glue: _MeshGlue) -> NDArray[np.int32]:
    return glue._address


def _detail_words(host: Any, glue: _MeshGlue) -> NDArray[np.int32]:
    return glue._details


class _Probe(Foreign):
    """`bvh.probe` for one ray, with the signature of a cfunc."""

    def __init__(self) -> None:
        self._code = MachineCode(_adapter()).load()
        self._routine = np.array([bvh.probe.code.load().address], np.int64).view(np.int32)
        types = ctypes.c_int32, ctypes.c_int32, *_ROW_TYPES, ctypes.POINTER(ctypes.c_float)
        super().__init__(ctypes.CFUNCTYPE(ctypes.c_int32, *types)(self._code.address))

    def __call__(self, what: str, args: Sequence[Value], outputs: int) -> list[Any]:
        routine = (gather(Buffer("routine", _routine_words, (self,)), Int.of(word)) for word in range(2))
        return super().__call__(what, [*routine, *args], outputs)

    def _asked(self, args: Sequence[Value], outputs: int) -> list[Any]:
        return ask(Service("trace", "if", _probe_all, Depends.FOREIGN, (self,)), *args)


_probe = functools.cache(_Probe)


def _routine_words(host: Any, probe: _Probe) -> NDArray[np.int32]:
    return probe._routine


def _probe_all(host: Any, probe: _Probe, *columns: Column) -> list[Column]:
    rows = np.stack([column.view(np.int32) for column in columns[-bvh.PROBE_WORDS :]], axis=1)
    found, distances = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    bvh.probe(rows, found, distances, len(rows))
    return [found, distances]


def _adapter() -> Module:
    """A routine takes no floats, so this puts its arguments in memory: the routine's address and a row."""
    code = Code(Module(host_target(), 16))
    types = ["i32" if each is ctypes.c_int32 else "float" for each in (ctypes.c_int32, ctypes.c_int32, *_ROW_TYPES)]
    args, distance = [Operand(type_, f"%a{at}") for at, type_ in enumerate(types)], Operand("ptr", "%distance")
    words, found = code.slot("i64", len(args) // 2), code.slot("i32")
    for at, arg in enumerate(args):
        code.store(arg, code.at(words, "i32", at))
    addresses = [code.cast("ptrtoint", each, "i64") for each in (code.at(words, "i32", 2), found, distance)]
    code.value("i64", f"call i64 {code.load('ptr', words).text}({', '.join(map(str, [*addresses, i64(1)]))})")
    code.do(f"ret {code.load('i32', found)}")
    code.finish(f"i32 @kernel({', '.join(map(str, [*args, distance]))})", code.lines)
    return code.module
