"""A named texture, and the views that lookups have taken of it."""

from __future__ import annotations

from collections.abc import Sequence

from batchshade.stdlib.color.ocio import Configuration
from batchshade.stdlib.texture.layout import AS_STORED, Choice, Wrap
from batchshade.support.forks import lock_for_each_process
from batchshade.textures.files import File, reading, subimages_in
from batchshade.textures.pool import Pool
from batchshade.textures.pyramids import Pyramid, Shelf
from batchshade.textures.sources import CheckDeadline, Subimage, TextureError
from batchshade.textures.views import Reading, View

_WRAPS = {wrap.name.lower(): wrap for wrap in Wrap} | dict.fromkeys(
    ("periodic_pow2", "periodic_sharedborder"), Wrap.PERIODIC
)


class Image:
    def __init__(self, name: str, subimages: Sequence[Subimage], shelf: Shelf, file: File | None = None) -> None:
        self.name, self.file = name, file
        self.pyramids = [Pyramid(subimage, shelf) for subimage in subimages]
        # The lookups and choices that it has been read with.
        self.uses: set[tuple[str, Choice]] = set()
        self._views: dict[tuple[Pyramid, Reading], View] = {}
        # The pyramids for each value of `as_stored`, which layers join as they are named.
        self._variants = {False: list(self.pyramids)}
        self._lock = lock_for_each_process()

    def view(
        self,
        lookup: str,
        choice: Choice,
        working_space: str | None,
        pool: Pool,
        check_deadline: CheckDeadline,
        *,
        loads_ahead: bool,
    ) -> View:
        if choice.first_channel < 0:
            raise TextureError(f"it has no channel {choice.first_channel}")
        pyramid = self._pyramid(choice)
        converts = working_space and choice.colorspace not in ("", AS_STORED, working_space)
        conversion = (choice.colorspace, working_space, Configuration.now()) if working_space and converts else None
        first_channel = min(choice.first_channel, pyramid.source.channels)
        key = pyramid, Reading(first_channel, self._wraps(lookup, choice), conversion, lookup)
        with self._lock():
            if key not in self._views:
                with reading():
                    view = View(self.name, *key, pool, check_deadline)
                    if loads_ahead:
                        view.load_if_small(check_deadline)
                self._views[key] = view
            self.uses.add((lookup, choice))
            return self._views[key]

    def _pyramid(self, choice: Choice) -> Pyramid:
        name, shelf = choice.subimage_name, self.pyramids[0].shelf
        has_alpha = any(each.source.alpha_channel >= 0 for each in self.pyramids)
        as_stored = bool(choice.colorspace == AS_STORED and self.file and has_alpha)
        with self._lock():
            if as_stored not in self._variants and self.file:
                subimages = subimages_in(self.file._replace(as_stored=True))
                self._variants[as_stored] = [Pyramid(each, shelf) for each in subimages]
            pyramids = self._variants[as_stored]
            for number, pyramid in enumerate(pyramids):
                if pyramid.source.name == name if name else number == choice.subimage < len(self.pyramids):
                    return pyramid
            for pyramid in pyramids if name else ():
                if layer := pyramid.source.layer(name):
                    pyramids.append(Pyramid(layer, shelf))
                    return pyramids[-1]
        raise TextureError(f'it has no subimage "{name or choice.subimage}"')

    def _wraps(self, lookup: str, choice: Choice) -> tuple[Wrap, Wrap, Wrap]:
        """A mode that is not known stands for the file's, as "default" does, and black if the file names none."""
        if lookup == "environment":
            return Wrap.PERIODIC, Wrap.CLAMP, Wrap.BLACK
        own = [_WRAPS.get(each, Wrap.BLACK) for each in self.pyramids[0].source.text("wrapmodes").split(",")]
        rwrap = _WRAPS.get(choice.rwrap, own[0]) if lookup == "texture3d" else Wrap.BLACK
        return _WRAPS.get(choice.swrap, own[0]), _WRAPS.get(choice.twrap, own[-1]), rwrap
