"""The parts that need a package which is not installed by default."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from batchshade.errors import Error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Error(f"this needs the package {error.name}: pip install 'batchshade[{extra}]'") from None
