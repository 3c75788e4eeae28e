"""Strings as int32 ids.

An id is the string's CRC, so a kernel that compares with one means the same in every process and can be cached. On a
collision the later string takes the next free id, and the kernel's text, which is the cache key, changes with it.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_texts: dict[int, str] = {0: ""}


def intern(text: str) -> int:
    number = zlib.crc32(text.encode(errors="surrogateescape")) >> 1
    while _texts.setdefault(number, text) != text:
        number = (number + 1) % 2**31
    return number


def text_of(number: int) -> str:
    """An id that was never given out, as in an uninitialised variable, is the empty string."""
    return _texts.get(number, "")


def intern_all(texts: Iterable[str]) -> NDArray[np.int32]:
    ids: dict[str, int] = {}
    return np.array([ids.get(text) or ids.setdefault(text, intern(text)) for text in texts], np.int32)


def texts_of(ids: NDArray[np.int32]) -> NDArray[np.object_]:
    distinct, inverse = np.unique(ids, return_inverse=True)
    return np.array([text_of(number) for number in distinct.tolist()], object)[inverse].reshape(ids.shape)
