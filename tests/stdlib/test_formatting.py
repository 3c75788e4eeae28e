import math

import pytest

from batchshade.errors import ShadeError
from batchshade.stdlib.formatting import MAX_WIDTH, format_values
from batchshade.types import CLOSURE, COLOR, FLOAT, INT, MATRIX, STRING


@pytest.mark.parametrize(
    ("text", "types", "values", "expected"),
    [
        ("%d%% of %s", [INT, STRING], [5, "x"], "5% of x"),
        ("%5.2f|%-6g|%e", [FLOAT] * 3, [3.14159, 0.5, 1000.0], " 3.14|0.5   |1.000000e+03"),
        ("%04d %+i %x %X %o", [INT] * 5, [7, 7, -1, 255, 8], "0007 +7 ffffffff FF 10"),
        ("%#5o %#o %#x", [INT] * 3, [9, 0, 255], "  011 0 0xff"),
        ("[%.1f]", [COLOR], [1.0, 2.0, 3.0], "[1.0 2.0 3.0]"),
        ("%g", [MATRIX], [float(n) for n in range(16)], " ".join(map(str, range(16)))),
        ("%s,", [STRING.array(2)], ["a", "b"], "a b,"),
        ("%s", [CLOSURE.array(2)], ["a", "b"], "ab"),
        ("%d %f %g", [FLOAT, INT, STRING], [1.5, 2, "three"], "1.500000 2 three"),
        ("%06.1f %g", [FLOAT, FLOAT], [-math.inf, math.nan], "  -inf nan"),
        ("%5.2s|%ld", [STRING, INT], ["abc", 4], "   ab|4"),
        ("%d %d {} 100%", [INT], [1], "1 %d {} 100%"),
        ("none", [INT], [1], "none"),
    ],
)
def test_formats_as_osl_does(text, types, values, expected):
    assert format_values(text, types, values) == expected


def test_a_result_is_refused_before_it_fills_the_memory():
    with pytest.raises(ShadeError, match="longer than the limit"):
        format_values("%s", [STRING.array(1 << 16)], ["x" * (1 << 23)] * (1 << 16))


def test_absurd_widths_are_bounded():
    assert len(format_values(f"%{'9' * 5000}d", [INT], [1])) == MAX_WIDTH
    assert len(format_values("%.999999999f", [FLOAT], [1.0])) == MAX_WIDTH + 2
