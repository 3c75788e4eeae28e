"""A renderer's textures, by name."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from batchshade.errors import InputError, did_you_mean
from batchshade.stdlib.color.ocio import name_in_ocio
from batchshade.stdlib.interning import Held
from batchshade.stdlib.texture.names import square_named
from batchshade.textures.arrays import Volume, slices_of, subimage_of
from batchshade.textures.clouds import PointCloud, Written
from batchshade.textures.files import File, subimages_in
from batchshade.textures.images import Image
from batchshade.textures.pool import Pool
from batchshade.textures.pyramids import Shelf
from batchshade.textures.snapshot import Snapshot, Square
from batchshade.textures.sources import CheckDeadline, Pixels, TextureError

Path = str | os.PathLike[str]
_MIN_BUDGET = 1 << 20


class Textures:
    """Image files, found as named or else under `search_paths`, and whatever is given with `textures[name] = ...`.

    `budget` is in bytes. If `working_space` names an OpenColorIO colour space, a lookup's "colorspace" option converts
    to it. Otherwise that option converts to the renderer's `color_space`, unless that is left at "Rec709".
    """

    def __init__(
        self, budget: int = 1 << 30, search_paths: Iterable[Path] | Path = (), working_space: str | None = None
    ) -> None:
        if not isinstance(budget, int | float | np.integer) or not _MIN_BUDGET <= budget < 2**63:
            raise InputError(f"the texture budget must be a number of bytes, {_MIN_BUDGET} or more, not {budget!r}")
        try:
            folders = [search_paths] if isinstance(search_paths, str | os.PathLike) else search_paths
            self.search_paths = [os.fsdecode(folder) for folder in folders]
        except TypeError:
            raise InputError(f"search_paths must be folders, not {search_paths!r:.60}") from None
        if not isinstance(working_space, str | None):
            raise InputError(f"working_space must be the name of a colour space, not {working_space!r:.60}")
        self.budget, self.working_space = int(budget), working_space
        # The last eighth is for page tables, and for pixels on their way in.
        self.pool, self._shelf = Pool(self.budget * 3 // 4), Shelf(self.budget // 8)
        self.clouds: dict[str, PointCloud] = {}
        self.written = Written()
        self._given: dict[str, Any] = {}
        self._arrays: dict[str, Image] = {}
        self._callers_arrays: dict[str, Pixels] = {}
        self._files: dict[str, Image] = {}
        # For each folder, its last listing and the sets that were found in that.
        self._listings: dict[str, tuple[list[str], dict[str, dict[Square, str]]]] = {}

    def __setitem__(self, name: str, value: Any) -> None:
        """An image's array, a `Volume` or a `PointCloud`. Shaders read a copy: after a change, give it again."""
        if not isinstance(name, str):
            raise InputError(f"a texture's name must be a string, not {name!r:.60}")
        if isinstance(value, PointCloud):
            self._arrays.pop(name, None)
            self._callers_arrays.pop(name, None)
            self.clouds[name] = value.copy()
        else:
            slices = self._callers_arrays[name] = slices_of(value)
            subimage = subimage_of(slices, value.to_local if isinstance(value, Volume) else None)
            self._arrays[name] = Image(name, [subimage], self._shelf)
            self.clouds.pop(name, None)
        self._given[name] = value

    def __getitem__(self, name: str) -> Any:
        if name not in self._given:
            raise InputError(f"no array was given as the texture '{name}'{did_you_mean(str(name), self._given)}")
        return self._given[name]

    def __delitem__(self, name: str) -> None:
        self[name]
        for each in (self._given, self._arrays, self._callers_arrays, self.clouds):
            each.pop(name, None)

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the settings and the arrays, and loads its own tiles."""
        arrays = self._given | self.clouds
        return Textures, (self.budget, self.search_paths, self.working_space), None, None, iter(arrays.items())

    def invalidate(self) -> None:
        """Forget all that was loaded or copied. A file that changes on disk is noticed without this."""
        self._files.clear()
        self._listings.clear()
        for name, value in list(self._given.items()):
            self[name] = value

    def arrays_in_use(self) -> Iterable[Pixels]:
        """The caller's arrays that a call may yet read, since each is copied only when a shader first needs it."""
        return list(self._callers_arrays.values())

    def take_written(self, name: str) -> PointCloud:
        """The points that shaders have written to this cloud since it was last taken."""
        return self.written.take(name)

    def lease(self) -> contextlib.AbstractContextManager[object]:
        """Held while a piece of a batch is shaded: the tiles that it is given stay in memory until then."""
        return self.pool.lease()

    def snapshot(
        self, check_deadline: CheckDeadline, strings: Held | None = None, color_space: str = "Rec709", points: int = 0
    ) -> Snapshot:
        """`color_space` is the renderer's, and `points` is the size of the batch."""
        working_space = self.working_space or (None if color_space == "Rec709" else name_in_ocio(color_space))
        return Snapshot(self, check_deadline, strings, working_space, points)

    def opened(self, name: str) -> Image | None:
        """What the name stood for when it was last used."""
        return self._arrays.get(name) or self._files.get(name)

    def image(self, name: str) -> Image:
        if image := self._arrays.get(name):
            return image
        file = self._find(name)
        known = self._files.get(name)
        if known and known.file == file:
            return known
        self._files[name] = image = Image(name, subimages_in(file), self._shelf, file)
        return image

    def members(self, pattern: str) -> dict[Square, str]:
        """The names in a UDIM set: of arrays, or else of the files in the first folder that has any."""
        folder, base = os.path.split(pattern)
        found = _members_among(self._arrays, pattern)
        for place in self._places(folder):
            with contextlib.suppress(OSError, ValueError):
                found = found or self._members_in(place, base)
        return found

    def _members_in(self, folder: str, pattern: str) -> dict[Square, str]:
        """The folder is listed every time, since some file systems keep no time for its last change."""
        names, known = os.listdir(folder or "."), self._listings.get(folder)
        if not known or known[0] != names:
            self._listings[folder] = known = names, {}
        sets = known[1]
        if pattern not in sets:
            sets[pattern] = _members_among(names, pattern, folder)
        return sets[pattern]

    def _places(self, name: str) -> list[str]:
        return [name, *(os.path.join(folder, name) for folder in self.search_paths)]

    def _find(self, name: str) -> File:
        reasons = []
        for path in self._places(name):
            try:
                return File.at(path)
            except (OSError, ValueError) as error:
                # Shaders can read this, so it is in C's words, which are not those of Windows.
                number = getattr(error, "errno", None)
                reasons.append(os.strerror(number) if number else getattr(error, "strerror", None) or str(error))
        self._files.pop(name, None)
        raise TextureError(reasons[0])


def _members_among(names: Iterable[str], pattern: str, folder: str = "") -> dict[Square, str]:
    squares = ((square_named(pattern, name), name) for name in sorted(names))
    return {square: os.path.join(folder, name) for square, name in squares if square}
