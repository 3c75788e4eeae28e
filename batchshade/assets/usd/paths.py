"""Finding the images that USD's own resolver does not: sets of UDIMs, and those named in MaterialX documents."""

from __future__ import annotations

import glob
import os


def first_file(path: str) -> str | None:
    """The image itself, or one of its set of UDIMs."""
    pattern = glob.escape(path).replace("<UDIM>", "[0-9]" * 4)
    return None if "\0" in path else min(filter(os.path.isfile, glob.glob(pattern)), default=None)


def found_beside(name: str, *files: str) -> str:
    """As in USD, a name is looked for beside the file that has it, and then beside the stage's root layer."""
    paths = [os.path.abspath(os.path.join(os.path.dirname(each), name.replace("\\", "/"))) for each in files]
    return next(filter(first_file, paths), paths[0])
