"""`texture`, `environment` and `texture3d`: finding the view, loading its tiles, and what to do if that fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from batchshade.lanes import Bool, Depends, Float, Int, Service, any_of, ask, cond, floor, gather, loop, select
from batchshade.lanes.host import Column
from batchshade.stdlib.call import Call
from batchshade.stdlib.interning import intern
from batchshade.stdlib.rowwise import in_python
from batchshade.stdlib.table import Operand, call_op
from batchshade.stdlib.texture import filters
from batchshade.stdlib.texture.layout import DIRECTORY, HOLE, NOT_LOADED, Choice
from batchshade.stdlib.texture.names import Square, square_at
from batchshade.stdlib.texture.options import OUTPUTS, Options
from batchshade.stdlib.texture.probes import Sum, View
from batchshade.stdlib.texture.renderer_textures import textures_of
from batchshade.stdlib.values import Str, assemble
from batchshade.types import INT, STRING

_LOOKUPS = ("texture", "environment", "texture3d")
# OSL's error message when it has none to give.
_UNEXPLAINED = "unknown"


def _lookup(name: str, coordinates: Sequence[str], derivatives: Sequence[str]) -> Callable[[Any], Any]:
    after = 2 + len(coordinates)

    def derivatives_of(operands: Sequence[Operand]) -> Sequence[int]:
        return range(2, after) if len(operands) == after or operands[after].type == STRING else ()

    declarations = [
        f"{result} {name}(string, {', '.join(parameters)}, options)"
        for result in ("float", "color", "vector")
        for parameters in (coordinates, [*coordinates, *derivatives])
    ]
    # The slot holds the last error that the lookup met.
    return call_op(*declarations, derivatives_of=derivatives_of, output_options=OUTPUTS, slots=lambda *_: [STRING])


def _positional(call: Call, first: int) -> list[Any]:
    """The arguments from `first` up to the options."""
    stop = next((at for at in range(first, len(call.args)) if call.args[at].type == STRING), None)
    return call.values(first, stop)


@_lookup("texture", ["float"] * 2, ["float"] * 4)
def texture(call: Call) -> None:
    s, t, *slopes = given = _positional(call, 2)
    if slopes:
        s, t = s.with_derivatives(*slopes[0::2]), t.with_derivatives(*slopes[1::2])
    supplied = call.layer.glue.texel(call.args[1].get(), s, t)
    square = square_at(call.args[1].get(), s, t)
    s, t = (select(square.in_set, each - floor(each), each) for each in (s, t))
    _look_up(call, Options(call, 2 + len(given)), filters.image, (s, t), square, supplied)


@_lookup("environment", ["vector"], ["vector"] * 2)
def environment(call: Call) -> None:
    _look_up_at_triple(call, filters.environment)


@_lookup("texture3d", ["point"], ["vector"] * 3)
def texture3d(call: Call) -> None:
    _look_up_at_triple(call, filters.volume)


def _look_up_at_triple(call: Call, filter_: Callable[..., Sum]) -> None:
    triple, *slopes = given = _positional(call, 2)
    if slopes:
        triple = triple.map(Float.with_derivatives, *slopes[:2])
    _look_up(call, Options(call, 2 + len(given)), filter_, (triple,), Square(Bool.of(False), Int.of(0), Int.of(0)))


def _look_up(
    call: Call,
    options: Options,
    filter_: Callable[..., Sum],
    where: Sequence[Any],
    square: Square,
    supplied: tuple[Bool, list[Float]] | None = None,
) -> None:
    result, name = call.args[0], call.args[1].get()
    size = result.type.size
    count = size + ("alpha" in options.outputs)
    how, width, blur, fill = options.interpolation, options.width, options.blur, options.fill

    def filtered(view: View) -> tuple[list[Float], Int]:
        total = filter_(view, count, how, *where, width, blur)
        filled = fill if fill.literal == 0 else fill * total.coverage
        return [select(view.traits.channels > c, each, filled) for c, each in enumerate(total.channels)], total.absent

    def stored() -> tuple[list[Float], Str]:
        address, error = _view(call.name, name, square, options.choice)
        return _with_tiles_loaded(address, error, filtered, options.missing(size)[:count])

    is_supplied, rgba = supplied or (Bool.of(False), [])
    for option, is_changed in options.changes().items() if supplied else ():
        text = f'the glue supplies the texture "%s", so the option "{option}" is ignored'
        call.fault(is_supplied & is_changed, text, name, kind="warning")
    channels, error = cond(is_supplied, lambda: ([*rgba[:size], rgba[3]][:count], Str.of("")), stored)
    result.set(assemble(result.type, channels[:size]))
    if "alpha" in options.outputs:
        options.outputs["alpha"].set(channels[size])
    _report(call, options, Str.of("") if options.expects_missing else error)


def _view(lookup: str, name: Str, square: Square, choice: Choice) -> tuple[Int, Str]:
    """Its address, or 0 and an error. A set's views that earlier calls took are found without asking Python."""

    def from_table() -> Int:
        table, across, down = in_python(_table_of_set, [INT] * 3, name, choice, static=(lookup,), takes_host=True)
        is_inside = (square.u < across) & (square.v < down)
        beyond = select(table != 0, HOLE, NOT_LOADED)
        entry: Int = select(is_inside, gather(DIRECTORY, table + square.v * across + square.u), beyond)
        return entry

    def asked() -> tuple[Int, Str]:
        address, error = in_python(
            _find_view, [INT, STRING], name, square[1:], choice, static=(lookup,), takes_host=True
        )
        return address, error

    known = cond(square.in_set, from_table, lambda: Int.of(NOT_LOADED))
    address, error = cond(known == NOT_LOADED, asked, lambda: (select(known == HOLE, 0, known), Str.of("")))
    return address, select((address == 0) & (error == ""), Str.of(_UNEXPLAINED), error)


