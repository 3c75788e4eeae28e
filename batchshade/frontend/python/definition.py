"""A Python function as the compiler sees it: its syntax, the values of its free names, and its annotations."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import linecache
from collections import ChainMap
from collections.abc import Mapping
from types import FunctionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from batchshade.errors import InputError
from batchshade.frontend.osl.report import Invalid
from batchshade.frontend.osl.tokens import Source, Token
from batchshade.frontend.python.library import TYPES, public_names
from batchshade.frontend.python.terms import Output, OutputMark, Term
from batchshade.types import FLOAT, INT, STRING, UNSIZED, VOID, Type

_PYTHON_TYPES = ((float, FLOAT), (int, INT), (bool, INT), (str, STRING))


class Annotation(NamedTuple):
    # None where there is no annotation.
    type: Type | None = None
    is_output: bool = False
    metadata: Mapping[str, Any] = {}


class Definition:
    def __init__(self, function: FunctionType) -> None:
        self.function, self.name = function, function.__name__
        code = function.__code__
        try:
            lines, first = inspect.getsourcelines(code)
            # A header keeps an indented function's columns as they are in its file.
            header = "if True:\n" * lines[0][:1].isspace()
            module = ast.increment_lineno(ast.parse(header + "".join(lines)), first - 1 - bool(header))
            self.tree = next(n for n in ast.walk(module) if isinstance(n, ast.FunctionDef) and n.name == code.co_name)
        except (OSError, SyntaxError, StopIteration):
            raise InputError(
                f"{code.co_filename}:{code.co_firstlineno}: cannot find the source of '{self.name}': "
                "define it with a plain 'def', in a file or a notebook's cell"
            ) from None
        text = [line.rstrip("\r\n") for line in linecache.getlines(code.co_filename)]
        self.source = Source(code.co_filename, text)
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is not assigned yet
                cells[name] = cell.cell_contents
        library: dict[str, Any] = {name: Term(name) for name in public_names()} | {"Output": Output}
        self.namespace: Mapping[str, Any] = ChainMap(cells, function.__globals__, vars(builtins), library)
        self.signature = inspect.signature(function, follow_wrapped=False)
        arguments = self.tree.args
        self.arguments = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]

    def token(self, node: ast.AST, text: str = "") -> Token:
        return Token("name", text, False, self.source, getattr(node, "lineno", 0), getattr(node, "col_offset", 0) + 1)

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
        if origin is list and (element := self.annotation(parts[0], at).type) and not element.is_array:
            return Annotation(element.array(UNSIZED))
        if isinstance(value, Term) and value.name in TYPES and value.arguments is None:
            return Annotation(TYPES[value.name])
        for python, type in (*_PYTHON_TYPES, (None, VOID)):
            if value is python:
                return Annotation(type)
        known = "float, int, bool, str, color, point, vector, normal, matrix, closure, or a list of one"
        raise Invalid(at, f"{inspect.formatannotation(value)} is not a shader type: use {known}")
