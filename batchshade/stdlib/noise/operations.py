"""The instructions: `hash`, and every spelling of `noise`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from batchshade.lanes import Bool, Float, Int, Vec, any_of, switch
from batchshade.stdlib.call import Call
from batchshade.stdlib.noise.farmhash import string_hash
from batchshade.stdlib.noise.gabor import GaborOptions, gabor_noise
from batchshade.stdlib.noise.hashing import cell_noise, hash_noise, hash_of, key_of
from batchshade.stdlib.noise.perlin import perlin_noise
from batchshade.stdlib.noise.simplex import simplex_noise
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import Operand, call_op, op
from batchshade.stdlib.values import Str, convert, fits, scalars_of
from batchshade.types import FLOAT, INT, STRING, VECTOR, Type

_POSITIONS = ("float", "float, float", "point", "point, float")
_GABOR_OPTIONS = {
    "anisotropic": (INT, Int.of(0)),
    "direction": (VECTOR, Vec.of((1, 0, 0))),
    "bandwidth": (FLOAT, Float.of(1)),
    "impulses": (FLOAT, Float.of(16)),
    "do_filter": (INT, Int.of(1)),
}


@op("int hash(int)", *(f"int hash({position})" for position in _POSITIONS), "int hash(string)")
def hash_(*args: Any) -> Any:
    if isinstance(args[0], Str):
        return in_python(string_hash, [INT], args[0])[0]
    return hash_of([key_of(key) if isinstance(key, Float) else key for key in scalars_of(args)])


def _declarations(name: str, *forms: str) -> list[str]:
    return [
        f"{result} {name}({form.format(position)})"
        for form in forms
        for result in ("float", "color", "vector")
        for position in _POSITIONS
    ]


def _filtered_arguments(operands: Sequence[Operand]) -> range:
    """Gabor noise filters by the derivatives of its position, and a name that is not known may turn out to be it."""
    if operands[1].type != STRING or operands[1].literal not in (None, "gabor"):
        return range(0)
    return range(2, _end_of_numbers([operand.type for operand in operands]))


def _end_of_numbers(types: Sequence[Type]) -> int:
    return next((index for index in range(2, len(types)) if types[index] == STRING), len(types))


def _gabor_options(call: Call, start: int, is_gabor: Bool) -> GaborOptions:
    values: dict[str, Any] = {name: default for name, (_, default) in _GABOR_OPTIONS.items()}
    for name, given in call.options(start).items():
        wanted = _GABOR_OPTIONS[name][0] if name in _GABOR_OPTIONS else None
        if wanted and fits(given.type, wanted):
            value = convert(given.get(), wanted)
            values[name] = value if wanted == INT else value.value
        elif name:
            call.fault(is_gabor, f'{call.name} has no option "%s" of type {given.type}', name)
    return GaborOptions(**values)


def _unsigned(values: Sequence[Float]) -> list[Float]:
    return [0.5 * value + 0.5 for value in values]


@call_op(
    *_declarations("noise", "string, {0}, options", "{0}"),
    *_declarations("pnoise", "string, {0}, {0}, options", "{0}, {0}"),
    *_declarations("psnoise", "{0}, {0}"),
    *_declarations("snoise", "{0}"),
    *_declarations("cellnoise", "{0}"),
    *_declarations("hashnoise", "{0}"),
    derivatives_of=_filtered_arguments,
)
def noise(call: Call) -> None:
    result, first = call.args[:2]
    name, start = (first.get(), 2) if first.type == STRING else (Str.of(call.name), 1)
    end = _end_of_numbers([arg.type for arg in call.args])
    numbers = [convert(number, FLOAT) for number in scalars_of(call.values(start, end))]
    dimensions = len(numbers) // 2 if call.name in ("pnoise", "psnoise") else len(numbers)
    position, periods = numbers[:dimensions], [period.value for period in numbers[dimensions:]]
    channels = result.type.components
    options = _gabor_options(call, end, name == "gabor")

    kinds: dict[str, Callable[[], list[Float]]] = {
        "uperlin noise pnoise": lambda: _unsigned(perlin_noise(position, periods, channels)),
        "perlin snoise psnoise": lambda: perlin_noise(position, periods, channels),
        "cell cellnoise": lambda: cell_noise(position, periods, channels),
        "hash hashnoise": lambda: hash_noise(position, periods, channels),
        "gabor": lambda: gabor_noise(position, periods, channels, options),
    }
    if not periods:
        kinds["simplex simplexnoise"] = lambda: simplex_noise(position, channels)
        kinds["usimplex usimplexnoise"] = lambda: _unsigned(simplex_noise(position, channels))
    cases = [(any_of(name == alias for alias in aliases.split()), kind) for aliases, kind in kinds.items()]
    is_known = any_of(condition for condition, _ in cases)
    call.fault(~is_known, f'unknown {"periodic " if periods else ""}noise type "%s"', name)
    values = switch(cases, lambda: [Float.of(0)] * channels)
    result.set(Vec(*values) if channels == 3 else values[0])
