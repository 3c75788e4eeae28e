"""Wavefront OBJ files. They are read here because the libraries name no line for a fault, and merge objects.

A file is taken a block at a time, and all of a block's statements of one kind are read together, as arrays.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.contents import IDENTITY, Contents, Part
from batchshade.assets.mesh import Mesh
from batchshade.assets.mesh_parts import LARGEST, MAX_FILE_BYTES, check_triangles
from batchshade.assets.polygons import counted_out, fans, mend_fans
from batchshade.errors import InputError, Location
from batchshade.support.files import opened_as_text

Indices = NDArray[np.intp]


class _List(NamedTuple):
    """What a corner can name: the numbers that are kept of each item, and the fewest that it may have."""

    keyword: bytes
    what: str
    size: int
    least: int


_LISTS = (_List(b"v", "vertex", 3, 3), _List(b"vt", "texture coordinate", 2, 1), _List(b"vn", "normal", 3, 3))
_WITH_COLOR = 6  # the numbers of a vertex whose colour follows its position
_BLOCK, _LONGEST_STATEMENT = 1 << 20, 1 << 24
# In place of a backslash and its newline: a blank that still counts as a line.
_CONTINUED = b"\v"
_INDEX = rb"-?[0-9]{1,12}+"
_CORNERS = re.compile(rb"(?:%s(?:/(?:%s)?+){0,2}+ )*+" % (_INDEX, _INDEX))
_ABSENT = 1 << 40
# Passing over a mistyped vertex, such as "v1 0 0", would misnumber all that follow it.
_KEYWORD = re.compile(rb"v[tn]?|f|(?!(?i:v[tn]?|f)(?![A-Za-z]))[A-Za-z]\w*")
_NAMING = re.compile(rb"^[ \t]*+(?:[go]|usemtl|mtllib)[ \t].*#.*", re.MULTILINE)
# Programs write names such as "Box#2" and "Material #25". After a blank, any other "#" starts a comment.
_HASH_IN_NAME = re.compile(rb"(?<=\S)#|#(?=\d)")
_HASH = b"\xff"  # in place of those, since UTF-8 has no such byte


def read_obj(file: str) -> Contents:
    """A part for each object, group and material that have faces together."""
    reader = _Reader(file)
    for block in _blocks(file):
        reader.read(block)
    return Contents(reader.parts(), [])


def name_in(text: str) -> str:
    """What follows a keyword, as the name that this reader would make of it."""
    return b" ".join(_without_comments(b"o " + text.encode()).split()[1:]).replace(_HASH, b"#").decode()


def _without_comments(text: bytes) -> bytes:
    if b"#" not in text:
        return text
    return re.sub(rb"#.*", b"", _NAMING.sub(lambda line: _HASH_IN_NAME.sub(_HASH, line[0]), text))


def _blocks(file: str) -> Iterator[_Block]:
    with opened_as_text(file, MAX_FILE_BYTES) as stream:
        line, carried, is_last = 1, b"", False
        while not is_last:
            start, rest = stream.read(_BLOCK), stream.readline(_LONGEST_STATEMENT)
            is_last = not rest
            text = _without_comments((start + rest + "\n\n" * is_last).encode().replace(_CONTINUED, b" "))
            whole, newline, carried = (carried + re.sub(rb"\\[ \t]*+\n", _CONTINUED, text)).rpartition(b"\n")
            block = _Block(whole + newline, Location(file, line))
            line = block.next_line
            if max(len(rest), len(carried)) >= _LONGEST_STATEMENT:
                raise InputError(f"{file}:{line}: the statement is over the limit of {_LONGEST_STATEMENT >> 20} MB")
            yield block


class _Block:
    """Whole statements. `first` has each keyword's place in `words`, and `lengths` counts the words after it."""

    def __init__(self, text: bytes, start: Location) -> None:
        codes = np.frombuffer(b" " + text, np.uint8)
        is_blank = (codes == ord(" ")) | ((codes >= ord("\t")) & (codes <= ord("\r")))
        offsets = np.flatnonzero(is_blank[:-1] & ~is_blank[1:]) + 1
        ends = np.flatnonzero((codes == ord("\n")) | (codes == ord(_CONTINUED)))
        stops = np.searchsorted(offsets, ends[codes[ends] == ord("\n")])
        counts = np.diff(stops, prepend=0)
        self.first, self.lengths = (stops - counts)[counts > 0], counts[counts > 0] - 1
        self.lines = start.line + np.searchsorted(ends, offsets[self.first])
        self.file, self.next_line = start.file, start.line + len(ends)
        self.words = np.array(text.split(), object)
        keywords = self.words[self.first].tolist()
        self._keywords = {keyword: kind for kind, keyword in enumerate(dict.fromkeys(keywords))}
        self._kinds = np.fromiter(map(self._keywords.get, keywords), np.intp, len(keywords))
        for keyword in self._keywords:
            if not _KEYWORD.fullmatch(keyword):
                cause = f"{keyword[:40].decode(errors='replace')!r} starts no statement: is this an OBJ file, in UTF-8?"
                raise self.fault(self.statements(keyword)[0], cause)

    def statements(self, keyword: bytes) -> Indices:
        return np.flatnonzero(self._kinds == self._keywords.get(keyword, -1))

    def operands(self, statements: Indices) -> tuple[Indices, Indices, NDArray[Any]]:
        """For each word after these keywords: which of them it follows, its place there, and the word."""
        row, column = counted_out(self.lengths[statements])
        return row, column, self.words[self.first[statements][row] + 1 + column]

    def text(self, statement: int) -> str:
        words = self.words[self.first[statement] + 1 :][: self.lengths[statement]]
        return b" ".join(words).replace(_HASH, b"#").decode()

    def fault(self, statement: int, cause: str) -> InputError:
        return InputError(f"{self.file}:{self.lines[statement]}: {cause}")


