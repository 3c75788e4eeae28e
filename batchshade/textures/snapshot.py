"""The textures as one call to `shade` sees them. Each name is looked up once, and what it gave is kept to the end."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from batchshade.lanes.host import Column
from batchshade.stdlib.interning import Held
from batchshade.stdlib.texture.layout import HOLE, NOT_LOADED, Choice
from batchshade.stdlib.texture.names import is_set
from batchshade.support.forks import cached_property
from batchshade.textures.clouds import CloudAnswers
from batchshade.textures.facts import fact
from batchshade.textures.files import reading
from batchshade.textures.images import Image
from batchshade.textures.sources import CheckDeadline, TextureError
from batchshade.textures.views import View
from batchshade.types import INT, Type

if TYPE_CHECKING:
    from batchshade.textures.system import Textures

Square = tuple[int, int]

# Points need not stop for Python if a UDIM set's files are checked for changes beforehand, and loaded whole.
# That pays only if the set is small, or the batch has this many points for each file.
_SMALL_SET, _POINTS_WORTH_A_FILE = 16, 128


class Snapshot:
    def __init__(
        self,
        textures: Textures,
        check_deadline: CheckDeadline,
        strings: Held | None,
        working_space: str | None,
        points: int,
    ) -> None:
        self.textures, self.check_deadline, self._strings = textures, check_deadline, strings
        self._working_space = working_space
        self._files_worth_preparing = max(_SMALL_SET, points // _POINTS_WORTH_A_FILE)
        self._images: dict[str, Image | str] = {}
        self._sets: dict[str, dict[Square, str]] = {}
        self._views: dict[int, View] = {}

    @cached_property
    def clouds(self) -> CloudAnswers:
        return CloudAnswers(self.textures.clouds, self.textures.written, self.check_deadline, self._strings)

    def view(self, lookup: str, name: str, square: Square, choice: Choice) -> tuple[int, str]:
        """The view's address, or 0 and the error. A hole in a UDIM set is no error."""
        members = self._members(name)
        if members and square not in members:
            return 0, ""
        image = self._image(members[square] if members else name)
        if isinstance(image, str):
            return 0, image
        pool, is_dense = self.textures.pool, len(members) <= self._files_worth_preparing
        try:
            view = image.view(lookup, choice, self._working_space, pool, self.check_deadline, loads_ahead=is_dense)
        except TextureError as error:
            return 0, f"Could not read texture: {image.name}: {error}"
        return self._views.setdefault(view.address, view).address, ""

    def table_of_set(self, lookup: str, name: str, choice: Choice) -> tuple[int, int, int]:
        """The address, width and height of a table of the set's squares; zeros if each is to be asked for."""
        members, pool = self._members(name), self.textures.pool
        if not 0 < len(members) <= self._files_worth_preparing:
            return 0, 0, 0
        across, down = (1 + max(each) for each in zip(*members, strict=True))
        try:
            address = pool.reserve(across * down, self)
        except TextureError:
            return 0, 0, 0
        table = pool.directory[address : address + across * down].reshape(down, across)
        table[:] = HOLE
        for (u, v), member in members.items():
            image = self.textures.opened(member)
            is_in_use = image and (lookup, choice) in image.uses
            table[v, u] = self.view(lookup, name, (u, v), choice)[0] if is_in_use else NOT_LOADED
        return address, across, down

    def load(self, addresses: Column, entries: Column) -> None:
        """The tiles with these page table entries, of the views at these addresses."""
        entries, first = np.unique(entries, return_index=True)
        owners = addresses[first]
        pool = self.textures.pool
        with pool.lease(), pool.loading(), reading():
            views = [self._views[address] for address in sorted(set(owners.tolist()))]
            wanted = [(view, view.tiles_of(entries[owners == view.address].tolist())) for view in views]
            if sum(view.planes * len(tiles) for view, tiles in wanted) > pool.capacity:
                raise pool.too_large()
            for view, tiles in wanted:
                view.load(tiles, self.check_deadline)

    def information(self, name: str, square: Square | None, query: str, type_: Type) -> tuple[list[Any] | None, str]:
        """The scalars or None, and an error. With no file of a UDIM set singled out, all of them must agree."""
        members = self._members(name)
        names = [members[square]] if square in members else list(members.values()) or [name]
        images = [self._image(each) for each in names]
        readable = [image for image in images if isinstance(image, Image)]
        flags = {"exists": bool(readable), "broken": not readable}
        if readable:
            flags["UDIM"] = bool(members) and square not in members
        if type_ == INT and query in flags:
            return [int(flags[query])], ""
        if not readable:
            return None, str(images[0])
        try:
            first, *others = (fact(image, query, type_, self.check_deadline) for image in readable)
        except TextureError as error:
            return None, f"Could not read texture: {name}: {error}"
        return first if all(each == first for each in others) else None, ""

    def _members(self, name: str) -> dict[Square, str]:
        if name not in self._sets:
            self._sets.setdefault(name, self.textures.members(name) if is_set(name) else {})
        return self._sets[name]

    def _image(self, name: str) -> Image | str:
        """Or why there is none."""
        if name not in self._images:
            self.check_deadline()
            try:
                self._images.setdefault(name, self.textures.image(name))
            except TextureError as error:
                self._images.setdefault(name, f"Could not open file: {name}: {error}")
        return self._images[name]
