"""What shaders print and report, and the values that `--print` asks for."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from batchshade.runtime.journal import LogEntry


class Printer:
    """A report that was already made is not made again, unless `repeats` is set."""

    def __init__(self, *, repeats: bool) -> None:
        self._repeats = repeats
        self._reported: set[Hashable] = set()

    def log(self, entries: Iterable[LogEntry]) -> None:
        for entry in entries:
            if entry.kind == "print":
                sys.stdout.write(entry.text)
            else:
                self._report(entry)

    def log_with_values(
        self, entries: Iterable[LogEntry], values: Sequence[tuple[str, NDArray[Any]]], band: range, width: int
    ) -> None:
        """Each point's values follow what it printed."""
        waiting = deque(entries)
        for point, index in enumerate(band):
            while waiting and waiting[0].point <= point:
                self.log([waiting.popleft()])
            print(f"Pixel ({index % width}, {index // width}):")
            for name, array in values:
                scalars = array[point : point + 1].ravel().tolist()
                print(f"  {name} :", *(f"{each:g}" if isinstance(each, float) else each for each in scalars))

    def _report(self, entry: LogEntry) -> None:
        key = (entry.kind, entry.location, entry.layer, entry.text)
        if self._repeats or key not in self._reported:
            self._reported.add(key)
            sys.stdout.flush()
            print("\n    ".join(str(entry).splitlines()), file=sys.stderr)
