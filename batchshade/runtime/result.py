"""What shading gives back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import UnknownNameError, did_you_mean
from batchshade.lower import Output
from batchshade.runflags import Piece, Runflags
from batchshade.runtime.closure_tables import ClosureTables, Roots
from batchshade.runtime.journal import Log
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tape import Tape, given_as_out
from batchshade.stdlib.interning import Held, hold, texts_of
from batchshade.support.displayed import Displayed
from batchshade.uniformity.statistics import Statistics

Item = TypeVar("Item")


class Named(Mapping[str, Item], Generic[Item]):
    """A mapping that suggests the nearest name for one that it lacks."""

    def __init__(self, items: Mapping[str, Item], complaint: str) -> None:
        self._items, self._complaint = items, complaint

    def __getitem__(self, name: str) -> Item:
        if name not in self._items:
            raise UnknownNameError(f"{self._complaint} '{name}'{did_you_mean(str(name), self._items)}")
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


class Result(Named[Any], Displayed):
    """Each output by name: an array with a row for each point, or `ClosureTables`.

    `engine` is "interp" or "jit", whichever shaded the last points. `stats` is None unless it was asked for.
    """

    _complaint = "the result has no output"
    _is_spent = False
    kept_strings: Sequence[Held] = ()

    def __init__(
        self,
        outputs: Sequence[Output],
        arrays: dict[str, NDArray[Any]],
        renderer: Renderer,
        engine: str,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        self.outputs, self.arrays, self.renderer = outputs, arrays, renderer
        self._items = arrays
        self._decoded: dict[str, Any] = {}
        self.tapes: list[tuple[Piece, Tape]] = []
        self.engine = engine
        self.log = Log()
        self.shape = shape  # rows and columns, if the batch was a grid
        self.strings: Held = {}
        self.stats: Statistics | None = None

    def __getitem__(self, name: str) -> Any:
        array = super().__getitem__(name)
        if array.dtype == np.float32:
            return array
        if name not in self._decoded:
            base = next(output.type.base for output in self.outputs if output.name == name)
            if self._is_spent and base != "int":
                raise given_as_out()
            if base == "closure":
                self._decoded[name] = self._tables(array) if array.ndim == 1 else list(map(self._tables, array.T))
            else:
                self._decoded[name] = texts_of(array) if base == "string" else array
        return self._decoded[name]

    def __repr__(self) -> str:
        return f"<Result of {', '.join(f'{output.type} {output.name}' for output in self.outputs)}>"

    def take_over(self, earlier: Result, flags: Runflags) -> list[NDArray[np.int32]]:
        """The rows that are off keep their strings and closures. Gives the memory of the tapes that are not needed."""
        shared = [name for name, array in self.arrays.items() if array is earlier.arrays.get(name)]
        bases = {output.type.base for output in self.outputs if output.name in shared}
        tapes, spare, earlier._is_spent = earlier.tapes.copy(), [], True
        earlier.tapes.clear()
        if "string" in bases and not flags.all_on:
            self.kept_strings = [hold(self.arrays[name]) for name, type_ in self.outputs if type_.base == "string"]
        for piece, tape in reversed(tapes):
            left = () if flags.all_on or "closure" not in bases else piece.points[~flags.are_on(piece.points)]
            if len(left):
                self.tapes.insert(0, (Piece(0, len(left), np.sort(left)), tape))
            elif tape.length > 1:
                spare.append(tape.release())
        return spare

    def _tables(self, handles: NDArray[np.int32]) -> ClosureTables:
        tapes, count = self.tapes, len(self.tapes)

        def outermost() -> list[Roots]:
            if len(tapes) < count:  # `take_over` has emptied the list
                raise given_as_out()
            return [Roots.outermost(tape, handles[piece.key], piece.points) for piece, tape in tapes]

        return ClosureTables(outermost, self.renderer.closures, self.strings)
