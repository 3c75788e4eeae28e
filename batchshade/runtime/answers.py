"""The renderer's answers during one call to `shade`: asked for once, checked, and kept as columns."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from batchshade.lanes.host import Column
from batchshade.runtime import transforms
from batchshade.runtime.batch import Batch
from batchshade.runtime.named_values import absent, array_type, found_columns
from batchshade.runtime.tracing import Rays, Traced
from batchshade.runtime.transforms import Transform
from batchshade.stdlib.interning import Held
from batchshade.types import UNSIZED, Type

if TYPE_CHECKING:
    from batchshade.runtime.renderer import Renderer

Answer = TypeVar("Answer")

# These are "common" space unless the renderer places them.
_ALWAYS_KNOWN = ("world", "object", "shader")
_METERS = {"mm": 0.001, "cm": 0.01, "m": 1.0, "km": 1000.0, "in": 0.0254, "ft": 0.3048, "mi": 1609.344}


class Answers:
    """Each lookup gives columns over the whole batch, of which the first says which points have an answer.

    The ids of strings are good while `strings` is kept. Without it they are good for ever, for answers that are reused.
    """

    def __init__(self, renderer: Renderer, batch: Batch, strings: Held | None = None) -> None:
        self._renderer, self._batch, self.strings = renderer, batch, strings
        self._answers: dict[Hashable, Any] = {}
        self._traced = Traced()
        # So that a renderer's methods need not be safe for the threads of one call.
        self._lock = threading.RLock()

    def userdata(self, type_: Type, name: str) -> list[Column]:
        def columns() -> list[Column]:
            value = self._renderer.get_userdata(self._batch, name, type_)
            return found_columns(f"the userdata '{name}'", value, type_, len(self._batch), self.strings)

        return self._once(("userdata", type_, name), columns)

    def attribute(self, type_: Type, owner: str, name: str, index: int | None = None) -> list[Column]:
        if index is None:
            return self._attribute(type_, owner, name)[1]
        whole, (found, *columns) = self._attribute(type_.array(UNSIZED), owner, name)
        start = index * type_.size
        if not 0 <= start <= whole.size - type_.size:
            return absent(type_)
        return [found, *(columns[part * whole.size + start + each] for part in range(3) for each in range(type_.size))]

    def _attribute(self, type_: Type, owner: str, name: str) -> tuple[Type, list[Column]]:
        def typed_columns() -> tuple[Type, list[Column]]:
            what = f"the attribute '{name}'" + (f" of '{owner}'" if owner else "")
            value = self._renderer.get_attribute(self._batch, owner, name, type_)
            if value is None and not owner:
                what, value = f"the userdata '{name}'", self._renderer.get_userdata(self._batch, name, type_)
            sized = array_type(what, value, type_.element) if type_.length == UNSIZED else type_
            return sized, found_columns(what, value, sized, len(self._batch), self.strings)

        return self._once(("attribute", type_, owner, name), typed_columns)

    def matrix(self, for_normals: bool, source: str, target: str) -> list[Column]:
        """Whether both spaces are known, whether the source is, whether the matrix is affine, and the matrix."""

        def columns() -> list[Column]:
            first, second = self._to_common(source), self._from_common(target)
            product = transforms.columns_of_product(first, second, for_normals=for_normals)
            return [first.known & second.known, first.known, *product]

        return self._once(("matrix", for_normals, source, target), columns)

    def unit_ratio(self, source: str, target: str) -> list[Column]:
        """Whether the two units measure the same thing, and how many of the target make one of the source."""
        renderer = self._renderer
        times = {"common": renderer.seconds_per_unit, "s": 1.0, "frames": 1 / renderer.frames_per_second}
        if source in times and target in times:
            return [np.True_, np.float64(times[source] / times[target])]
        (source_known, above), (target_known, below) = self._in_meters(source), self._in_meters(target)
        with np.errstate(all="ignore"):
            return [source_known & target_known & (below != 0), np.divide(above, below)]

    def _in_meters(self, unit: str) -> tuple[Column, Column]:
        if unit in _METERS:
            return np.True_, _METERS[unit]
        space = self._to_common(unit)
        # A space that stretches its axes unequally counts with their geometric mean.
        stretch = self._once(
            ("stretch", unit), lambda: space.spread(np.cbrt(abs(np.linalg.det(space.matrices[..., :3, :3]))))
        )
        return space.known, stretch * self._renderer.meters_per_unit

    def _to_common(self, space: str) -> Transform:
        fallback = transforms.IDENTITY if space in _ALWAYS_KNOWN else transforms.UNKNOWN
        return self._transform("transform", self._renderer.get_transform, space, lambda: fallback)

    def _from_common(self, space: str) -> Transform:
        given = self._renderer.get_inverse_transform
        return self._transform("inverse transform", given, space, lambda: self._to_common(space).inverse())

    def _transform(
        self, kind: str, get: Callable[[Batch, str], Any], space: str, otherwise: Callable[[], Transform]
    ) -> Transform:
        def transform() -> Transform:
            value, batch = get(self._batch, space), self._batch
            if value is None:
                return otherwise()
            return transforms.transform_of(f"the {kind} '{space}'", value, batch.input("time")[0], len(batch))

        return transforms.IDENTITY if space == "common" else self._once((kind, space), transform)

    def trace(self, points: NDArray[np.int32], columns: Sequence[Column]) -> list[Column]:
        with self._lock:
            return self._traced.add(self._renderer.trace(self._batch, Rays.of(points, columns)), len(points))

    def message(self, name: str, type_: Type, rays: NDArray[np.int32]) -> list[Column]:
        with self._lock:
            return self._traced.message(name, type_, rays, self.strings)

    def _once(self, question: Hashable, answer: Callable[[], Answer]) -> Answer:
        with self._lock:
            if question not in self._answers:
                self._answers[question] = answer()
            return cast(Answer, self._answers[question])
