"""The closures that a renderer knows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from batchshade.errors import InputError
from batchshade.ir.network import scalars_for
from batchshade.ir.shader import Scalar
from batchshade.stdlib import signature
from batchshade.stdlib.closures import BUILT_IN_SIGNATURES, Component
from batchshade.types import BASIC_TYPES, CLOSURE, Type

_TABLE_COLUMNS = ("point", "weight", "parent")


class Argument(NamedTuple):
    """Where a closure's argument is among the scalars of its record; or, for an option left out, its default."""

    name: str
    type: Type
    start: int | None
    default: tuple[Scalar, ...] = ()
    is_option: bool = False


class Declaration(NamedTuple):
    signature: signature.Signature
    options: Mapping[str, Argument]

    def arguments(self, component: Component) -> dict[str, Argument]:
        """The fixed ones, the declared options, and then any other keywords that the shader gave."""
        starts = [0]
        for type_ in component.types:
            starts.append(starts[-1] + type_.size)
        fixed = self.signature.parameters
        found = {p.name: Argument(p.name, component.types[at], starts[at]) for at, p in enumerate(fixed)}
        found |= self.options
        for at in range(len(fixed), len(component.types), 2):
            name, type_ = str(component.literals[at]), component.types[at + 1]
            declared = found.get(name, Argument(name, type_, None, is_option=True))
            if declared.is_option and declared.type.equivalent(type_) and name not in _TABLE_COLUMNS:
                found[name] = declared._replace(start=starts[at + 1])
        return found


class Closures:
    """Starts with OSL's standard closures and MaterialX's."""

    def __init__(self) -> None:
        self._declarations = {name: [Declaration(each, {})] for name, each in BUILT_IN_SIGNATURES.items()}

    def register(self, text: str, options: Mapping[str, Type | tuple[Type, Any]] | None = None) -> None:
        """Add a closure such as "toon(normal N, float size)", or give a built-in one options.

        An option is a keyword argument: its type, or its type and default. A name may have several signatures.
        """
        try:
            (parsed,) = signature.parse("closure " + " ".join(text.replace("closure color", "closure").split()))
        except (ValueError, AssertionError):
            raise InputError(f"'{text}' is not a closure's signature, such as 'toon(normal N, float size)'") from None
        for parameter in parsed.parameters:
            if parameter.type.base not in BASIC_TYPES and parameter.type != CLOSURE:
                raise InputError(f"closure '{parsed.name}': '{parameter.type.base}' is not a type")
            if parameter.name in ("", *_TABLE_COLUMNS):
                raise InputError(f"closure '{parsed.name}': each parameter needs a name other than {_TABLE_COLUMNS}")
        keywords = {name: _option(name, option) for name, option in (options or {}).items()}
        self._declarations.setdefault(parsed.name, []).insert(0, Declaration(parsed, keywords))

    def declaration(self, component: Component) -> Declaration | None:
        fitting = [each for each in self._declarations.get(component.name, ()) if component.fits(each.signature)]
        return max(fitting, key=lambda each: len(each.signature.parameters), default=None)

    def declarations(self, name: str) -> list[Declaration]:
        return self._declarations.get(name, [])

    def __iter__(self) -> Iterator[str]:
        return iter(self._declarations)


def _option(name: str, option: Type | tuple[Type, Any]) -> Argument:
    if isinstance(option, Type):
        return Argument(name, option, None, ("" if option.base == "string" else 0,) * option.size, is_option=True)
    type_, default = option
    return Argument(name, type_, None, scalars_for(type_, default, f"option '{name}'"), is_option=True)
