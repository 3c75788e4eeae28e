"""The BSDFs of shaded points, for NumPy arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from batchshade.bsdf.entries import Entries, Span
from batchshade.bsdf.geometry import unit
from batchshade.bsdf.lobe import WHITE, View
from batchshade.bsdf.mixture import Mixture, Sample
from batchshade.bsdf.palette import Palette, components_of, standard_closures
from batchshade.errors import InputError
from batchshade.jit.compile.variant import Variant
from batchshade.jit.launch.flatten import flatten_tape
from batchshade.jit.launch.lane_kernel import Columns, LaneKernel
from batchshade.lanes import Float, Int, Vec
from batchshade.runtime.closure_tables import ClosureTables
from batchshade.runtime.columns import columns_of
from batchshade.runtime.result import Result
from batchshade.types import FLOAT, INT, VECTOR, Type

Floats = NDArray[np.float32]


class Samples(NamedTuple):
    """A row for each point. `weight` is the BSDF times the cosine over `pdf`, and zero where no light is scattered.

    `pdf` is infinite for the one direction of a mirror or of clear glass. `raytype` holds bits of `RAY_TYPES`.
    """

    incoming: Floats
    weight: Floats
    pdf: Floats
    roughness: Floats
    raytype: NDArray[np.int32]


class _Query(NamedTuple):
    outgoing: Vec
    backfacing: Int
    blur: Float
    argument: Vec


class _Answer(NamedTuple):
    color: Vec
    other: Vec


def _weighed(mixture: Mixture, _: Vec) -> Any:
    return _Answer(mixture.albedo, mixture.emission)


def _evaluated(mixture: Mixture, incoming: Vec) -> Any:
    ((value, pdf),) = mixture.evaluate([unit(incoming)])
    return _Answer(value, Vec.of(pdf))


def _sampled(mixture: Mixture, numbers: Vec) -> Any:
    return mixture.sample(*numbers)[0]


@functools.lru_cache(64)
def _kernel(palette: Palette, question: Callable[[Mixture, Vec], Any]) -> LaneKernel:
    def body(query: _Query, span: Span) -> list[Any]:
        view = View(unit(query.outgoing), query.backfacing != 0, query.blur)
        return [question(Mixture(palette, span, view, None if question is _weighed else WHITE), query.argument)]

    return LaneKernel(body, _Query, Span)


def compile_ahead(variant: Variant) -> None:
    """Start on all that a `Bsdf` of its closures can need, so that the kernels compile together."""
    flatten_tape.code.start()
    for question in (_sampled, _evaluated, _weighed):
        _kernel(Palette.of([components_of(variant)]), question)


class Bsdf:
    """The closures in an output of `shade`, seen from `outgoing`: the direction to the viewer, which is `-I`.

    Every argument is one value or has a row for each point of the batch, and so has every answer, with zeros for the
    points that were off. `blur` from 0 to 1 roughens the MaterialX closures, to tame caustics.
    """

    def __init__(
        self, result: Result, outgoing: ArrayLike, *, output: str = "Ci", backfacing: ArrayLike = 0, blur: ArrayLike = 0
    ) -> None:
        if not isinstance(result, Result) or not isinstance(result[output], ClosureTables):
            raise InputError(f"a Bsdf needs the result of shade, with a closure as its output '{output}'")
        self._size = len(result.arrays[output])
        self._entries, self._queries = Entries(self._size, 4, standard_closures()), Columns(_Query, self._size)
        self._entries.write(result, output)
        palette = Palette.of(tape.layouts for _, tape in result.tapes)
        self._palette = palette._replace(capacity=max(palette.capacity, len(self._entries.words)))
        self._set("outgoing", "outgoing", outgoing, VECTOR)
        self._set("backfacing", "backfacing", backfacing, INT)
        self._set("blur", "blur", blur, FLOAT)

    def albedo(self) -> Floats:
        """The fraction of the light from `outgoing` that is scattered."""
        return self._colors(_weighed, "color")

    def emission(self) -> Floats:
        return self._colors(_weighed, "other")

    def evaluate(self, incoming: ArrayLike) -> Floats:
        """The BSDF times the cosine, for light from this direction. Mirrors and clear glass give nothing."""
        self._set("argument", "incoming", incoming, VECTOR)
        return self._colors(_evaluated, "color")

    def pdf(self, incoming: ArrayLike) -> Floats:
        """The density, over solid angle, with which `sample` gives this direction."""
        self._set("argument", "incoming", incoming, VECTOR)
        return self._colors(_evaluated, "other")[:, 0]

    def sample(self, numbers: ArrayLike) -> Samples:
        """From three numbers in [0, 1) for each point."""
        self._set("argument", "numbers", numbers, VECTOR)
        answers = self._ask(_sampled, Sample)
        return Samples(*(answers[name].T[: self._size] for name in Sample._fields))

    def _set(self, field: str, name: str, value: ArrayLike, type_: Type) -> None:
        for row, column in zip(
            np.atleast_2d(self._queries[field]), columns_of(name, value, type_, self._size), strict=True
        ):
            row[: self._size] = column

    def _colors(self, question: Any, field: str) -> Floats:
        colors: Floats = self._ask(question, _Answer)[field].T[: self._size]
        return colors

    def _ask(self, question: Any, record: Any) -> Columns:
        answers = Columns(record, self._size)
        launch = _kernel(self._palette, question).bind(
            [self._queries, self._entries.spans], [answers], self._entries.arrays
        )
        launch(self._size)
        return answers
