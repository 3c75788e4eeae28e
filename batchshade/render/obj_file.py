"""Wavefront OBJ files. They are read here because the libraries name no line for a fault, and merge objects."""

from __future__ import annotations

import itertools
import math
from array import array
from collections import defaultdict
from typing import Any

import numpy as np

from batchshade.errors import CompileError, Location
from batchshade.frontend.files import read_text
from batchshade.render.scene import Mesh

# For each list: the numbers that are kept of an item, the fewest that it may have, and what it is called.
_LISTS = {"v": (3, 3, "vertex"), "vt": (2, 1, "texture coordinate"), "vn": (3, 3, "normal")}
LARGEST = 1e15


def read_obj(file: str) -> dict[tuple[str, str], Mesh]:
    """A mesh for each pair of an object's name and a material's. Polygons become fans, so must be convex."""
    # Item 0 of each list stands for none.
    lists = {name: array("d", [0] * size) for name, (size, _, _) in _LISTS.items()}
    corners: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("i"))
    owner = material = carried = ""
    for number, line in enumerate(read_text(file).splitlines(), 1):
        line, carried = carried + line.partition("#")[0].rstrip(), ""
        if line.endswith("\\"):
            carried = line[:-1] + " "
            continue
        keyword, *words = line.split() or [""]
        try:
            if keyword in _LISTS:
                lists[keyword].extend(_item(words, *_LISTS[keyword]))
            elif keyword == "f":
                corners[owner, material].extend(_fan(words, lists))
            elif keyword in ("o", "g"):
                owner = " ".join(words)
            elif keyword == "usemtl":
                material = " ".join(words)
        except ValueError as error:
            raise CompileError.at(Location(file, number), str(error)) from None
    if not corners:
        raise CompileError.at(Location(file, 1), "the model has no faces: is it an OBJ file?")
    vertices, uvs, normals = (np.reshape(lists[name], (-1, size)) for name, (size, _, _) in _LISTS.items())
    meshes = {}
    for key, numbers in corners.items():
        places = np.reshape(numbers, (-1, 3, 3))
        used, faces = np.unique(places[..., 0], return_inverse=True)
        meshes[key] = Mesh(vertices[used], faces.reshape(-1, 3), normals[places[..., 2]], uvs[places[..., 1]])
    return meshes


def _item(words: list[str], size: int, least: int, what: str) -> list[float]:
    try:
        numbers = [float(word) for word in words[:size]]
    except ValueError:
        numbers = []
    if len(numbers) < least or not math.hypot(*numbers) < LARGEST:
        raise ValueError(f"a {what} needs {size} finite numbers, not {' '.join(words)!r:.80}")
    return numbers + [0] * (size - len(numbers))


def _fan(words: list[str], lists: dict[str, Any]) -> list[int]:
    if len(words) < 3:
        raise ValueError("a face needs three or more corners")
    first, *rest = (_corner(word, lists) for word in words)
    return [number for second, third in itertools.pairwise(rest) for number in (*first, *second, *third)]


def _corner(word: str, lists: dict[str, Any]) -> list[int]:
    numbers = [0, 0, 0]
    for place, (text, (name, (size, _, what))) in enumerate(zip(word.split("/"), _LISTS.items(), strict=False)):
        if text or not place:
            count = len(lists[name]) // size - 1
            number = int(text) if text.removeprefix("-").isdecimal() else 0
            if not 0 < abs(number) <= count:
                raise ValueError(f"the corner {word!r:.40} names no {what}: there are {count} so far, numbered from 1")
            numbers[place] = number % (count + 1)
    return numbers
