"""The MaterialX documents that a stage refers to."""

from __future__ import annotations

from typing import Any

import MaterialX as mx

from batchshade.assets.usd.paths import found_beside
from batchshade.errors import InputError
from batchshade.support.files import read_text

_MAX_INCLUDES = 256


def read_document(path: str, root_layer: str) -> Any:
    """With its includes, and with the names of its files made absolute."""
    count = 0

    def read(into: Any, file: str) -> None:
        nonlocal count
        if (count := count + 1) > _MAX_INCLUDES:
            raise InputError(f"'{path}' includes files more than {_MAX_INCLUDES} times")
        options = mx.XmlReadOptions()
        options.readXIncludeFunction = lambda library, name, *_: read(library, found_beside(name.asString(), file))
        try:
            mx.readFromXmlString(into, read_text(file), readOptions=options)
        except InputError:
            raise
        except Exception as error:  # MaterialX's exceptions have no common base
            raise InputError(f"'{file}' is damaged: {error!s:.200}") from None
        elements = list(into.traverseTree())
        for each in elements:
            if isinstance(each, mx.Input) and each.getType() == "filename" and each.getValueString():
                each.setValueString(found_beside(each.getResolvedValueString(), file, root_layer))
        for each in elements:
            each.removeAttribute("fileprefix")

    read(document := mx.createDocument(), path)
    return document


def material_nodes(path: str) -> list[str]:
    return [node.getName() for node in read_document(path, path).getMaterialNodes()]
