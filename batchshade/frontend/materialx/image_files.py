"""From the text of a `filename` to the files that it means."""

from __future__ import annotations

import glob
import os
import re
from typing import NamedTuple

import MaterialX as mx

from batchshade.frontend import dependencies
from batchshade.frontend.materialx.document import Document, Element
from batchshade.frontend.materialx.node import Node

FRAME = re.compile(r"\{(?:0\d)?frame\}")
_VARYING = re.compile(rf"<UDIM>|<UVTILE>|{FRAME.pattern}")
_OTHER_UDIMS = re.compile(r"<udim>|%\(UDIM\)d")


class ImageFile(NamedTuple):
    """`name` is absolute if it was found, and `paths` are then its files. The rest is for what is read from them."""

    name: str
    paths: list[str]
    port: Element
    space: str = ""
    scale: float = 1


def image_file(document: Document, port: Element, node: Node | None) -> ImageFile:
    text = port.getActiveFilePrefix() + port.getValueString()
    name = re.sub(r"\[([^\[\]]+)\]", lambda token: _token(token[1], port, node) or token[0], text)
    name = _OTHER_UDIMS.sub("<UDIM>", name.replace("\\", "/"))
    for folder in [os.path.dirname(port.getActiveSourceUri()), *document.folders]:
        path = os.path.abspath(os.path.join(folder, name))
        if paths := sorted(filter(os.path.isfile, glob.glob(_VARYING.sub("*", glob.escape(path))))):
            return ImageFile(path.replace(os.sep, "/"), paths, port)
        dependencies.note(path)  # it may yet appear
    document.warn(port, f"cannot find the image '{name}', so its node gives its default")
    return ImageFile(name, [], port)


def _token(name: str, element: Element, node: Node | None) -> str:
    """That of the nearest element that has it. Beyond a node's implementation come the node and its definition."""
    scopes = []
    for each in node.owners() if node else ():
        scopes += [each.element, each.definition.element]
    parents = []
    while (element := element.getParent()) is not None:
        parents.append(element)
    for scope in (*parents[:-1], *scopes, *parents[-1:]):
        if isinstance(token := scope.getChild(name), mx.Token):
            if not token.hasAttribute("interfacename"):
                return str(token.getValueString())
            name = token.getAttribute("interfacename")
    return ""
