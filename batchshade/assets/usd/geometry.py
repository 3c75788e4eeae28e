"""The meshes and cameras of a USD stage, at its first frame, as a final render would show them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom, UsdShade

from batchshade.assets.contents import Camera, Contents, Part
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import check_instances, check_numbers, check_triangles
from batchshade.assets.usd.meshes import Triangles
from batchshade.assets.usd.shapes import SHAPES
from batchshade.assets.usd.stage import Stage, original
from batchshade.errors import InputError, Location

_DEEPEST_INSTANCERS = 16
_RENDERED = (UsdGeom.Tokens.default_, UsdGeom.Tokens.render)


def contents(stage: Stage) -> Contents:
    reader, usd = _Reader(stage), stage.usd
    parts = reader.parts(usd.GetPseudoRoot(), 0)
    up, meters = UsdGeom.GetStageUpAxis(usd).lower(), UsdGeom.GetStageMetersPerUnit(usd)
    return Contents(parts, reader.cameras, tuple(reader.lights), up, meters)


class _Reader:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._transforms = stage, UsdGeom.XformCache(stage.time)
        self._materials = {original(prim): name for name, prim in stage.material_prims().items()}
        self._pieces: dict[object, list[tuple[str, Mesh]]] = {}
        self.cameras, self.lights = list[Camera](), list[str]()

    def parts(self, top: Any, depth: int) -> list[Part]:
        """In the space of `top`, which is a prototype of `depth` point instancers. Those are often in an `over`."""
        parts, triangles = list[Part](), 0
        for prim, walk in self._stage.prims(top, Usd.PrimIsActive if depth else Usd.PrimDefaultPredicate):
            if self._is_hidden(prim) or prim.IsA(UsdShade.NodeGraph):
                walk.PruneChildren()
                continue
            if prim.IsA(UsdGeom.PointInstancer):
                walk.PruneChildren()
            for part in self._own_parts(prim, top, depth):
                parts.append(part)
                check_triangles("it", triangles := triangles + len(part.mesh.faces))
                check_instances("it", len(parts))
        return parts

    def _is_hidden(self, prim: Any) -> bool:
        if not (shown := UsdGeom.Imageable(prim)):
            return False
        is_invisible = shown.GetVisibilityAttr().Get(self._stage.time) == UsdGeom.Tokens.invisible
        return (is_invisible or shown.GetPurposeAttr().Get() not in _RENDERED) and not prim.IsA(UsdGeom.Camera)

    def _own_parts(self, prim: Any, top: Any, depth: int) -> Iterator[Part]:
        if prim.IsA(UsdGeom.Mesh) or prim.GetTypeName() in SHAPES:
            yield from self._mesh_parts(prim, top)
        elif prim.IsA(UsdGeom.PointInstancer):
            yield from self._instances(prim, top, depth)
        elif prim.IsA(UsdGeom.Camera) and not depth:
            self.cameras.append(self._camera(prim, top))
        elif prim.HasAPI("LightAPI"):
            self.lights.append(prim.GetName())
        elif prim.IsA(UsdGeom.Gprim) or prim.GetTypeName() in ("Skeleton", "BlendShape"):
            self._stage.warn(f"its prims of the type {prim.GetTypeName()} are left out")

    def _place(self, prim: Any, top: Any) -> NDArray[np.float64]:
        matrix = np.array(self._transforms.ComputeRelativeTransform(prim, top)[0])
        check_numbers(f"the transform of {prim.GetPath()}", matrix)
        return matrix

    def _mesh_parts(self, prim: Any, top: Any) -> Iterator[Part]:
        self._stage.step()
        primvars = UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance()
        if (key := (original(prim), *(original(each.GetAttr().GetPrim()) for each in primvars))) not in self._pieces:
            self._pieces[key] = list(self._split(prim, Triangles(self._stage, prim, primvars)))
        paths = prim.GetPath().GetPrefixes()[::-1]
        names, matrix = (*(each.name for each in paths), *map(str, paths)), self._place(prim, top)
        for subset, mesh in self._pieces[key]:
            material = self._material(prim.GetChild(subset) if subset else prim)
            bare = Location(self._stage.file) if mesh.uvs is None else None
            yield Part((subset, *names) if subset else names, material, mesh, matrix, bare)

    def _split(self, prim: Any, triangles: Triangles) -> Iterator[tuple[str, Mesh]]:
        """A mesh for each subset that may have a material, and one for the faces that are left."""
        is_left = np.ones(len(triangles.polygons), bool)
        for subset in UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets():
            indices = subset.GetIndicesAttr().Get(self._stage.time)
            if indices and (is_own := is_left & np.isin(triangles.polygons, np.asarray(indices))).any():
                is_left &= ~is_own
                yield subset.GetPrim().GetName(), triangles.subset(is_own)
        if is_left.any():
            yield "", triangles.subset(is_left)

    def _material(self, prim: Any) -> str:
        binding = UsdShade.MaterialBindingAPI(prim)
        material, relationship = binding.ComputeBoundMaterial(UsdShade.Tokens.full)
        if not material:  # some assets are made only for viewers
            material = binding.ComputeBoundMaterial(UsdShade.Tokens.preview)[0]
        name = self._materials.get(original(material.GetPrim()), "") if material else ""
        if not name and relationship and (targets := relationship.GetTargets()):
            self._stage.warn(f"it binds the material {targets[-1]}, which it does not have")
        return name

    def _instances(self, prim: Any, top: Any, depth: int) -> Iterator[Part]:
        instancer, time, path = UsdGeom.PointInstancer(prim), self._stage.time, prim.GetPath()
        if depth == _DEEPEST_INSTANCERS:
            raise InputError(f"{path}: point instancers nest more than {_DEEPEST_INSTANCERS} deep, or hold themselves")
        if not (indices := instancer.GetProtoIndicesAttr().Get(time)):
            return
        check_instances("it", len(indices))
        options = UsdGeom.PointInstancer.IncludeProtoXform, UsdGeom.PointInstancer.IgnoreMask
        if len(given := instancer.ComputeInstanceTransformsAtTime(time, time, *options)) != len(indices):
            raise InputError(f"{path}: its positions, orientations, scales, protoIndices and prototypes do not agree")
        if any(each.GetInterpolation() != "constant" for each in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithValues()):
            self._stage.warn(f"{path}: the primvars of each instance are left out")
        matrices, is_shown = (
            np.array(given) @ self._place(prim, top),
            np.array(instancer.ComputeMaskAtTime(time) or True),
        )
        check_numbers(f"the transforms of {path}", matrices)
        for number, target in enumerate(instancer.GetPrototypesRel().GetTargets()):
            if not len(own := matrices[(np.asarray(indices) == number) & is_shown]):
                continue
            if not (prototype := self._stage.usd.GetPrimAtPath(target)):
                raise InputError(f"{path}: its prototype {target} does not exist")
            for part in self.parts(prototype, depth + 1):
                self._stage.step()
                part = part._replace(names=(*part.names, path.name, str(path)))
                yield from (part._replace(transform=matrix) for matrix in part.transform @ own)

    def _camera(self, prim: Any, top: Any) -> Camera:
        lens = UsdGeom.Camera(prim).GetCamera(self._stage.time)
        is_perspective = lens.projection == lens.Perspective
        scale = 1 / (lens.focalLength or np.inf) if is_perspective else lens.APERTURE_UNIT
        return Camera(
            prim.GetName(),
            self._place(prim, top),
            is_perspective,
            lens.verticalAperture * scale,
            lens.aspectRatio or None,
        )
