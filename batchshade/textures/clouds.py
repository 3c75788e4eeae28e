"""Point clouds: those that the user gives, and those that shaders write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from batchshade.errors import InputError, did_you_mean
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.host import Column, check_integers
from batchshade.stdlib.interning import Held, intern, intern_all, text_of, texts_of
from batchshade.stdlib.lookups import positions_by_number
from batchshade.stdlib.rowwise import distinct_rows
from batchshade.stdlib.values import scalar_class
from batchshade.support.forks import cached_property, lock_for_each_process
from batchshade.textures.arrays import numbers_in
from batchshade.textures.neighbours import Indices, Tree
from batchshade.textures.sources import CheckDeadline
from batchshade.types import Type


class PointCloud:
    """Positions as (n, 3), and attributes of floats, ints or strings with a row for each point.

    Arrays are kept as they are given. Shaders read a copy, which is made when the cloud is given a name.
    """

    def __init__(self, position: Any, /, **attributes: Any) -> None:
        given = attributes | {"position": position}
        self.attributes: dict[str, Any] = _converted(given)
        self.attributes |= {name: value for name, value in given.items() if isinstance(value, np.ndarray)}

    def copy(self) -> PointCloud:
        cloud = PointCloud.__new__(PointCloud)
        cloud.attributes = _converted(self.attributes)
        return cloud

    def __getstate__(self) -> dict[str, Any]:
        return {"attributes": self.attributes}

    def __len__(self) -> int:
        return len(self.attributes["position"])

    def __getitem__(self, name: str) -> Any:
        if name not in self.attributes:
            raise InputError(f"the point cloud has no attribute '{name}'{did_you_mean(str(name), self.attributes)}")
        return self.attributes[name]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.attributes["position"])


def _converted(given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked copies, as float32, int32 or objects."""
    positions = numbers_in(given["position"], "a point cloud's positions").astype(np.float32)
    if positions.ndim != 2 or positions.shape[1] != 3 or not np.isfinite(positions).all():
        raise InputError(f"a point cloud's positions must be finite and of shape (n, 3), not {positions.shape}")
    attributes = {name: _attribute(name, value) for name, value in given.items() if name != "position"}
    for name, array in attributes.items():
        if array.shape[:1] != positions.shape[:1] or not np.prod(array.shape[1:]):
            raise InputError(f"the attribute '{name}' has shape {array.shape}, but there are {len(positions)} points")
    return attributes | {"position": positions}


def _attribute(name: str, value: Any) -> Any:
    texts = np.array(value, object) if not isinstance(value, np.ndarray) or value.dtype.kind in "UO" else None
    if texts is not None and texts.size and all(isinstance(each, str) for each in texts.flat):
        return texts
    array = numbers_in(value, what := f"the attribute '{name}'")
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    check_integers(what, array)
    return array.astype(np.int32)


class _Write(NamedTuple):
    call: object
    points: Column
    serials: Column  # how many writes each point had made
    values: dict[str, Any]


class Written:
    """What `pointcloud_write` has stored, by cloud. The first write to a cloud settles its attributes."""

    def __init__(self) -> None:
        self._writes: dict[str, list[_Write]] = defaultdict(list)
        self._lock = lock_for_each_process()

    def add(self, name: str, write: _Write) -> bool:
        def form(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: (array.dtype, array.shape[1:]) for key, array in values.items()}

        with self._lock():
            writes = self._writes[name]
            fits = not writes or form(writes[0].values) == form(write.values)
            if fits:
                writes.append(write)
        return fits

    def take(self, name: str) -> PointCloud:
        """In the order of the calls, of their points, and of each point's writes."""
        with self._lock():
            writes = self._writes.pop(name, None)
        if not writes:
            return PointCloud(np.zeros((0, 3)))
        calls: dict[object, int] = {}
        keys = [np.broadcast_arrays(calls.setdefault(w.call, len(calls)), w.points, w.serials) for w in writes]
        _, order = np.unique(np.concatenate(keys, axis=1), axis=1, return_index=True)
        values = {key: np.concatenate([write.values[key] for write in writes])[order] for key in writes[0].values}
        return PointCloud(values.pop("position"), **values)


