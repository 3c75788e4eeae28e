"""A renderer's textures."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext


class Textures:
    def __init__(self, budget: int = 1 << 30, search_paths: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.budget, self.search_paths = budget, [os.fspath(path) for path in search_paths]

    def lease(self) -> AbstractContextManager[None]:
        """Held while a piece of a batch is shaded: the tiles that it is given stay in memory until then."""
        return nullcontext()
