"""The points to shade."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from batchshade.errors import InputError, did_you_mean
from batchshade.lanes.host import Column, check_integers
from batchshade.runtime.columns import Dual, columns_of, dual_columns_of, plain_columns
from batchshade.stdlib.shading_globals import INPUTS, RAY_TYPES
from batchshade.types import INT

MAX_POINTS = 2**31 - 1
_FALLBACKS = {"Ng": "N", "N": "Ng"}
_ONE_RAY_TYPE = {name: np.int32(bit) for name, bit in RAY_TYPES.items()}
_FLOATS = {name: type_.size for name, type_ in INPUTS.items() if type_.is_float_based}
_INTS = {"raytype", *INPUTS} - set(_FLOATS)
_NO_DERIVATIVES = {scalars: [np.float32(0)] * (2 * scalars) for scalars in _FLOATS.values()}
_ABSENT = {name: [np.float32(0)] * (3 * type_.size) for name, type_ in INPUTS.items()}


class Batch:
    """Shader globals by their OSL names, and `backfacing`, `surfacearea`, `flip_handedness` and `dPdz`.

    Each is one value (uniform), an array with a row for each point, a tuple of components, or a `Dual`. Those left out
    are zero, except that `N` and `Ng` stand in for each other. Arrays are read in place, when the batch is shaded.

    `raytype` is a name, several names, or bit masks (see `RAY_TYPES`). `userdata`, `attributes` and `transforms` map
    names to values in the same forms; a masked array leaves some points without one.
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        raytype: str | Iterable[str] | Any = "camera",
        userdata: Mapping[str, Any] | None = None,
        attributes: Mapping[Any, Any] | None = None,
        transforms: Mapping[str, Any] | None = None,
        **inputs: Any,
    ) -> None:
        self.userdata, self.attributes, self.transforms = userdata or {}, attributes or {}, transforms or {}
        self.shape: tuple[int, ...] | None = None
        rays = _ONE_RAY_TYPE.get(raytype) if type(raytype) is str else None
        self.columns: dict[str, list[Column]] = {
            "raytype": [rays] if rays else _narrowed("raytype", columns_of("raytype", _ray_bits(raytype), INT))
        }
        lengths = set() if rays else {len(column) for column in self.columns["raytype"] if column.ndim}
        for name, value in inputs.items():
            self.columns[name] = _plain(name, value, lengths) or _checked(name, value, lengths)
        if size is None and len(lengths) == 1 and 1 < (length := next(iter(lengths))) <= MAX_POINTS:
            self.size = length
            return
        self.size = self._common_length(size)
        if 1 in lengths and self.size != 1:
            for columns in self.columns.values():
                columns[:] = [column[0, ...] if column.shape == (1,) else column for column in columns]

    @classmethod
    def grid(cls, width: int, height: int, *, center: bool = False, **inputs: Any) -> Batch:
        """The unit square at z = 1, row after row, as `testshade` has it: corner to corner, or at pixel centres."""
        if not all(isinstance(side, int | np.integer) and side >= 0 for side in (width, height)):
            raise InputError(f"a grid's width and height must be whole numbers, not {width!r} and {height!r}")
        _check_size(width * height)
        (across, du), (down, dv) = _samples(width, center), _samples(height, center)
        u, v = np.tile(across, height), np.repeat(down, width)
        defaults: dict[str, Any] = {
            "u": Dual(u, du, 0),
            "v": Dual(v, 0, dv),
            "P": Dual((u, v, 1), (1 / max(1, width - 1), 0, 0), (0, 1 / max(1, height - 1), 0)),
            "N": (0, 0, 1),
            "dPdu": (1, 0, 0),
            "dPdv": (0, 1, 0),
            "surfacearea": 1,
        }
        batch = cls(width * height, **defaults | inputs)
        batch.shape = (height, width)
        return batch

    @classmethod
    def from_records(cls, records: Any, fields: Mapping[str, str] | None = None, **others: Any) -> Batch:
        """From a renderer's structured array of hits, which kernels read in place.

        A field is the global of its name, or of the name that `fields` maps to it. Fields such as `dPdx` and `dudy` are
        derivatives. Any other field is userdata.
        """
        if not isinstance(records, np.ndarray) or not records.dtype.names or records.ndim != 1:
            raise InputError("records must be a structured array of one dimension")
        names, fields = records.dtype.names, fields or {}
        for field in fields.values():
            if field not in names:
                raise InputError(f"the records have no field '{field}'{did_you_mean(field, names)}")
        views = {name: records[name] for name in names if name not in fields.values()}
        views |= {name: records[field] for name, field in fields.items()}
        inputs = {name: views.pop(name) for name in (*INPUTS, "raytype") if name in views}
        for name, value in inputs.items():
            if f"d{name}dx" in views or f"d{name}dy" in views:
                inputs[name] = Dual(value, views.pop(f"d{name}dx", 0), views.pop(f"d{name}dy", 0))
        return cls(len(records), **inputs | others | {"userdata": views | dict(others.get("userdata", {}))})

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<Batch of {self.size} points with {', '.join(self.columns)}>"

    def input(self, name: str) -> list[Column]:
        """The columns of a global, then those of its derivatives."""
        columns = self.columns.get(name) or self.columns.get(_FALLBACKS.get(name, "")) or _ABSENT[name]
        if name in _INTS and type(columns[0]) is not np.int32:
            check_integers(name, columns[0])
        return columns

    def _common_length(self, size: int | None) -> int:
        lengths = [(name, len(column)) for name, columns in self.columns.items() for column in columns if column.ndim]
        if size is None and not lengths:
            extras = ((name, v.value if isinstance(v, Dual) else v) for name, v in self.userdata.items())
            lengths = [(name, len(value)) for name, value in extras if isinstance(value, np.ndarray) and value.ndim]
            lengths = sorted(lengths, key=lambda entry: entry[1] in (3, 4))[:1]  # a lone triple or matrix looks alike
        lengths = [entry for entry in lengths if entry[1] != 1]
        first, size = ("the batch", size) if size is not None else lengths[0] if lengths else ("", 1)
        _check_size(size)
        for name, length in lengths:
            if length != size:
                raise InputError(f"{name} has {length} points, but {first} has {size}")
        return int(size)


