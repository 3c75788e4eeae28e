"""Types as users spell them outside a shader: in group text, on the command line and in Python."""

from __future__ import annotations

import re

from batchshade.types import BASIC_TYPES, UNSIZED, Type


def parse_type(text: str) -> Type | None:
    """From `color`, `float[3]` or `string[]`. None if it is not such a name."""
    match = re.fullmatch(r"(\w+)(\[([1-9][0-9]{0,8})?\])?", text)
    if not match or match[1] not in BASIC_TYPES:
        return None
    return Type(match[1], int(match[3] or UNSIZED) if match[2] else 0)
