"""Types and values as users spell them outside a shader: in group text, on the command line and in Python."""

from __future__ import annotations

import re
from collections.abc import Sequence

from batchshade.errors import InputError
from batchshade.ir.oso_values import zeros
from batchshade.ir.shader import Scalar
from batchshade.ir.verify import MAX_SYMBOL_SCALARS
from batchshade.stdlib.numerals import leading_float
from batchshade.types import BASIC_TYPES, UNSIZED, Type


def parse_type(text: str) -> Type | None:
    """From `color`, `float[3]` or `string[]`. None if it is not such a name."""
    match = re.fullmatch(r"(\w+)(\[([1-9][0-9]{0,8})?\])?", text)
    if not match or match[1] not in BASIC_TYPES:
        return None
    return Type(match[1], int(match[3] or UNSIZED) if match[2] else 0)


def parse_scalars(type_: Type, words: Sequence[str], what: str) -> tuple[Scalar, ...]:
    """A whole value of this type. As in OSL, zeros make up for words that are missing at the end."""
    if type_.size > MAX_SYMBOL_SCALARS:
        raise InputError(f"{what} is {type_}, past the limit of {MAX_SYMBOL_SCALARS} numbers")
    if type_.length == UNSIZED:
        type_ = type_.array(max(1, -(-len(words) // type_.components)))
    if len(words) > type_.size:
        raise InputError(f"{what} is {type_}, so it takes {type_.size} value{'s' * (type_.size > 1)}, not {len(words)}")
    return (*(_scalar(type_, word, what) for word in words), *zeros(type_, type_.size - len(words)))


def _scalar(type_: Type, word: str, what: str) -> Scalar:
    if type_.base == "string":
        return word
    if type_.is_float_based:
        value, end = leading_float(word)
        if word and end == len(word):
            return value
    elif re.fullmatch(r"[-+]?[0-9]{1,20}", word) and -(2**31) <= int(word) < 2**31:
        return int(word)
    wanted = "a number" if type_.is_float_based else "a whole number of 32 bits"
    raise InputError(f"{what} is {type_}, but {word!r:.80} is not {wanted}")
