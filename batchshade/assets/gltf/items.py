"""The objects of a glTF document, each of whose members is checked as it is read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchshade.assets.mesh_parts import LARGEST
from batchshade.errors import InputError

REQUIRED: Any = object()
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


class Item:
    """`path` says where it is, as in `meshes[0].primitives[1]`. `index` is its place in its list."""

    def __init__(self, members: Any, file: str, path: str = "", index: int = 0, root: Item | None = None) -> None:
        self.members, self.file, self.path, self.index, self.root = members, file, path, index, root or self
        if not isinstance(members, dict):
            raise self.fault("must be an object")

    def __contains__(self, name: str) -> bool:
        return self.members.get(name) is not None

    def fault(self, cause: str, member: str = "") -> InputError:
        return InputError(f"cannot load '{self.file}': {self._path_to(member) or 'the document'} {cause}")

    def get(self, name: str, kind: type, default: Any = REQUIRED) -> Any:
        if name not in self:
            if default is REQUIRED:
                raise self.fault("is missing", name)
            return default
        value = _plain(self.members[name])
        if type(value) is not kind:  # to `isinstance`, true is a whole number
            raise self.fault(f"must be {_KINDS[kind]}, not {value!r:.60}", name)
        return value

    def whole(self, name: str, default: Any = REQUIRED, least: int = 0) -> int:
        if not least <= (value := self.get(name, int, default)) < 1 << 40:
            raise self.fault(f"must be from {least} to 2^40, not {value!r:.60}", name)
        return int(value)

    def choice(self, name: str, choices: dict[Any, Any], default: Any = REQUIRED) -> Any:
        if (value := self.get(name, type(next(iter(choices))), default)) not in choices:
            raise self.fault(f"must be one of {', '.join(map(str, choices))}, not {value!r:.60}", name)
        return choices[value]

    def number(self, name: str, default: Any = REQUIRED) -> float:
        if name not in self:
            return float(self.get(name, float, default))
        if not _is_number(value := self.members[name]):
            raise self.fault(f"must be a finite number, of at most {LARGEST:g}, not {value!r:.60}", name)
        return float(value)

    def numbers(self, name: str, default: Any) -> NDArray[np.float64]:
        """As many as the default has."""
        values = self.get(name, list, None)
        if values is not None and (len(values) != len(default) or not all(map(_is_number, values))):
            wanted = f"{len(default)} finite numbers, of at most {LARGEST:g}"
            raise self.fault(f"must be {wanted}, not {values!r:.80}", name)
        return np.array(default if values is None else values, float)

    def strings(self, name: str) -> list[str]:
        if not all(isinstance(each, str) for each in self.get(name, list, [])):
            raise self.fault("must be a list of strings", name)
        return list(self.get(name, list, []))

    def child(self, name: str) -> Item:
        """It is empty if it is missing."""
        return Item(self.get(name, dict, {}), self.file, self._path_to(name), root=self.root)

    def extension(self, name: str) -> Item:
        return self.child("extensions").child(name)

    def children(self, name: str) -> list[Item]:
        return [self._element(name, index) for index in range(len(self.get(name, list, [])))]

    def follow(self, name: str, table: str) -> Item:
        """The item of the document's list `table` whose number is this member."""
        return self._target(name, self.get(name, int), table)

    def follow_each(self, name: str, table: str) -> list[Item]:
        return [self._target(name, _plain(index), table) for index in self.get(name, list, [])]

    def _target(self, name: str, index: Any, table: str) -> Item:
        count = len(self.root.get(table, list, []))
        if type(index) is not int or not 0 <= index < count:
            raise self.fault(f"names {table}[{index!r:.40}], but the file has {count} of those", name)
        return self.root._element(table, index)

    def _element(self, name: str, index: int) -> Item:
        return Item(self.members[name][index], self.file, f"{self._path_to(name)}[{index}]", index, self.root)

    def _path_to(self, member: str) -> str:
        return ".".join(filter(None, (self.path, member[:80])))


def _plain(value: Any) -> Any:
    """JSON may spell a whole number 2.0."""
    return int(value) if type(value) is float and value.is_integer() else value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= LARGEST
