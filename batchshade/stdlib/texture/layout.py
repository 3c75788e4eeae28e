"""How textures lie in memory: the agreement between the filters and `runtime.textures`.

A *view* is up to four channels of an image, with its wrap modes applied. Its texels are packed into words, in as many
*planes* as that takes, and each plane is cut into tiles. A tile repeats the first rows and columns of its neighbours,
so the texels of any one probe lie in one tile. The directory holds each view's header and page tables.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

from batchshade.lanes import Buffer

TILE_BITS = 6
TILE = 1 << TILE_BITS
# The widest filter spans four texels. A level's first tile starts this far outside it, too.
BORDER = 3
STRIDE = TILE + BORDER
TILE_WORDS = STRIDE * STRIDE
MAX_CHANNELS = 4

# A page table's entry is the tile's place in TEXELS, or this, or the complement of an error message's id.
NOT_LOADED = 0
# The table of a UDIM set holds, for each square, the address of a view, or NOT_LOADED, or this.
HOLE = -1

# The colour space that asks for a file's own numbers: neither converted, nor multiplied by their alpha.
AS_STORED = "none"

TEXELS = Buffer("texels", lambda host: host.renderer.textures.pool.texels)
DIRECTORY = Buffer("texture directory", lambda host: host.renderer.textures.pool.directory)


class Wrap(IntEnum):
    BLACK = 0
    CLAMP = 1
    PERIODIC = 2
    MIRROR = 3


class Encoding(IntEnum):
    UINT8 = 0
    UINT16 = 1
    HALF = 2
    FLOAT = 3

    @property
    def channels_per_word(self) -> int:
        return (4, 2, 2, 1)[self]

    def planes(self, channels: int) -> int:
        return -(-channels // self.channels_per_word)


class Header(IntEnum):
    """The place of each word in a view's header."""

    TRAITS = 0
    WIDTH = 1
    HEIGHT = 2
    LAST_LEVEL = 3  # a volume has slices in place of levels
    FIRST_POLAR_LEVEL = 4
    POLES = 5  # where the mean colours of each level's top and bottom rows are
    MAPPING = 6  # a cropped image's scale and offset in s and in t, or a volume's matrix
    TABLES = 22  # where each level's page table is


class Traits(NamedTuple):
    """Small numbers that share a word, so that a texture that varies by point pays one gather for them all."""

    encoding: Any
    planes: Any
    channels: Any
    swrap: Any
    twrap: Any
    rwrap: Any
    is_cropped: Any
    is_z_up: Any
    # The outermost texels lie on the image's edges, as in OpenEXR's environment maps, not half a texel inside.
    on_edges: Any

    def packed(self) -> int:
        return sum(int(trait) << 3 * place for place, trait in enumerate(self))

    @classmethod
    def unpacked(cls, word: Any) -> Traits:
        return cls(*((word >> 3 * place) & 7 for place in range(len(cls._fields))))


class Choice(NamedTuple):
    """The options of a lookup that choose a view of its texture."""

    subimage: Any = 0
    subimage_name: Any = ""
    first_channel: Any = 0
    swrap: Any = "default"
    twrap: Any = "default"
    rwrap: Any = "default"
    colorspace: Any = ""


def tiles_along(size: Any) -> Any:
    """The last holds texel `size + 1`, which is as far out as a probe starts."""
    return ((size + 1 + BORDER) >> TILE_BITS) + 1
