"""`--preview` and `--watch`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from functools import partial

from batchshade.api import Group
from batchshade.cli.parser import refuse
from batchshade.cli.shade.flags import CommandLine
from batchshade.cli.shade.grid import Grid
from batchshade.cli.shade.layers import network_of
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.printing import Printer
from batchshade.cli.shade.stage import Stage
from batchshade.display import preview
from batchshade.display.picture import check_name
from batchshade.errors import CompileError, Error, InputError
from batchshade.support.files import noting_reads, stamp_of
from batchshade.tiles.inputs import color_files
from batchshade.tiles.shader_files import Watched, version_of

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_SHADE = 30  # while watching, so that a loop that never ends can be fixed and saved again
_FOR_A_GRID = ("d", "vary_pdxdy", "vary_udxdy", "vary_vdxdy", "iters", "reparam", "runstats")

# Ways to look at a file, each with what it showed when the file was read.
Looks = dict[Callable[[], object], object]


def run(line: CommandLine) -> int:
    if "preview" not in line:
        raise InputError(f"--{'watch' if 'watch' in line else 'show'} needs --preview FILE")
    refuse(("o", "print"), line, "with --preview: choose what it draws with --show")
    refuse(_FOR_A_GRID, line, "with --preview")
    drawing = _Drawing(line)
    if "watch" not in line:
        return drawing.draw()
    colors = {file: stamp_of(file) for file in color_files()}
    while True:
        drawing.textures.asked.clear()
        with noting_reads() as stamps:
            try:
                drawing.draw()
            except (Error, OSError) as error:
                if not stamps:
                    raise  # the command line is wrong, and no save would mend it
                print(error if isinstance(error, CompileError) else f"batchshade: error: {error}", file=sys.stderr)
                # A new file in one of the folders may be the one that was missing.
                files = [*stamps, *(each.location.file for each in getattr(error, "diagnostics", ()))]
                stamps |= {path: stamp_of(path) for path in files if path not in stamps}
                stamps |= {folder: stamp_of(folder) for folder in (os.path.dirname(file) or "." for file in files)}
        looks: Looks = {partial(stamp_of, file): stamp for file, stamp in (stamps | colors).items()}
        looks |= {partial(version_of, each, drawing.textures): seen for each, seen in drawing.textures.asked.items()}
        _wait_for_a_change(looks)
        for file in (file for file in colors if stamp_of(file) != colors[file]):
            raise InputError(f"'{file}' has changed, and OpenColorIO reads it only once: run the command again")


class _Drawing:
    def __init__(self, line: CommandLine) -> None:
        self._line, self._options, self._grid = line, Options(line), Grid(line, side=512)
        (self._file,) = line.words("preview")
        check_name(self._file)
        self._stage = Stage(line, self._options, self._grid)
        # As in a bake, and unlike in testshade, the object and the shader are not turned.
        del self._stage.transforms["object"], self._stage.transforms["shader"]
        self._stage.textures = self.textures = Watched(self._stage.textures)

    def draw(self) -> int:
        line, grid = self._line, self._grid
        picture = preview(
            Group.from_network(network_of(line, self._options), checks=self._options.checks),
            [given.operands[0] for given in line.every("show")] or None,
            size=(grid.width, grid.height),
            uv_scale=grid.scale,
            uv_offset=grid.offset,
            raytype=grid.raytype,
            renderer=self._stage,
            timeout=_SECONDS_TO_SHADE if "watch" in line else None,
            **line.running(),
        )
        Printer(repeats=self._options.switches["error_repeats"]).log(picture.log)
        has_errors = bool(picture.log.errors)
        if not (has_errors and "watch" in line and os.path.exists(self._file)):
            picture.save(self._file)
            print(f"Wrote {self._file}: {', '.join(picture.outputs)}", flush=True)
        return int(has_errors)


def _wait_for_a_change(looks: Looks) -> None:
    """And then for the files to keep still, since an editor may save in several steps."""
    latest = earlier = looks
    while latest == looks or latest != earlier:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        earlier, latest = latest, {look: look() for look in looks}