class CloudAnswers:
    """The library's questions during one call. Each answer's first column is the id of an error message."""

    def __init__(
        self, clouds: Mapping[str, PointCloud], written: Written, check_deadline: CheckDeadline, strings: Held | None
    ) -> None:
        self.clouds, self.written, self._call = dict(clouds), written, object()
        self.check_deadline, self._strings = check_deadline, strings

    def search(self, listed: int, points: Column, names: Column, *columns: Column) -> Sequence[Column]:
        """How many were found, and the indices of the first `listed`."""
        *center, radii, most = columns
        centers, answers = np.stack(center, axis=1), np.zeros((2 + listed, len(points)), np.int32)
        for (name,), rows in _grouped(names):
            if name not in self.clouds:
                answers[0, rows] = intern(self._unknown(name), self._strings)
                continue
            tree = self.clouds[name].tree
            for asking, ranks, found in tree.nearest(centers[rows], radii[rows], int(most[rows].max())):
                self.check_deadline()
                np.add.at(answers[1], rows[asking], ranks < most[rows[asking]])
                if listed:
                    answers[2 + ranks, rows[asking]] = found
        return list(answers)

    def get(
        self, type_: Type, points: Column, names: Column, attributes: Column, counts: Column, *indices: Column
    ) -> Sequence[Column]:
        """How many of an array's scalars the first `counts` indices fill, and its scalars."""
        errors, filled = np.zeros((2, len(points)), np.int32)
        scalars = np.zeros((len(points), type_.size), DTYPES[scalar_class(type_).kind])
        listed = np.array(indices, np.int32).reshape(-1, len(points)).T
        for (name, attribute), rows in _grouped(names, attributes):
            if problem := self._problem(name, attribute, type_):
                errors[rows] = intern(problem, self._strings)
                continue
            values = self.clouds[name][attribute]
            wanted = np.arange(len(indices)) < counts[rows, None]
            is_bad = (wanted & ((listed[rows] < 0) | (listed[rows] >= len(values)))).any(axis=1)
            errors[rows[is_bad]] = intern(f'an index is outside the {len(values)} points of the cloud "{name}"')
            rows = rows[~is_bad & (counts[rows] > 0)]
            if len(rows):
                width = values[:1].size
                picked = values.take(listed[rows, : type_.size // width], axis=0, mode="clip").reshape(len(rows), -1)
                if picked.dtype == object:
                    picked = intern_all(picked.flat, self._strings).reshape(picked.shape)
                scalars[rows, : picked.shape[1]] = picked
                filled[rows] = np.minimum(counts[rows] * width, picked.shape[1])
        return [errors, filled, *scalars.T]

    def write(self, types: Sequence[Type], points: Column, serials: Column, *columns: Column) -> Sequence[Column]:
        """The columns are the cloud's name, the attributes' names, the position and the attributes' values."""
        remaining = iter(columns[len(types) :])
        arrays = []
        for type_ in types:
            array = np.stack([next(remaining) for _ in range(type_.size)], axis=1)
            array = texts_of(array) if type_.base == "string" else array
            arrays.append(array[:, 0] if type_.size == 1 else array)
        errors = np.zeros(len(points), np.int32)
        for (name, *keys), rows in _grouped(*columns[: len(types)]):
            values = {
                key: array[rows] for key, array in zip([*keys, "position"], [*arrays[1:], arrays[0]], strict=True)
            }
            if not np.isfinite(values["position"]).all():
                is_finite = np.isfinite(values["position"]).all(axis=1)
                errors[rows[~is_finite]] = intern(f'a position written to the cloud "{name}" is not finite')
                rows, values = rows[is_finite], {key: array[is_finite] for key, array in values.items()}
            if not self.written.add(name, _Write(self._call, points[rows], serials[rows], values)):
                errors[rows] = intern(f'the points of the cloud "{name}" must all have the same attributes')
        return [errors]

    def _unknown(self, name: str) -> str:
        return f'no point cloud was given as "{name}"{did_you_mean(name, self.clouds)}'

    def _problem(self, name: str, attribute: str, type_: Type) -> str:
        if name not in self.clouds:
            return self._unknown(name)
        attributes = self.clouds[name].attributes
        if attribute not in attributes:
            return f'the point cloud "{name}" has no attribute "{attribute}"{did_you_mean(attribute, attributes)}'
        values = attributes[attribute]
        kind = "f" if type_.is_float_based else {"int": "i", "string": "O"}.get(type_.base)
        if values.dtype.kind != kind or type_.components not in (1, np.prod(values.shape[1:])):
            return f'the attribute "{attribute}" of the point cloud "{name}" cannot be read as {type_}'
        return ""


def _grouped(*names: Column) -> Iterator[tuple[list[str], Indices]]:
    """Each distinct row of strings, and where it occurs."""
    first, inverse = distinct_rows(names)
    for row, positions in zip(first, positions_by_number(inverse), strict=True):
        yield [text_of(int(column[row])) for column in names], positions
