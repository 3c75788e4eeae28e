"""Strings as int32 ids.

An id is the string's CRC, so a kernel that compares with one means the same in every process and can be cached. On a
collision the later string takes the next free id, and the kernel's text, which is the cache key, changes with it.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import InputError
from batchshade.support.forks import lock_for_each_process


class _Passing(str):
    """A string that a shader made or was given while running, which lasts only while something holds it."""

    __slots__ = ("__weakref__",)


Held = dict[int, _Passing]

_lasting: dict[int, str] = {0: ""}
_passing: WeakValueDictionary[int, _Passing] = WeakValueDictionary()
# Where each string that met a collision was put. A search from its CRC would stop short once the other one is freed.
_moved: dict[str, int] = {}
_lock = lock_for_each_process()


def intern(text: str, held: Held | None = None) -> int:
    """The id is good for as long as `held` is kept, or else for ever."""
    try:
        number = zlib.crc32(text.encode(errors="surrogateescape")) >> 1
    except UnicodeEncodeError:
        raise InputError(f"the string {text!a:.60} holds half of a surrogate pair, so it is not text") from None
    with _lock():
        number = _moved.get(text, number)
        while (known := _lasting.get(number, _passing.get(number))) not in (None, text):
            number = _moved[text] = (number + 1) % 2**31
        if held is None:
            _lasting[number] = text
        elif number not in _lasting:
            held[number] = _passing[number] = known if isinstance(known, _Passing) else _Passing(text)
    return number


def hold(words: NDArray[np.int32]) -> Held:
    """Keep alive any passing strings whose ids are among these words."""
    return {number: text for number in set(words.ravel().tolist()) if (text := _passing.get(number))}


def text_of(number: int) -> str:
    """An id that was never given out, as in an uninitialised variable, is the empty string."""
    return _lasting.get(number) or str(_passing.get(number, ""))


def intern_all(texts: Iterable[str], held: Held | None) -> NDArray[np.int32]:
    ids: dict[str, int] = {}
    return np.array([ids.get(text) or ids.setdefault(text, intern(text, held)) for text in texts], np.int32)


def texts_of(ids: NDArray[np.int32]) -> NDArray[np.object_]:
    distinct, inverse = np.unique(ids, return_inverse=True)
    return np.array([text_of(number) for number in distinct.tolist()], object)[inverse].reshape(ids.shape)
