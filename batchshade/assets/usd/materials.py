"""UsdShade's materials: each may have several networks, of which one is chosen."""

from __future__ import annotations

from typing import Any

from pxr import Tf, UsdShade

from batchshade.assets.contents import Material
from batchshade.assets.usd.materialx_network import MaterialXWriter, is_materialx
from batchshade.assets.usd.osl_network import osl_network
from batchshade.assets.usd.ports import source_of
from batchshade.assets.usd.stage import DOCUMENT, Stage, causes
from batchshade.errors import InputError

# The render contexts whose networks we can run, the most faithful first. The last is for every renderer.
_CONTEXTS = ("mtlx:", "osl:", "")


def materials(stage: Stage) -> dict[str, Material | InputError]:
    found: dict[str, Any] = {}
    for name, prim in stage.material_prims().items():
        stage.step()
        try:
            found[name] = _material(stage, prim)
        except (InputError, Tf.ErrorException) as error:
            cause = error if isinstance(error, InputError) else causes(error)
            found[name] = InputError(f"cannot load the material '{name}' of '{stage.file}': {cause}")
    return found


def _material(stage: Stage, prim: Any) -> Material:
    def terminal(name: str) -> Any:
        return source_of(stage, prim.GetAttribute(f"outputs:{name}")).shader

    if prim.HasAttribute(DOCUMENT) and not terminal("mtlx:surface"):
        return MaterialXWriter(stage, prim).edited_document()
    for context in _CONTEXTS:
        if surface := terminal(f"{context}surface"):
            if is_materialx(surface):
                return MaterialXWriter(stage, prim).network(surface, terminal(f"{context}displacement"))
            return osl_network(stage, surface, terminal(f"{context}displacement"))
    others = [each.GetBaseName() for each in UsdShade.Material(prim).GetOutputs() if each.GetAttr().GetConnections()]
    only = f", only {', '.join(others)}" if others else ""
    raise InputError(f"it has no UsdPreviewSurface, MaterialX or OSL surface{only}")
