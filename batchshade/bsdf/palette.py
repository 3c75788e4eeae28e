"""Which closures a kernel must handle, and how it reads their flattened entries."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, TypeVar

from batchshade.bsdf import diffuse, hair, microfacet, sheen, specular
from batchshade.bsdf.entries import Span
from batchshade.bsdf.lobe import LOBES, Lobe, View
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.flatten import ARGUMENTS, KIND, arguments_of, kind_of
from batchshade.lanes import Float, Int, Vec, switch
from batchshade.lanes.graph import Node, walk
from batchshade.runtime.closures import Closures
from batchshade.runtime.tape import Layout
from batchshade.stdlib.closures import BUILT_IN, Component
from batchshade.types import COLOR, FLOAT, INT

__all__ = ["diffuse", "hair", "microfacet", "sheen", "specular"]  # each enters its lobes

Result = TypeVar("Result")
_FILM = {"thinfilm_thickness": FLOAT, "thinfilm_ior": FLOAT}
_OPTIONS = {
    "oren_nayar_diffuse_bsdf": {"energy_compensation": INT},
    "sheen_bsdf": {"mode": INT},
    "dielectric_bsdf": {"absorption": COLOR} | _FILM,
    "conductor_bsdf": _FILM,
    "generalized_schlick_bsdf": _FILM,
}


def standard_closures() -> Closures:
    """The built-in closures, with the options that their lobes understand."""
    closures = Closures()
    for text in BUILT_IN:
        if options := _OPTIONS.get(text.partition("(")[0]):
            closures.register(text, options)
    return closures


class _Kind(NamedTuple):
    """For each argument, "f" or "i" and its scalars: the bits that it has in every use, or None."""

    name: str
    arguments: tuple[tuple[str, tuple[int | None, ...]], ...]


class Palette(NamedTuple):
    """`capacity` is the most entries in a point's closure. Kernels for any palette give the same numbers."""

    kinds: tuple[_Kind, ...]
    is_layered: bool
    capacity: int

    @classmethod
    def of(cls, groups: Iterable[Collection[Layout]]) -> Palette:
        """From the records that each of some groups can make."""
        closures, kinds, is_layered, most = standard_closures(), dict[str, list[Any]](), False, 1
        for layouts in groups:
            components = [(each.site, each) for each in layouts if isinstance(each.site, Component)]
            most = max(most, len(components))
            for site, layout in components:
                is_layered |= site.name == "layer"
                if site.name in LOBES and closures.declaration(site):
                    kinds.setdefault(site.name, []).append(arguments_of(layout, closures))
                elif site.name != "layer":
                    warnings.warn(
                        f"the BSDF library has no model of '{site.name}', so it scatters nothing", stacklevel=1
                    )
        capacity = min(max(4, 1 << (most - 1).bit_length()), 16)
        return cls(tuple(_common(name, kinds[name]) for name in sorted(kinds)), is_layered, capacity)

    def with_lobe(
        self,
        span: Span,
        number: Int,
        view: View,
        use: Callable[[Lobe], Result],
        otherwise: Callable[[], Result],
        only: Callable[[Any], bool] = lambda maker: True,
    ) -> Result:
        """What `use` makes of the lobe in this entry."""

        def case(kind: _Kind) -> Result:
            arguments, place = [], ARGUMENTS
            for letter, known in kind.arguments:
                scalars = [
                    span.read(number, place + index, letter) if bits is None else _constant(letter, bits)
                    for index, bits in enumerate(known)
                ]
                arguments.append(Vec(*scalars) if len(scalars) == 3 else scalars[0])
                place += len(known)
            return use(LOBES[kind.name](view, *arguments))

        found = span.read(number, KIND)
        wanted = (kind for kind in self.kinds if only(LOBES[kind.name]))
        return switch([(found == kind_of(kind.name), functools.partial(case, kind)) for kind in wanted], otherwise)


def components_of(variant: Variant) -> list[Layout]:
    """A plain colour is shown as emission."""
    nodes = (
        each for each in walk(variant.function.body) if isinstance(each, Node) and isinstance(each.data, Component)
    )
    own = [Layout.of(node, [True] * len(node.args), 1) for node in nodes]
    return own if variant.has_closures else [Layout(Component("emission", (), ()), (), 1)]


def _constant(letter: str, bits: int) -> Any:
    return Float.of(0) if letter == "f" else Int.of(bits)


def _common(name: str, uses: list[Any]) -> _Kind:
    """Constant switches and zeros take whole branches out of a kernel. Other numbers would only defeat its cache."""
    arguments = []
    for alike in zip(*uses, strict=True):
        is_float = alike[0][0].type.is_float_based
        known = tuple(
            None
            if any(isinstance(each, tuple) or each != column[0] or (is_float and each) for each in column)
            else int(column[0])
            for column in zip(*(scalars for _, scalars in alike), strict=True)
        )
        is_switch = not is_float or ((alike[0][0].is_option or alike[0][0].type == COLOR) and None not in known)
        arguments.append(("f" if is_float else "i", known if is_switch else (None,) * len(known)))
    return _Kind(name, tuple(arguments))
