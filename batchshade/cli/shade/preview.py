"""`--preview` and `--watch`."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from batchshade.api import Group
from batchshade.cli.shade.flags import CommandLine
from batchshade.cli.shade.grid import Grid
from batchshade.cli.shade.layers import network_of
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.printing import Printer
from batchshade.cli.shade.stage import Stage
from batchshade.display import preview
from batchshade.display.picture import format_of
from batchshade.errors import CompileError, Error, InputError
from batchshade.frontend import osl
from batchshade.support.files import read_text
from batchshade.tiles.image_files import Watched

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_SHADE = 30  # while watching, so that a loop that never ends can be fixed and saved again

Stamps = dict[str, object]


def run(line: CommandLine) -> int:
    if "preview" not in line:
        raise InputError("--watch needs --preview FILE")
    if "o" in line or "print" in line:
        raise InputError("--preview takes neither -o nor --print: choose what it draws with --show")
    drawing = _Drawing(line)
    if "watch" not in line:
        return drawing.draw()
    while True:
        before, failed = _stamps(drawing.files), False
        try:
            drawing.draw()
        except (Error, OSError) as error:
            if not drawing.files:
                raise  # the command line is wrong, and no save would mend it
            print(error if isinstance(error, CompileError) else f"batchshade: error: {error}", file=sys.stderr)
            drawing.files |= {each.location.file for each in getattr(error, "diagnostics", ())}
            failed = True
        drawing.files |= {each for file in list(drawing.files) for each in _included_by(file)}
        # After a failure, a new file in one of the folders may be the one that was missing.
        folders = {os.path.dirname(file) or "." for file in drawing.files if failed}
        _wait_for_a_change(_stamps(drawing.files | folders) | before)


class _Drawing:
    """`files` gathers all that any attempt has read."""

    def __init__(self, line: CommandLine) -> None:
        self._line, self._options, self._picture = line, Options(line), Path(*line.words("preview"))
        format_of(self._picture)
        self._stage = Stage(line, self._options, Grid(line))
        # As in a bake, and unlike in testshade, the object and the shader are not turned.
        del self._stage.transforms["object"], self._stage.transforms["shader"]
        self._stage.textures = self._textures = Watched(self._stage.textures)
        self.files: set[str] = set()

    def draw(self) -> int:
        line, textures = self._line, self._textures
        width, height = line.counts("g", "512", "512", least=1)
        picture = preview(
            Group.from_network(network_of(line, self._options, self.files), checks=self._options.checks),
            [given.operands[0] for given in line.every("show")] or None,
            size=(width, height),
            renderer=self._stage,
            engine=line.choice("engine", "auto", "interp", "jit"),
            threads=line.counts("t", "0", least=0)[0],
            timeout=_SECONDS_TO_SHADE if "watch" in line else None,
        )
        folders = ["", *textures.search_paths]
        self.files |= {os.path.join(folder, each.name) for each in textures.asked for folder in folders}
        Printer(repeats=False).log(picture.log)
        has_errors = bool(picture.log.errors)
        if not (has_errors and "watch" in line and self._picture.exists()):
            picture.save(self._picture)
            print(f"Wrote {self._picture}: {', '.join(picture.outputs)}", flush=True)
        return int(has_errors)


def _included_by(file: str) -> Iterable[str]:
    with contextlib.suppress(Error):
        if file.lower().endswith(".osl"):
            return osl.preprocess_source(read_text(file), file).dependencies
        if file.lower().endswith(".mtlx"):
            from batchshade.frontend import materialx

            return materialx.files(file)
    return ()


def _stamps(files: Iterable[str]) -> Stamps:
    stamps: Stamps = dict.fromkeys(files)
    for file in stamps:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(file)
            stamps[file] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def _wait_for_a_change(stamps: Stamps) -> None:
    """And then for the files to keep still, since an editor may save in several steps."""
    latest = earlier = stamps
    while latest == stamps or latest != earlier:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        earlier, latest = latest, _stamps(stamps)
