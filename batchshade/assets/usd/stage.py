"""A composed USD stage. `usd-core` cannot open a MaterialX document, so each gets a layer that stands in for it."""

from __future__ import annotations

import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from pxr import Ar, Sdf, Tf, Usd, UsdShade, UsdUtils

from batchshade.assets import unpacked
from batchshade.assets.mesh_parts import MAX_FILE_BYTES, MAX_INSTANCES
from batchshade.errors import InputError

# The attributes by which a stand-in's material names its document, and its own node there.
DOCUMENT, NODE = "batchshade:document", "batchshade:node"
MAX_PRIMS = 4 * MAX_INSTANCES


class Stage:
    """`allow` is called before each step, with the size of the files so far. `cache` is for packed files."""

    def __init__(self, file: str, cache: str, allow: Callable[[int], object]) -> None:
        self.file, self._cache, self._allow = file, cache, allow
        self.files, self.warnings = dict[str, None](), dict[str, None]()
        self._layers: dict[str, Any] = {}
        self._packages: dict[str, Path] = {}
        self._bytes = 0
        self.last_prim: Any = None  # to blame for a fault that nothing foresaw

    def open(self) -> None:
        self._diagnostics = UsdUtils.CoalescingDiagnosticDelegate()  # or they would be printed
        root = self._layer(os.path.abspath(self.file))
        pending = [root]
        while pending:
            pending += self._open_dependencies(pending.pop())
        self.step()
        self.usd = Usd.Stage.Open(root, Usd.Stage.LoadAll)
        for error in self.usd.GetCompositionErrors()[:20]:
            self.warn(" ".join(re.sub(r"\s*\(instantiating stage.*|@anon:[^@]*@", "", str(error)).split())[:400])
        has_start = self.usd.HasAuthoredTimeCodeRange()
        self.time = Usd.TimeCode(self.usd.GetStartTimeCode()) if has_start else Usd.TimeCode.EarliestTime()

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def step(self) -> None:
        self._allow(self._bytes)

    def prims(self, top: Any, predicate: Any) -> Iterator[tuple[Any, Any]]:
        """Each prim, with the iterator that can prune its children. Instances of instances can be without number."""
        walk = iter(Usd.PrimRange(top, Usd.TraverseInstanceProxies(predicate)))
        for count, prim in enumerate(walk):
            if count > MAX_PRIMS:
                raise InputError(f"it has more prims than the limit of {MAX_PRIMS:,}")
            if not count % 256:
                self.step()
            self.last_prim = prim
            yield prim, walk

    def material_prims(self) -> dict[str, Any]:
        """By their names; or by their paths, where two share a name. Those of one prototype count once."""
        found: dict[Any, Any] = {}
        for prim, walk in self.prims(self.usd.GetPseudoRoot(), Usd.PrimIsActive & ~Usd.PrimIsAbstract):
            if prim.IsA(UsdShade.Material):
                found.setdefault(original(prim), prim)
                walk.PruneChildren()
        uses = Counter(prim.GetName() for prim in found.values())
        return {str(prim.GetPath()) if uses[prim.GetName()] > 1 else prim.GetName(): prim for prim in found.values()}

    def on_disk(self, path: str) -> str:
        """A path into a package becomes that of a copy."""
        if not Ar.IsPackageRelativePath(path):
            return path
        package, inner = Ar.SplitPackageRelativePathInner(path)
        if package not in self._packages:
            self._packages[package] = unpacked.unpack(dict(_members(self.on_disk(package))), self._cache)
        return str(self._packages[package] / inner)

    def _layer(self, path: str) -> Any:
        outer = Ar.SplitPackageRelativePathOuter(path)[0]
        if outer not in self.files:
            self.files[outer] = None
            self._bytes += os.path.getsize(outer)
        self.step()
        if not (layer := Sdf.Layer.FindOrOpen(path)):
            said = (each.commentary for each in self._diagnostics.TakeUncoalescedDiagnostics())
            raise InputError(f"'{os.path.basename(path)}' is damaged, or is not USD: {next(said, 'no cause is given')}")
        self._layers[path] = layer
        return layer

    def _open_dependencies(self, layer: Any) -> Iterator[Any]:
        """Gives the layers that are new. One that is missing is left for composition to report, if it is needed."""
        for name in filter(None, layer.GetCompositionAssetDependencies()):
            path = str(Ar.GetResolver().Resolve(Sdf.ComputeAssetPathRelativeToLayer(layer, name)))
            if path and not os.path.isfile(Ar.SplitPackageRelativePathOuter(path)[0]):
                raise InputError(f"it uses '{name}', which is not a regular file")
            if name.lower().endswith(".mtlx"):
                if path not in self._layers:
                    self._layers[path] = self._stand_in(path)
                if not path:
                    self.warn(f"cannot find the MaterialX document '{name}'")
                layer.UpdateCompositionAssetDependency(name, self._layers[path].identifier)
            elif path and path not in self._layers and Sdf.FileFormat.FindByExtension(path):
                yield self._layer(path)

    def _stand_in(self, path: str) -> Any:
        """It has each material where USD's MaterialX plug-in would put it."""
        from batchshade.assets.usd.documents import material_nodes

        layer = Sdf.Layer.CreateAnonymous(os.path.basename(path).replace("[", "") + ".usda")
        layer.defaultPrim = Sdf.PrimSpec(layer, "MaterialX", Sdf.SpecifierDef).name
        scope = Sdf.PrimSpec(layer.GetPrimAtPath("/MaterialX"), "Materials", Sdf.SpecifierDef)
        if path:
            self.files[Ar.SplitPackageRelativePathOuter(path)[0]] = None
            for name in material_nodes(path := self.on_disk(path)):
                material = Sdf.PrimSpec(scope, Tf.MakeValidIdentifier(name), Sdf.SpecifierDef, "Material")
                for attribute, value in (DOCUMENT, path), (NODE, name):
                    Sdf.AttributeSpec(material, attribute, Sdf.ValueTypeNames.String).default = value
        return layer


def original(prim: Any) -> Any:
    """A path that is the same for a prim in each instance of one prototype."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


def causes(error: Exception) -> str:
    """What the library said, without the places in its own source."""
    said = (getattr(each, "commentary", str(each)) for each in error.args)
    return " ".join("; ".join(dict.fromkeys(said)).split())[:500]


def _members(package: str) -> Iterator[tuple[str, bytes]]:
    """All but its layers. USD reads no member that is compressed, so their size is at most the package's."""
    with zipfile.ZipFile(package) as archive:
        room = min(os.path.getsize(package), MAX_FILE_BYTES)
        for member in archive.infolist():
            name = PurePosixPath(member.filename.replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts or ":" in str(name):
                raise InputError(f"the package has a file {member.filename!r:.80} that lies outside it")
            if not member.is_dir() and name.suffix not in (".usd", ".usda", ".usdc"):
                if (room := room - member.file_size) < 0:
                    raise InputError("the package is compressed, which USDZ forbids")
                yield str(name), archive.read(member)
