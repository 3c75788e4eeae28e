"""Services that a renderer compiles into its groups, in place of answering them from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from batchshade.errors import InputError, did_you_mean
from batchshade.lanes import Bool, Float, Int, Vec, cond
from batchshade.lanes.foreign import Foreign
from batchshade.lanes.host import POINT_INDEX
from batchshade.lanes.trees import lifted
from batchshade.lanes.values import current_builder
from batchshade.stdlib import signature
from batchshade.stdlib.attributes import userdata
from batchshade.stdlib.call import Call
from batchshade.stdlib.shading_globals import INPUTS, read_input
from batchshade.stdlib.table import OPS, call_op
from batchshade.stdlib.values import Matrix, Str, assemble, convert, scalars_of
from batchshade.types import BASIC_TYPES, FLOAT, MATRIX, Type

Supplied = TypeVar("Supplied")
_own_operations: set[str] = set()


class Point:
    """The point being shaded, as lane values: `index`, each input of the batch by name, and `userdata`."""

    @property
    def index(self) -> Int:
        return Int(current_builder().input(POINT_INDEX))

    def __getattr__(self, name: str) -> Any:
        if name not in INPUTS:
            raise InputError(f"a point has no '{name}'{did_you_mean(name, INPUTS)}")
        return read_input(name)

    def userdata(self, name: str, type_: str = "float") -> Any:
        """Zero where the point has none."""
        return userdata(name, _basic_type(type_))[1]


class _Supplier(NamedTuple):
    what: str
    function: Any
    type: Type

    def __call__(self, args: Sequence[Any], foreign_args: Callable[[], Sequence[Any]]) -> tuple[Bool, Any]:
        """Whether there is a value, and the value."""
        if isinstance(self.function, Foreign):
            found, *floats = self.function(self.what, scalars_of(foreign_args()), self.type.size)
            return found != 0, _value(self.what, self.type, floats)
        given = _traced(self.what, self.function, Point(), *args)
        found, value = given if isinstance(given, tuple) and isinstance(given[0], Bool | bool) else (True, given)
        return Bool.of(found), _value(self.what, self.type, value)


class Glue:
    """Each method is a decorator, for a function over the lane primitives or for a numba `cfunc`.

    A function takes a `Point` first. It gives a value, or a pair of whether there is one and the value; where there is
    none, the renderer is asked as usual. Give the glue to `Group` once it is complete.
    """

    def __init__(self) -> None:
        self.attributes: dict[tuple[str, str], _Supplier] = {}
        self.transforms: dict[str, _Supplier] = {}
        self.textures: dict[str, _Supplier] = {}
        self.tracer: _Supplier | None = None

    def attribute(self, name: str, type_: str = "float", *, owner: str = "") -> Callable[[Supplied], Supplied]:
        """`f(point)`, or `int32(int32 point, float32 *value)`."""
        return _entering(self.attributes, (owner, name), f"the attribute '{name}'", _basic_type(type_))

    def transform(self, space: str) -> Callable[[Supplied], Supplied]:
        """The matrix to "common" space: `f(point)`, or `int32(int32 point, float32 time, float32 *matrix)`."""
        return _entering(self.transforms, space, f"the transform '{space}'", MATRIX)

    def texture(self, name: str) -> Callable[[Supplied], Supplied]:
        """RGBA: `f(point, s, t)`, or `int32(float32 s, dsdx, dsdy, t, dtdx, dtdy, float32 *rgba)`."""
        return _entering(self.textures, name, f"the texture '{name}'", FLOAT.array(4))

    def trace(self, function: Supplied) -> Supplied:
        """Whether the ray hits, and how far away: `f(point, origin, direction, mindist, maxdist)`, or a cfunc
        `int32(int32 point, eight float32 in that order, float32 *distance)`."""
        self.tracer = _Supplier("trace", _callable(function), FLOAT)
        return function

    def attribute_value(
        self, owner: Str, name: Str, type_: Type, otherwise: Callable[[], tuple[Bool, Any]]
    ) -> tuple[Bool, Any]:
        fitting = [
            ((owner == key[0]) & (name == key[1]), supplier)
            for key, supplier in self.attributes.items()
            if supplier.type.equivalent(type_)
        ]
        return _first_found(iter(fitting), (), lambda: [Point().index], otherwise)

    def to_common(self, space: Str, otherwise: Callable[[], tuple[Bool, Matrix]]) -> tuple[Bool, Matrix]:
        fitting = ((space == name, supplier) for name, supplier in self.transforms.items())
        return _first_found(fitting, (), lambda: [Point().index, Point().time], otherwise)

    def texel(self, name: Str, s: Float, t: Float) -> tuple[Bool, list[Float]]:
        fitting = ((name == key, supplier) for key, supplier in self.textures.items())
        nothing = (Bool.of(False), [Float.of(0)] * 4)
        return _first_found(fitting, (s, t), lambda: [(x.value, x.dx, x.dy) for x in (s, t)], lambda: nothing)

    def traced(self, origin: Vec, direction: Vec, near: Float, far: Float) -> tuple[Bool, Float]:
        assert self.tracer
        ray = (origin, direction, near, far)
        return self.tracer(ray, lambda: [Point().index, *ray])


def operation(declaration: str) -> Callable[[Supplied], Supplied]:
    """Add a function to the language, such as "float wear(point p, float age)", for shaders compiled from now on.

    It is a function of lane values, or a cfunc `int32(the arguments' scalars, float32 *result)`.
    """
    try:
        (declared,) = signature.parse(" ".join(declaration.split()))
    except (ValueError, AssertionError):
        raise InputError(f"'{declaration}' is not a signature such as 'float wear(point p, float age)'") from None
    name, types = declared.name, [declared.result, *(parameter.type for parameter in declared.parameters)]
    if (
        declared.rest
        or any(each.is_output for each in declared.parameters)
        or not set(types) <= {*BASIC_TYPES.values()}
    ):
        raise InputError(f"'{name}' may take and give only {', '.join(BASIC_TYPES)}")
    if name in OPS and name not in _own_operations:
        raise InputError(f"'{name}' is a function of the standard library")

    def enter(function: Supplied) -> Supplied:
        supplied, what = _callable(function), f"the operation '{name}'"

        def body(call: Call) -> None:
            args = [_value(what, type_, arg.get()) for type_, arg in zip(types[1:], call.args[1:], strict=True)]
            if isinstance(supplied, Foreign):
                value = supplied(what, scalars_of(args), declared.result.size)[1:]
            else:
                value = _traced(what, supplied, *args)
            call.args[0].set(_value(what, declared.result, value))

        OPS.pop(name, None)
        _own_operations.add(name)
        call_op(declaration, derivatives_of=lambda operands: range(1, len(operands)))(body)
        return function

    return enter


def _first_found(
    fitting: Iterator[tuple[Bool, _Supplier]],
    args: Sequence[Any],
    foreign_args: Callable[[], Sequence[Any]],
    otherwise: Callable[[], tuple[Bool, Any]],
) -> tuple[Bool, Any]:
    candidate = next((pair for pair in fitting if pair[0].literal is not False), None)
    if candidate is None:
        return otherwise()
    named, supplier = candidate
    nothing = (Bool.of(False), assemble(supplier.type, [0] * supplier.type.size))
    found, value = cond(named, lambda: supplier(args, foreign_args), lambda: nothing)
    return cond(found, lambda: (Bool.of(True), value), lambda: _first_found(fitting, args, foreign_args, otherwise))


def _entering(table: dict[Any, _Supplier], key: Any, what: str, type_: Type) -> Callable[[Supplied], Supplied]:
    def enter(function: Supplied) -> Supplied:
        table[key] = _Supplier(what, _callable(function), type_)
        return function

    return enter


def _callable(function: Any) -> Any:
    if not callable(function):
        raise InputError(f"glue is a function or a cfunc, not {type(function).__name__}")
    return Foreign(function) if Foreign.is_one(function) else function


def _traced(what: str, function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except (TypeError, AttributeError, AssertionError) as error:
        raise InputError(f"{what} cannot be traced: {error}") from error


def _basic_type(name: str) -> Type:
    if name not in BASIC_TYPES:
        raise InputError(f"'{name}' is not one of the types {', '.join(BASIC_TYPES)}")
    return BASIC_TYPES[name]


def _value(what: str, type_: Type, given: Any) -> Any:
    scalars = [Str.of(each) if isinstance(each, str) else lifted(each) for each in scalars_of(given)]
    if len(scalars) not in (1, type_.size):
        raise InputError(f"{what} is {type_}, but {len(scalars)} numbers were given for it")
    return convert(scalars[0], type_) if len(scalars) == 1 else assemble(type_, [convert(x, FLOAT) for x in scalars])
