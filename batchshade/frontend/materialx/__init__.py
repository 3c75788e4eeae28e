"""The front end for MaterialX: a document is written out as OSL, which is then compiled."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from batchshade.frontend import osl
from batchshade.ir.shader import Program
from batchshade.support.extras import needs_extra
from batchshade.support.files import FilePath

with needs_extra("materialx"):
    from batchshade.frontend.materialx.code import HEADERS
    from batchshade.frontend.materialx.document import Document
    from batchshade.frontend.materialx.generate import SHADER_PREFIX, generate

__all__ = ["HEADERS", "files", "load", "materials", "source"]


def materials(path: FilePath, include_dirs: Iterable[FilePath] = (), *, text: str | None = None) -> list[str]:
    """The names of a document's materials; or, if it has none, of its outputs."""
    return list(Document(os.fspath(path), include_dirs, text).renderable)


def files(path: FilePath) -> list[str]:
    """The document and those that it includes."""
    return list(Document(os.fspath(path), ()).lines)


def source(
    path: FilePath, material: str = "", include_dirs: Iterable[FilePath] = (), *, text: str | None = None
) -> str:
    """OSL that any compiler takes, given the folder `HEADERS`."""
    document = Document(os.fspath(path), include_dirs, text)
    return generate(document, document.choose(material))


def load(
    path: FilePath, material: str = "", include_dirs: Iterable[FilePath] = (), *, text: str | None = None
) -> Program:
    """If the document's `text` is given, `path` only names it and says where its relative files are."""
    folders = list(include_dirs)
    code = source(path, material, folders, text=text)
    settings = osl.Settings(include_dirs=[HEADERS, *folders], defines={"BS_HAS_WARN_ONCE": 1})
    program = osl.compile_source(code, os.fspath(path), **settings).program
    return replace(program, name=program.name.removeprefix(SHADER_PREFIX))
