"""DLPack's capsules, as far as we read and change them."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64
from typing import Any

CUDA = 2
# NumPy's letters for DLPack's codes of type.
KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
# In a versioned capsule, the tensor follows the version, the manager, the deleter and the flags.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),  # in elements; null for C order
        ("byte_offset", c_uint64),
    )


def tensor_in(capsule: Any) -> Tensor:
    """Good while the capsule is kept. It is not marked as used, so its own destructor gives the array back."""
    name = _name_of(capsule)
    return Tensor.from_address(_pointer_in(capsule, name) + _OFFSETS[name])