def _find_view(host: Any, lookup: str, name: str, u: int, v: int, *choice: Any) -> Any:
    return textures_of(host).view(lookup, name, (u, v), Choice(*choice))


def _table_of_set(host: Any, lookup: str, name: str, *choice: Any) -> Any:
    return textures_of(host).table_of_set(lookup, name, Choice(*choice))


def _with_tiles_loaded(
    address: Int, error: Str, filtered: Callable[[View], tuple[list[Float], Int]], missing: list[Float]
) -> tuple[list[Float], Str]:
    """Filters until no tile is absent. No tile's address is held while Python runs, so it may evict any of them."""
    done = Int.of(-1)

    def attempt(state: tuple[Int, list[Float], Str]) -> tuple[Int, list[Float], Str]:
        channels, absent = filtered(View(address, state[0]))

        def recover() -> tuple[Int, list[Float], Str]:
            page = gather(DIRECTORY, absent)
            return cond(
                page < NOT_LOADED,
                lambda: (done, missing, Str.of(~page)),
                lambda: (ask(_LOAD_TILES, address, absent)[0], missing, error),
            )

        return cond(absent != 0, recover, lambda: (done, channels, error))

    return loop(lambda state: state[0] != done, attempt, (select(address == 0, done, 0), missing, error))[1:]


def _load_tiles(host: Any, addresses: Column, entries: Column) -> Sequence[Column]:
    textures_of(host).load(addresses, entries)
    return (np.zeros(len(entries), np.int32),)


_LOAD_TILES = Service("load tiles", "i", _load_tiles, Depends.MISS)


def _report(call: Call, options: Options, error: Str) -> None:
    if "errormessage" not in options.outputs:
        call.fault((error != "") & (error != _UNEXPLAINED), "%s", error)
    else:
        # OSL explains each failure once, and shaders that print the message count on it.
        sites = [site for name in _LOOKUPS for site in call.layer.sites(name) if site.layer == call.layer.index]
        is_repeat = any_of(site.slots[0].get() == error for site in sites)
        number = Int.of(call.location.line)
        explained = cond(
            error == "",
            lambda: error,
            lambda: cond(is_repeat, lambda: Str.of(_UNEXPLAINED), lambda: Str.of(ask(_EXPLAIN, error, number)[0])),
        )
        options.outputs["errormessage"].set(explained)
    call.layer.own_slots()[0].set(error)


def _explain(host: Any, points: Column, errors: Column, lines: Column) -> Sequence[Column]:
    told: dict[int, tuple[int, int]] = host.keep("explained texture errors", dict)
    messages = np.full(len(points), intern(_UNEXPLAINED), np.int32)
    for error in set(errors.tolist()):
        point, line = told.setdefault(error, (points[errors == error].min(), lines[errors == error].min()))
        messages[(errors == error) & (points == point) & (lines == line)] = error
    return (messages,)


_EXPLAIN = Service("explain a texture error", "i", _explain, Depends.POINT_ON_DEMAND)
