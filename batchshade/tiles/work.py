"""What a job must be, to be run as tiles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from batchshade.runtime.journal import LogEntry
from batchshade.textures import Textures


class Tile(NamedTuple):
    arrays: Mapping[str, NDArray[Any]]
    log: Sequence[LogEntry] = ()


class Work(Protocol):
    """Pickled for a cluster, and called from several threads at once."""

    def __call__(self, number: int, textures: Textures) -> Tile:
        """The same tile wherever and whenever it is asked for. Images must be read through `textures`.

        What the first call prepares from them may be kept for later ones.
        """
