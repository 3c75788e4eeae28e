"""The types of shader symbols."""

from __future__ import annotations

from typing import NamedTuple

UNSIZED = -1
_TRIPLES = frozenset({"color", "point", "vector", "normal"})


class Type(NamedTuple):
    """A base type, or an array of it when `length` is not zero."""

    base: str  # int, float, color, point, vector, normal, matrix, string, closure, struct or void
    length: int = 0
    struct: str = ""

    @property
    def is_array(self) -> bool:
        return self.length != 0

    @property
    def element(self) -> Type:
        return Type(self.base, 0, self.struct)

    def array(self, length: int) -> Type:
        return Type(self.base, length, self.struct)

    @property
    def is_triple(self) -> bool:
        return self.base in _TRIPLES and not self.length

    @property
    def is_float_based(self) -> bool:
        return self.base in _TRIPLES or self.base in ("float", "matrix")

    @property
    def components(self) -> int:
        """Scalars in one element."""
        return 3 if self.base in _TRIPLES else 16 if self.base == "matrix" else 1

    @property
    def size(self) -> int:
        """Scalars in the whole value."""
        return self.components * max(self.length, 1)

    def equivalent(self, other: Type) -> bool:
        """Whether the two are stored alike: all triples are."""
        return self == other or (self.length == other.length and self.base in _TRIPLES and other.base in _TRIPLES)

    def __str__(self) -> str:
        name = {"closure": "closure color", "struct": f"struct {self.struct}"}.get(self.base, self.base)
        return name + ("[]" if self.length == UNSIZED else f"[{self.length}]" if self.length else "")


INT, FLOAT, STRING, MATRIX, CLOSURE, VOID = map(Type, ("int", "float", "string", "matrix", "closure", "void"))
COLOR, POINT, VECTOR, NORMAL = map(Type, ("color", "point", "vector", "normal"))

BASIC_TYPES = {t.base: t for t in (INT, FLOAT, COLOR, POINT, VECTOR, NORMAL, MATRIX, STRING)}

GLOBALS = {
    "P": POINT,
    "I": VECTOR,
    "N": NORMAL,
    "Ng": NORMAL,
    "u": FLOAT,
    "v": FLOAT,
    "dPdu": VECTOR,
    "dPdv": VECTOR,
    "Ps": POINT,
    "time": FLOAT,
    "dtime": FLOAT,
    "dPdtime": VECTOR,
    "Ci": CLOSURE,
}
