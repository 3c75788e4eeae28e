"""A Python function as the compiler sees it: its syntax, the values of its free names, and its annotations."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import linecache
import os
import warnings
from collections import ChainMap
from collections.abc import Mapping
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from batchshade.errors import InputError
from batchshade.frontend.core.report import Invalid
from batchshade.frontend.core.tokens import Source, Token
from batchshade.frontend.python.library import TYPES, public_names
from batchshade.frontend.python.terms import Output, OutputMark, Term
from batchshade.types import FLOAT, INT, STRING, UNSIZED, VOID, Type

_PYTHON_TYPES = ((float, FLOAT), (int, INT), (bool, INT), (str, STRING))


class Annotation(NamedTuple):
    # None where there is no annotation.
    type: Type | None = None
    is_output: bool = False
    metadata: Mapping[str, Any] = {}


@lru_cache(maxsize=16)
def _functions_in(text: str) -> tuple[list[str], dict[tuple[int, str], ast.FunctionDef]]:
    """A file's lines, and its functions by first line and name. A decorator counts as the first line."""
    try:
        pending: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError):  # the file has changed since it was run
        pending = []
    functions = {}
    for node in pending:
        pending += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
        if isinstance(node, ast.FunctionDef):
            functions[(node.decorator_list[0] if node.decorator_list else node).lineno, node.name] = node
    return text.split("\n"), functions


@lru_cache(maxsize=16)
def _code_in(text: str) -> list[CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):  # they were given when it was imported
            found = [compile(text, "", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return []
    for code in found:
        found += (each for each in code.co_consts if isinstance(each, CodeType))
    return found


def _is_from_a_plain_import(function: FunctionType) -> bool:
    """Its source may then be newer than its constants. Notebooks and import hooks compile in ways of their own."""
    names = function.__globals__
    return type(names.get("__loader__")) is SourceFileLoader and names.get("__file__") == function.__code__.co_filename


@lru_cache(maxsize=1)
def _terms(names: tuple[str, ...]) -> dict[str, Any]:
    return {name: Term(name) for name in names} | {"Output": Output}


class Definition:
    def __init__(self, function: FunctionType) -> None:
        self.function, code = function, function.__code__
        self.name = function.__name__ if function.__name__.isidentifier() else code.co_name
        if os.path.isfile(code.co_filename):  # linecache would miss an edit that keeps the size and the time
            linecache.cache.pop(code.co_filename, None)
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        if _is_from_a_plain_import(function) and code not in _code_in(text):
            raise InputError(
                f"{code.co_filename}:{code.co_firstlineno}: '{self.name}' has been edited since Python ran this file: "
                "reload the module"
            )
        lines, functions = _functions_in(text)
        if (code.co_firstlineno, code.co_name) not in functions:
            raise InputError(
                f"{code.co_filename}:{code.co_firstlineno}: cannot find the source of '{self.name}': "
                "define it with a plain 'def', in a file or a notebook's cell"
            )
        self.tree, self.source = functions[code.co_firstlineno, code.co_name], Source(code.co_filename, lines)
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is not assigned yet
                cells[name] = cell.cell_contents
        library = _terms(tuple(public_names()))
        self.namespace: Mapping[str, Any] = ChainMap(cells, function.__globals__, vars(builtins), library)
        self.signature = inspect.signature(function, follow_wrapped=False)
        arguments = self.tree.args
        self.arguments = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]

    def token(self, node: ast.AST, text: str = "") -> Token:
        line, column = getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        if not (written := self.source.lines[line - 1]).isascii():
            column = len(written.encode()[:column].decode(errors="ignore"))  # Python counts bytes
        return Token("name", text, False, self.source, line, column + 1)

    def annotation_of(self, name: str, node: ast.AST) -> Annotation:
        """Of a parameter, or of "return"."""
        annotations = self.function.__annotations__
        return self.annotation(annotations[name], self.token(node)) if name in annotations else Annotation()

    def annotation(self, value: Any, at: Token) -> Annotation:
        if isinstance(value, str):
            try:
                value = eval(value, {}, self.namespace)  # as `typing.get_type_hints` does
            except Exception as error:
                raise Invalid(at, f"cannot evaluate the annotation {value}: {error}") from None
        origin, parts = get_origin(value), get_args(value)
        if origin is Annotated:
            metadata = {key: each for part in parts[1:] if isinstance(part, Mapping) for key, each in part.items()}
            return Annotation(self.annotation(parts[0], at).type, any(part is OutputMark for part in parts), metadata)
        if origin is tuple:
            return Annotation()
        if origin is list and parts and (element := self.annotation(parts[0], at).type) and not element.is_array:
            return Annotation(element.array(UNSIZED))
        if isinstance(value, Term) and value.name in TYPES and value.arguments is None:
            return Annotation(TYPES[value.name])
        for python, type in (*_PYTHON_TYPES, (None, VOID)):
            if value is python:
                return Annotation(type)
        known = "float, int, bool, str, color, point, vector, normal, matrix, closure, or a list of one"
        raise Invalid(at, f"{inspect.formatannotation(value)} is not a shader type: use {known}")
