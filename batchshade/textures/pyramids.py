"""Mip levels that can be read in any order: a source's own, or decoded and shrunk once and then kept."""

from __future__ import annotations

import functools
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from batchshade.errors import ShadeError
from batchshade.support.forks import lock_for_each_process
from batchshade.textures.files import reading
from batchshade.textures.sources import DTYPES, CheckDeadline, Level, Pixels, Subimage, TextureError

_STRIP_VALUES = 1 << 19
_STRIP_ROWS = 32  # a strip is a multiple of this, so that none decodes a file's tiles in part
_TEMPORARY_FILE_BYTES = 1 << 28  # one that is this full takes no more levels


class Shelf:
    """Keeps decoded levels: in memory up to a size, and beyond that in temporary files."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._bytes_held = 0
        # The garbage collector may run while the lock is held, so it only leaves a note of the bytes that it freed.
        self._freed: list[int] = []
        self._latest: Callable[[], _TemporaryFile | None] = lambda: None
        self._lock = lock_for_each_process()

    def keep(self, shape: tuple[int, int, int], dtype: Any, strips: Iterable[Pixels]) -> Level:
        height, width, channels = shape
        with self._lock():
            needed = height * width * channels * np.dtype(dtype).itemsize
            while self._freed:
                self._bytes_held -= self._freed.pop()
            fits = self._bytes_held + needed <= self.size
            if fits:
                pixels = np.empty(shape, dtype)
                self._bytes_held += needed
                weakref.finalize(pixels, self._freed.append, needed)
        if not fits:
            try:
                return self._in_a_file(shape, dtype, strips, needed)
            except OSError as error:  # not the texture's fault, so "missingcolor" must not hide it
                raise ShadeError(
                    f"cannot keep decoded textures in the temporary folder '{tempfile.tempdir}': {error.strerror}; "
                    "make room there, name another with TMPDIR, or raise the budget"
                ) from None
        top = 0
        for strip in strips:
            pixels[top : top + len(strip)] = strip
            top += len(strip)
        return Level(width, height, lambda rows, columns: pixels[rows, columns])

    def _in_a_file(self, shape: tuple[int, int, int], dtype: Any, strips: Iterable[Pixels], size: int) -> Level:
        with self._lock():
            file = self._latest()
            if not file or file.owner != os.getpid() or file.size >= _TEMPORARY_FILE_BYTES:
                self._latest = weakref.ref(file := _TemporaryFile())
            start = offset = file.size
            file.size += size
        for strip in strips:
            with self._lock():
                file.write(offset, pixels := np.ascontiguousarray(strip, dtype))
            offset += pixels.nbytes
        return Level(shape[1], shape[0], functools.partial(file.read, start, shape, dtype))


class _TemporaryFile:
    """It has no name, so nothing is left however the process ends. That keeps it open, so many levels share one.

    It only grows, and only in the process that made it, so a forked child can go on reading what it knows of.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, prefix="batchshade-")  # noqa: SIM115
        self.size, self.owner = 0, os.getpid()
        weakref.finalize(self, self._file.close)

    def write(self, offset: int, pixels: Pixels) -> None:
        self._file.seek(offset)
        rest = pixels.data.cast("B")
        while rest:
            rest = rest[self._file.write(rest) :]

    def read(self, offset: int, shape: tuple[int, int, int], dtype: Any, rows: slice, columns: slice) -> Pixels:
        """Through a map, which leaves alone the position that forked processes share."""
        row = shape[1] * shape[2] * np.dtype(dtype).itemsize
        start, count = offset + rows.start * row, rows.stop - rows.start
        slack = start % mmap.ALLOCATIONGRANULARITY
        memory = mmap.mmap(self._file.fileno(), slack + count * row, access=mmap.ACCESS_READ, offset=start - slack)
        return np.ndarray((count, *shape[1:]), dtype, memory, slack)[:, columns].copy()


class Pyramid:
    def __init__(self, source: Subimage, shelf: Shelf) -> None:
        self.source, self.shelf = source, shelf
        self.width, self.height = source.data_window[2:]
        self.is_volume = source.to_local is not None
        # A file that was made as a texture with one level is meant to have no more.
        is_complete = self.is_volume or (len(source.levels) == 1 and "textureformat" in source.metadata)
        self.count = len(source.levels) if is_complete else max(self.width, self.height).bit_length()
        self._kept: dict[int, Level | str] = {}
        self._lock = lock_for_each_process()

    def size(self, number: int) -> tuple[int, int]:
        shift = 0 if self.is_volume else number
        return max(1, self.width >> shift), max(1, self.height >> shift)

    def level(self, number: int, check_deadline: CheckDeadline) -> Level:
        given = self.source.levels[number] if number < len(self.source.levels) else None
        if given and not given.is_sequential:
            return given
        with self._lock():
            if number not in self._kept:
                width, height = self.size(number)
                try:
                    source = given or self.level(number - 1, check_deadline)
                    strips = (
                        source.read(rows, slice(0, width)) if given else _shrunk(source, rows, width, height)
                        for rows in self._strips(width, height, check_deadline)
                    )
                    shape = height, width, self.source.channels
                    with reading():
                        self._kept[number] = self.shelf.keep(shape, DTYPES[self.source.encoding], strips)
                except TextureError as error:
                    self._kept[number] = str(error)
        kept = self._kept[number]
        if isinstance(kept, str):
            raise TextureError(kept)
        return kept

    def whole(self, number: int, check_deadline: CheckDeadline = lambda: None) -> Pixels:
        level = self.level(number, check_deadline)
        return level.read(slice(0, level.height), slice(0, level.width))

    def _strips(self, width: int, height: int, check_deadline: CheckDeadline) -> Iterator[slice]:
        rows = _STRIP_ROWS * max(1, _STRIP_VALUES // (_STRIP_ROWS * width * self.source.channels))
        for top in range(0, height, rows):
            check_deadline()
            yield slice(top, min(top + rows, height))


def _shrunk(finer: Level, rows: slice, width: int, height: int) -> Pixels:
    """Bilinear samples at the new texels' centres, as OSL's texture system takes for a file with no levels."""
    down = (np.arange(rows.start, rows.stop) + 0.5) * (finer.height / height) - 0.5
    across = (np.arange(width) + 0.5) * (finer.width / width) - 0.5
    top, bottom = int(down[0]), min(int(down[-1]) + 2, finer.height)
    pixels = finer.read(slice(top, bottom), slice(0, finer.width))
    with np.errstate(all="ignore"):
        mixed = _sampled(_sampled(pixels, down - top, axis=0), across, axis=1)
    return np.floor(mixed + 0.5) if pixels.dtype.kind == "u" else mixed


def _sampled(pixels: Pixels, positions: Any, axis: int) -> Pixels:
    before = positions.astype(np.intp)
    share = (positions - before).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    mixed: Pixels = pixels.take(before, axis) * (1 - share) + pixels.take(before + 1, axis, mode="clip") * share
    return mixed