def _plain(name: str, value: Any, lengths: set[int]) -> list[Column] | None:
    """What `_checked` would give, if the value is in one of the usual forms. A small batch has little time."""
    if not (scalars := _FLOATS.get(name)):
        return None
    if type(value) is not Dual:
        columns = plain_columns(value, scalars, lengths)
        return columns and columns + _NO_DERIVATIVES[scalars]
    columns, dx, dy = [plain_columns(part, scalars, lengths) for part in value]
    return columns + dx + dy if columns and dx and dy else None


def _checked(name: str, value: Any, lengths: set[int]) -> list[Column]:
    if name not in INPUTS:
        raise InputError(f"'{name}' is not a shader global{did_you_mean(name, INPUTS)}")
    columns = _narrowed(name, dual_columns_of(name, value, INPUTS[name]))
    lengths.update(len(column) for column in columns if column.ndim)
    return columns


def _narrowed(name: str, columns: list[Column]) -> list[Column]:
    """A plain int is checked once. An array may change, so it is checked each time that it is read."""
    if name in _INTS and isinstance(number := columns[0], np.integer):
        if not -(2**31) <= int(number) < 2**31:
            check_integers(name, number)
        columns[0] = np.int32(number)
    return columns


def _check_size(size: Any) -> None:
    if not isinstance(size, int | np.integer) or not 0 <= size <= MAX_POINTS:
        raise InputError(f"a batch's size must be a whole number from 0 to {MAX_POINTS}, not {size!r:.60}")


def _samples(count: int, center: bool) -> tuple[Any, float]:
    steps = np.arange(count, dtype=np.float32)
    if center or count == 1:
        return (steps + 0.5) / count, 1 / max(1, count)
    return steps / (count - 1), 1 / max(1, count - 1)


def _ray_bits(raytype: Any) -> Any:
    names = [raytype] if isinstance(raytype, str) else raytype
    if not isinstance(names, list | tuple | set | frozenset) or not all(isinstance(name, str) for name in names):
        return raytype
    for name in names:
        if name not in RAY_TYPES:
            raise InputError(f"'{name}' is not a ray type{did_you_mean(name, RAY_TYPES)}")
    return sum(RAY_TYPES[name] for name in set(names))
