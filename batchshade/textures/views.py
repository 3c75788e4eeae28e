"""A view's header and page tables, and the cutting of its tiles. `stdlib.texture.layout` describes them."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.stdlib.color.ocio import Configuration
from batchshade.stdlib.interning import intern
from batchshade.stdlib.texture.layout import (
    BORDER,
    MAX_CHANNELS,
    NOT_LOADED,
    STRIDE,
    TILE,
    Encoding,
    Header,
    Traits,
    Wrap,
    tiles_along,
)
from batchshade.textures.files import converted
from batchshade.textures.pool import Pool, Words
from batchshade.textures.pyramids import Pyramid
from batchshade.textures.sources import DTYPES, CheckDeadline, Level, Pixels, TextureError, as_floats

# A view of at most this many tiles, such as 1024 x 1024 bytes, is loaded whole when it is first named.
_SMALL = 512
# Tiles are read in squares of this many a side, since each one's border needs the file's tiles around it.
_BLOCK = 4
# Tiles that nobody asked for are loaded only while they would fit this many times over.
_AMPLE = 4


class Reading(NamedTuple):
    """What tells one view of a subimage from another."""

    first_channel: int
    wraps: tuple[Wrap, Wrap, Wrap]
    conversion: tuple[str, str, Configuration] | None  # of colour spaces: from, to
    lookup: str  # the function's name

    @property
    def is_environment(self) -> bool:
        return self.lookup == "environment"

    @property
    def is_volume(self) -> bool:
        return self.lookup == "texture3d"


class _Tile(NamedTuple):
    level: int
    row: int
    column: int


class View:
    """Its memory goes back to the pool when the last call that may be reading it lets go."""

    def __init__(
        self, name: str, pyramid: Pyramid, reading: Reading, pool: Pool, check_deadline: CheckDeadline
    ) -> None:
        self.name, self.pyramid, self.reading, self.pool = name, pyramid, reading, pool
        if pyramid.is_volume and not reading.is_volume:
            raise TextureError("it is a volume, which only texture3d reads")
        source = pyramid.source
        if reading.is_environment and source.text("textureformat").lower().startswith("cubeface"):
            raise TextureError("it holds a cube's faces, and environment reads only latitude and longitude maps")
        levels = pyramid.count if pyramid.is_volume == reading.is_volume else 1  # an image is a volume of one slice
        self.channels = min(max(source.channels - reading.first_channel, 0), MAX_CHANNELS)
        self.encoding = source.encoding
        if reading.conversion:
            self.encoding = Encoding.HALF if source.encoding is Encoding.UINT8 else Encoding.FLOAT
            self._converted(np.zeros((1, 1, 3), np.float32))  # an unknown space is refused before any tile is cut
        self.planes = self.encoding.planes(max(self.channels, 1))
        is_map = "environment" in source.text("textureformat").lower()
        self.on_edges = is_map and bool(source.metadata.get("oiio:sampleborder"))
        self.grids = [tuple(map(tiles_along, pyramid.size(level))) for level in range(levels)]
        poles = self._poles(check_deadline) if reading.is_environment else {}
        header_size = Header.TABLES + levels * (1 + 2 * MAX_CHANNELS * reading.is_environment)
        table_sizes = [across * down * self.planes for across, down in self.grids]
        self.address = pool.reserve(header_size + sum(table_sizes), self)
        self.tables = list(itertools.accumulate(table_sizes[:-1], initial=self.address + header_size))
        self._write_header(pool.directory[self.address : self.tables[0]], poles, is_map)

    def load_if_small(self, check_deadline: CheckDeadline) -> None:
        count = self.planes * sum(across * down for across, down in self.grids)
        if count <= _SMALL and _AMPLE * count <= self.pool.spare:
            for level, (across, down) in enumerate(self.grids):
                tiles = [_Tile(level, *each) for each in itertools.product(range(down), range(across))]
                self._load_block(tiles, check_deadline)

    def _write_header(self, header: Words, poles: dict[int, Pixels], is_map: bool) -> None:
        source, levels = self.pyramid.source, len(self.grids)
        data, display = source.data_window, source.display_window
        is_z_up = is_map and source.text("oiio:updirection") == "z"
        kinds = self.encoding, self.planes, self.channels
        header[Header.TRAITS] = Traits(*kinds, *self.reading.wraps, data != display, is_z_up, self.on_edges).packed()
        header[Header.WIDTH], header[Header.HEIGHT] = self.pyramid.size(0)
        header[Header.LAST_LEVEL] = levels - 1
        header[Header.FIRST_POLAR_LEVEL] = min(poles, default=levels)
        header[Header.POLES] = self.address + Header.TABLES + levels
        header[Header.TABLES : Header.TABLES + levels] = self.tables
        floats = header.view(np.float32)
        mapping = floats[Header.MAPPING : Header.TABLES]
        if self.reading.is_volume:
            mapping[:] = np.ravel(np.eye(4) if source.to_local is None else source.to_local)
        else:
            mapping[:2] = np.divide((display.width, display.x - data.x), data.width)
            mapping[2:4] = np.divide((display.height, display.y - data.y), data.height)
        for level, colors in poles.items():
            floats[Header.TABLES + levels :].reshape(levels, 2, MAX_CHANNELS)[level, :, : self.channels] = colors

    def _poles(self, check_deadline: CheckDeadline) -> dict[int, Pixels]:
        """OSL fades to the poles only on levels that fit in one tile."""
        small = [level for level in range(len(self.grids)) if max(self.pyramid.size(level)) <= TILE]
        rows = {level: self._chosen(self.pyramid.whole(level, check_deadline)[[0, -1]]) for level in small}
        return {level: as_floats(pixels).mean(axis=1) for level, pixels in rows.items()}

    def tiles_of(self, entries: Iterable[int]) -> set[_Tile]:
        tiles = set()
        for entry in entries:
            level = bisect.bisect(self.tables, entry) - 1
            tiles.add(_Tile(level, *divmod((entry - self.tables[level]) // self.planes, self.grids[level][0])))
        return tiles

    def load(self, tiles: Iterable[_Tile], check_deadline: CheckDeadline) -> None:
        blocks: dict[_Tile, list[_Tile]] = defaultdict(list)
        for tile in sorted(tiles):
            blocks[_Tile(tile.level, tile.row // _BLOCK * _BLOCK, tile.column // _BLOCK * _BLOCK)].append(tile)
        for (level, top, left), wanted in blocks.items():
            check_deadline()
            across, down = self.grids[level]
            square = itertools.product(range(top, min(top + _BLOCK, down)), range(left, min(left + _BLOCK, across)))
            is_ample = self.pool.spare >= _AMPLE * len(blocks) * _BLOCK**2 * self.planes
            neighbours = [_Tile(level, *each) for each in square if is_ample]
            self._load_block([*wanted, *neighbours], check_deadline, len(wanted))

    def _entries(self, tile: _Tile) -> range:
        first = self.tables[tile.level] + (tile.row * self.grids[tile.level][0] + tile.column) * self.planes
        return range(first, first + self.planes)

    def _load_block(self, tiles: list[_Tile], check_deadline: CheckDeadline, wanted: int = 0) -> None:
        """The first `wanted` tiles are pinned. All are on one level."""
        needed, directory = tiles[:wanted], self.pool.directory
        tiles = [tile for tile in dict.fromkeys(tiles) if any(directory[e] == NOT_LOADED for e in self._entries(tile))]
        if not tiles:
            return
        (level, top, left), (_, bottom, right) = np.min(tiles, axis=0).tolist(), np.max(tiles, axis=0).tolist()
        try:
            planes = self._planes(
                self.pyramid.level(level, check_deadline), range(top, bottom + 1), range(left, right + 1)
            )
        except TextureError as error:
            if len(tiles) > 1:  # the damage may lie in only some of them
                for tile in needed:
                    self._load_block([tile], check_deadline, 1)
            elif needed:
                for entry in self._entries(tiles[0]):
                    self.pool.mark_damaged(entry, intern(f"Could not read texture: {self.name}: {error}"))
            return
        for tile in tiles:
            y, x = (tile.row - top) * TILE, (tile.column - left) * TILE
            for entry, plane in zip(self._entries(tile), planes, strict=True):
                self.pool.store(
                    entry, plane[y : y + STRIDE, x : x + STRIDE], check_deadline if tile in needed else None
                )

    def _planes(self, level: Level, rows: range, columns: range) -> Words:
        """The words of a rectangle of tiles, as (plane, row, column)."""
        down = _Span.of(rows, level.height, self.reading.wraps[1], self.on_edges)
        across = _Span.of(columns, level.width, self.reading.wraps[0], self.on_edges)
        pixels = np.vstack([np.hstack([level.read(band, run) for run in across.runs]) for band in down.runs])
        # One more row and column, of zeros, for whatever lies beyond a black edge.
        height, width, _ = pixels.shape
        packed = np.zeros((height + 1, width + 1, self.planes * self.encoding.channels_per_word), DTYPES[self.encoding])
        packed[:-1, :-1, : self.channels] = self._chosen(pixels)
        return np.moveaxis(packed.view(np.int32).take(down.places, 0).take(across.places, 1), 2, 0)

    def _chosen(self, pixels: Pixels) -> Pixels:
        first = self.reading.first_channel
        return self._converted(pixels)[..., first : first + self.channels]

    def _converted(self, pixels: Pixels) -> Pixels:
        return converted(pixels, *self.reading.conversion) if self.reading.conversion else pixels


class _Span(NamedTuple):
    """The texels along one side of some tiles: the runs to read, and each texel's place in them, or -1 for black."""

    runs: list[slice]
    places: NDArray[np.intp]

    @classmethod
    def of(cls, tiles: range, size: int, wrap: Wrap, on_edges: bool) -> _Span:
        texels: Any = np.arange(tiles.start * TILE, tiles.stop * TILE + BORDER) - BORDER
        is_black = (wrap is Wrap.BLACK) & ((texels < 0) | (texels >= size))
        texels = np.minimum(texels, size + 2 * BORDER)  # no probe reaches further
        if wrap is Wrap.PERIODIC:
            texels %= max(1, size - on_edges)
        elif wrap is Wrap.MIRROR:
            texels = np.minimum(texels % (2 * size), (-1 - texels) % (2 * size))
        distinct, places = np.unique(np.clip(texels, 0, size - 1), return_inverse=True)
        runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
        return cls([slice(int(run[0]), int(run[-1]) + 1) for run in runs], np.where(is_black, -1, places))
