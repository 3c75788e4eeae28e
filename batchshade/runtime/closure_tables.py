"""Closures as they come out: one NumPy table for each kind, flattened from the tape when first looked at."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import ShadeError, UnknownNameError, did_you_mean
from batchshade.lanes.host import Column
from batchshade.runtime.closures import Argument, Closures
from batchshade.runtime.columns import shape_of
from batchshade.runtime.tape import Handles, Tape
from batchshade.stdlib.closures import Combination, Component
from batchshade.stdlib.interning import Held, intern, texts_of
from batchshade.support.forks import cached_property

MAX_COMPONENTS = 100_000  # in one point's closure, where sharing can make them far more than its records


class _Allowance:
    """How many more parts some points' closures may have, with those that are arguments of others."""

    def __init__(self, points: int) -> None:
        self._left = MAX_COMPONENTS + 1000 * points

    def spend(self, parts: int) -> None:
        self._left -= parts
        if self._left < 0:
            raise too_many_parts()


class Roots(NamedTuple):
    """Closures on one tape, each with its point and the row that it is an argument of."""

    tape: Tape
    handles: Handles
    point: NDArray[np.int32]
    parent: NDArray[np.intp]
    allowance: _Allowance  # shared with the closures that these are arguments of

    @classmethod
    def outermost(cls, tape: Tape, handles: Handles, point: NDArray[np.int32]) -> Roots:
        return cls(tape, handles, point, np.full(len(handles), -1), _Allowance(len(handles)))


class _Rows(NamedTuple):
    roots: Roots
    root: NDArray[np.intp]
    weight: NDArray[np.float32]
    arguments: dict[str, Argument]
    columns: list[Column]


class ClosureTable:
    """Every use of one closure, in point order: `point`, `weight`, and an attribute for each parameter.

    A parameter that is itself a closure, such as `layer`'s `top`, is a `ClosureTables` whose rows give their row here
    as `parent`. At the top level `parent` is -1.
    """

    def __init__(
        self, name: str, parts: Sequence[_Rows], arguments: Mapping[str, Argument], owner: ClosureTables
    ) -> None:
        def joined(pieces: list[Any], dtype: Any, *shape: int) -> Any:
            return np.concatenate([np.empty((0, *shape), dtype), *pieces])

        point = joined([part.roots.point.take(part.root) for part in parts], np.int32)
        order = np.argsort(point, kind="stable")
        self.name, self.point = name, point.take(order)
        self.parent = joined([part.roots.parent.take(part.root) for part in parts], np.intp).take(order)
        self.weight = joined([part.weight.T for part in parts], np.float32, 3).take(order, axis=0)
        self.parameters: dict[str, Any] = {}
        for key, argument in arguments.items():
            type_ = argument.type
            dtype: Any = np.float32 if type_.is_float_based else np.int32
            pieces = [_scalars(part, argument).astype(dtype, copy=False) for part in parts]
            if type_.base == "closure":
                rows = np.split(np.argsort(order), np.cumsum([len(part.root) for part in parts]))
                nested = [
                    part.roots._replace(handles=handles[:, 0], point=self.point.take(own), parent=own)
                    for part, handles, own in zip(parts, pieces, rows, strict=False)
                ]
                self.parameters[key] = owner.nested(nested)
            else:
                values = joined(pieces, dtype, type_.size).take(order, axis=0).reshape(len(order), *shape_of(type_))
                self.parameters[key] = texts_of(values) if type_.base == "string" else values

    def __len__(self) -> int:
        return len(self.point)

    def __getattr__(self, name: str) -> Any:
        parameters = vars(self).get("parameters", {})
        if name not in parameters:
            raise AttributeError(f"the closure has no parameter '{name}'{did_you_mean(name, parameters)}")
        return parameters[name]

    def __repr__(self) -> str:
        return f"<ClosureTable {self.name}({', '.join(self.parameters)}) with {len(self)} rows>"


def _scalars(part: _Rows, wanted: Argument) -> NDArray[Any]:
    given = part.arguments.get(wanted.name)
    if given and given.start is not None and given.type.equivalent(wanted.type):
        return np.stack(part.columns[given.start : given.start + given.type.size], axis=1)
    default = [intern(each) if isinstance(each, str) else each for each in wanted.default] or [0] * wanted.type.size
    return np.tile(default, (len(part.root), 1))


class ClosureTables(Mapping[str, ClosureTable]):
    """Iterates over the closures that occur. One that the renderer knows but no point made is an empty table."""

    def __init__(self, roots: Callable[[], Sequence[Roots]], closures: Closures, strings: Held | None = None) -> None:
        self._roots, self._closures, self._strings = roots, closures, strings
        self._tables: dict[str, ClosureTable] = {}

    def __getitem__(self, name: str) -> ClosureTable:
        if name not in self._tables:
            declarations = self._closures.declarations(name)
            if not declarations:
                raise UnknownNameError(f"there is no closure '{name}'{did_you_mean(name, self._closures)}")
            parts = self._parts.get(name, [])
            arguments = {key: argument for part in parts for key, argument in part.arguments.items()}
            if not parts:
                fixed = declarations[0].signature.parameters
                arguments = {p.name: Argument(p.name, p.type.array(max(p.type.length, 0)), None) for p in fixed}
                arguments |= declarations[0].options
            self._tables[name] = ClosureTable(name, parts, arguments, self)
        return self._tables[name]

    def nested(self, roots: Sequence[Roots]) -> ClosureTables:
        return ClosureTables(lambda: roots, self._closures, self._strings)

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._parts))

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        return f"<ClosureTables {', '.join(self)}>"

    @cached_property
    def _parts(self) -> dict[str, list[_Rows]]:
        parts: dict[str, list[_Rows]] = defaultdict(list)
        for roots in self._roots():
            for component, root, weight, columns in _components(roots):
                declaration = self._closures.declaration(component)
                assert declaration, "an unknown closure is null"
                parts[component.name].append(_Rows(roots, root, weight, declaration.arguments(component), columns))
        return dict(parts)


def _components(roots: Roots) -> Iterator[tuple[Component, NDArray[np.intp], NDArray[np.float32], list[Column]]]:
    """Walks all the trees together, a level at a time. Weights have a row for each channel."""
    handles, root = roots.handles, np.arange(len(roots.handles))
    weight = np.ones((3, len(root)), np.float32)
    while len(live := np.flatnonzero(handles)):
        roots.allowance.spend(len(live))
        below = [(handles[:0], root[:0], weight[:, :0])]
        for site, positions, columns in roots.tape.read(handles.take(live)):
            rows = live.take(positions)
            own_root, own_weight = root.take(rows), weight.take(rows, axis=1)
            if site is Combination.SUM:
                below += [(operand, own_root, own_weight) for operand in columns]
            elif site is Combination.WEIGHTED:
                with np.errstate(all="ignore"):
                    below.append((columns[0], own_root, own_weight * np.stack(columns[1:])))
            else:
                yield site, own_root, own_weight, columns
        handles, root, weight = (np.concatenate(each, axis=-1) for each in zip(*below, strict=True))


def too_many_parts() -> ShadeError:
    return ShadeError(f"a closure has more parts than the limit of {MAX_COMPONENTS}")