class _Reader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._items = [[np.zeros((1, each.size))] for each in _LISTS]  # item 0 stands for none
        self._colors: list[tuple[Indices, NDArray[Any]]] = []  # the numbers of some vertices, and their colours
        self._counts = [0] * len(_LISTS)
        self._names = {b"g": "", b"o": "", b"usemtl": ""}
        self._numbers: dict[tuple[str, ...], int] = {}
        # For each triangle: the items of its corners, its part's number and its line. A line has only one face.
        self._triangles: list[tuple[NDArray[np.int32], NDArray[np.int32], Indices]] = []
        self._triangle_count = 0

    def read(self, block: _Block) -> None:
        faces = block.statements(b"f")
        if len(short := faces[block.lengths[faces] < 3]):
            raise block.fault(short[0], "a face needs three or more corners")
        items = [_items(block, each) for each in _LISTS]
        face, place, words = block.operands(faces)
        corners = self._corners(block, faces[face], words)
        triangles = fans(place)
        face = face[triangles[:, 0]]
        self._triangles.append((corners[triangles], self._owners(block, faces)[face], block.lines[faces][face]))
        self._triangle_count += len(triangles)
        check_triangles(f"'{self._file}'", self._triangle_count)
        colored = np.flatnonzero(block.lengths[block.statements(b"v")] >= _WITH_COLOR)
        self._colors.append((self._counts[0] + 1 + colored, items[0][colored, 3:]))
        for number, values in enumerate(items):
            self._items[number].append(values[:, : _LISTS[number].size].copy())
            self._counts[number] += len(values)

    def _corners(self, block: _Block, statements: Indices, words: NDArray[Any]) -> NDArray[np.int32]:
        """The number, from 1, of the item in each list that each word names."""
        text = b" ".join([*words, b""])
        if (end := _CORNERS.match(text).end()) < len(text):  # type: ignore[union-attr]
            bad = text.count(b" ", 0, end)
            raise block.fault(
                statements[bad], f"{words[bad].decode(errors='replace')!r:.40} is not a corner, such as 7, 7/2 or 7/2/5"
            )
        text = text.replace(b"//", b"/%d/" % _ABSENT).replace(b"/ ", b" ")
        codes = np.frombuffer(text, np.uint8)
        separators = codes[(codes == ord("/")) | (codes == ord(" "))]
        given = np.full((len(words), len(_LISTS)), _ABSENT)
        given[counted_out(np.diff(np.flatnonzero(separators == ord(" ")), prepend=-1))] = np.fromstring(
            text.replace(b"/", b" "), np.int64, sep=" "
        )
        corners = np.empty(given.shape, np.int32)
        for column, (numbers, kind) in enumerate(zip(given.T, _LISTS, strict=True)):
            counts = self._counts[column] + np.searchsorted(block.statements(kind.keyword), statements)
            if (is_bad := ((numbers == 0) | (abs(numbers) > counts)) & (numbers != _ABSENT)).any():
                bad = int(is_bad.argmax())
                cause = f"names no {kind.what}: there are {counts[bad]} so far, numbered from 1"
                raise block.fault(statements[bad], f"the corner {words[bad].decode()!r:.40} {cause}")
            corners[:, column] = np.where(numbers < 0, numbers + counts + 1, numbers % _ABSENT)
        return corners

    def _owners(self, block: _Block, faces: Indices) -> NDArray[np.int32]:
        """The number of each face's part."""

        def number() -> int:
            return self._numbers.setdefault(tuple(self._names.values()), len(self._numbers))

        changes, numbers = np.sort(np.concatenate([block.statements(each) for each in self._names])), [number()]
        for statement in changes:
            if (keyword := block.words[block.first[statement]]) == b"o":
                self._names[b"g"] = ""
            self._names[keyword] = block.text(statement)
            numbers.append(number())
        return np.array(numbers, np.int32)[np.searchsorted(changes, faces)]

    def parts(self) -> list[Part]:
        if not self._triangle_count:
            raise InputError(f"'{self._file}' has no faces: is it an OBJ file?")
        vertices, uvs, normals = map(np.concatenate, self._items)
        uvs, normals = uvs.astype(np.float32), normals.astype(np.float32)
        corners, owners, lines = map(np.concatenate, zip(*self._triangles, strict=True))
        mend_fans(corners, lines, vertices, f"{self._file}:")
        colored, given = map(np.concatenate, zip(*self._colors, strict=True))
        colors = np.ones((len(vertices) if len(colored) else 0, 3), np.float32)
        colors[colored] = given
        order, keys, parts = np.argsort(owners, kind="stable"), list(self._numbers), []
        for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            (groups, owner, material), (vertex, uv, normal) = keys[owners[own[0]]], np.moveaxis(corners[own], 2, 0)
            used, faces = np.unique(vertex, return_inverse=True)
            bare = None if uv.all() else Location(self._file, int(lines[own[uv.all(axis=1).argmin()]]))
            # A `g` line lists several groups, but some programs write one name with blanks in it.
            names = tuple(dict.fromkeys(filter(None, (groups, *groups.split(" "), owner)))) or (Path(self._file).stem,)
            primvars = {"color_0": colors[vertex]} if len(colored) else {}
            mesh = Mesh(vertices[used], faces, normals[normal], uvs[uv], primvars)
            parts.append(Part(names, material, mesh, IDENTITY, bare))
        return parts


def _items(block: _Block, kind: _List) -> NDArray[np.float64]:
    """A row has room for a vertex's colour. Further numbers are dropped."""
    statements = block.statements(kind.keyword)
    row, column, words = block.operands(statements)
    numbers = np.fromiter(map(_number, words), float, len(words))
    is_bad = block.lengths[statements] < kind.least
    is_bad[row[~(abs(numbers) <= LARGEST)]] = True
    if len(bad := statements[is_bad]):
        wanted = f"{kind.size} finite numbers, of at most {LARGEST:g}"
        raise block.fault(bad[0], f"a {kind.what} needs {wanted}, not {block.text(bad[0])!r:.80}")
    values, is_kept = np.zeros((len(statements), _WITH_COLOR)), column < _WITH_COLOR
    values[row[is_kept], column[is_kept]] = numbers[is_kept]
    return values


def _number(word: bytes) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan
