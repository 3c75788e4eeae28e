"""Each primitive's edge cases: the NumPy definition against mathematics, and LLVM's against that, bit for bit."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from lane_tools import run_lanes

from batchshade import lanes
from batchshade.jit.compile.kernel import Kernel, fields_of, signature_of
from batchshade.jit.launch.bound import BoundKernel
from batchshade.lanes.builder import Builder
from batchshade.lanes.graph import DTYPES
from batchshade.lanes.primitives import ACROSS_LANES, PRIMITIVES
from batchshade.runflags import Piece

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
EDGES = {
    "f": [0.0, -0.0, 0.5, -1.5, 2.5, 1e-42, 3e38, -3e38, 2.0**31, -(2.0**31), 16777217.0, np.inf, -np.inf, np.nan],
    "i": [0, 1, -1, 2, -7, 31, 32, 33, 0x3C00, 0x7C00, 0x8001, INT_MIN, INT_MAX],
    "b": [False, True],
}
KINDS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "min", "max", "lt", "le", "eq", "ne"), ("ff", "ii")),
    **dict.fromkeys(("rem", "shl", "shr", "ushr", "ult"), ("ii",)),
    **dict.fromkeys(("and", "or", "xor"), ("ii", "bb")),
    **dict.fromkeys(("sqrt", "floor", "ceil", "trunc", "rint", "to_int", "bits"), ("f",)),
    **dict.fromkeys(("to_float", "from_bits", "from_half"), ("i",)),
    "neg": ("f", "i"),
    "abs": ("f", "i"),
    "not": ("i", "b"),
    "fma": ("fff",),
    "select": ("bff", "bii", "bbb"),
    "pick": ("iff",),
}


def bits(values):
    values = np.where(values != values, np.nan, values).astype(np.float32) if values.dtype.kind == "f" else values
    return values.view(np.int32) if values.itemsize == 4 else values


@pytest.mark.parametrize("op", [op for op in PRIMITIVES if op not in ACROSS_LANES])
def test_scalars_arrays_and_kernels_agree_on_edge_values(op):
    for kinds in KINDS[op]:
        rows = list(itertools.product(*(EDGES[kind] for kind in kinds)))
        columns = [np.array(values, DTYPES[kind]) for kind, values in zip(kinds, zip(*rows, strict=True), strict=True)]
        with np.errstate(all="ignore"):
            expected = PRIMITIVES[op].evaluate(*columns)
            one_by_one = np.array([PRIMITIVES[op].evaluate(*row) for row in zip(*columns, strict=True)])
        np.testing.assert_array_equal(bits(one_by_one), bits(expected))
        builder = Builder()
        function = builder.finish(op, [builder.apply(op, *[builder.param(kind) for kind in kinds])])
        for width in (1, 4, None):
            got = np.empty((len(rows), 1), expected.dtype)
            kernel = Kernel(function, signature_of(columns, [got], has_journal=False), width)
            kernel.code.load()
            BoundKernel(kernel, fields_of(columns, [got]), None, None).run(Piece(0, len(rows)))
            np.testing.assert_array_equal(bits(got[:, 0]), bits(expected), f"{kinds} at width {width}")


def test_integer_division_is_defined_everywhere(engine):
    a, b = np.array([7, -7, 7, 5, INT_MIN, INT_MIN]), np.array([2, 2, -2, 0, -1, 0])
    quotient, remainder = run_lanes(lambda x, y: (x // y, x % y), a, b, engine=engine)
    assert quotient.tolist() == [3, -3, -3, 0, INT_MIN, 0]
    assert remainder.tolist() == [1, -1, 1, 0, 0, 0]


def test_a_float_out_of_range_converts_to_the_least_int(engine):
    got = run_lanes(lambda x: x.to_int(), np.array([-2.9, 2.9, 3e9, -3e9, np.nan]), engine=engine)
    assert got.tolist() == [-2, 2, INT_MIN, INT_MIN, INT_MIN]


def test_fused_multiply_add_rounds_once(engine):
    # Each product is a tie between two floats, which a term too small for float64 to keep must break.
    a = np.float32([1 + 2**-12, 1 + 2**-12, -1 - 2**-12, 3 * 2.0**-75])
    b = np.float32([1 + 2**-12, 1 + 2**-12, 1 + 2**-12, 2.0**-75])
    c = np.float32([2.0**-80, -(2.0**-80), -(2.0**-80), 0])
    for x, y, z, got in zip(a, b, c, run_lanes(lanes.fma, a, b, c, engine=engine), strict=True):
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        error, *others = (abs(Fraction(float(n)) - exact) for n in (got, *np.nextafter(got, np.float32([-9, 9]))))
        assert error <= min(others)


@pytest.mark.parametrize("length", [3, 8, 13, 40])
@pytest.mark.parametrize("constant", [True, False])
def test_pick_takes_the_last_choice_for_any_index_outside(engine, length, constant):
    index = np.arange(-2, length + 2)
    x = np.zeros(len(index)) if constant else np.arange(len(index), dtype=float)

    def body(i, offset):
        return lanes.pick(i, [10.0 * n if constant else offset + 10.0 * n for n in range(length)])

    expected = x + 10 * np.where((index < 0) | (index >= length), length - 1, index)
    np.testing.assert_array_equal(run_lanes(body, index, x, engine=engine), expected)


def test_a_table_of_values_that_fit_in_their_top_byte(engine):
    table, index = [0.0, 2.0, -2.0, 8.0, 0.5] * 3 + [-0.5], np.arange(-40, 40)
    got = run_lanes(lambda i: lanes.pick(i & 15, table), index, engine=engine)
    np.testing.assert_array_equal(got, np.take(table, index & 15))


@pytest.mark.parametrize("length", [1, 3, 50])
@pytest.mark.parametrize("is_table", [True, False])
def test_each_word_of_a_row_is_clamped_by_itself(engine, length, is_table):
    words, offsets = 7 * np.arange(1, length + 1, dtype=np.int32), (-1, 0, 1, 2, 3, 4, 9)
    source = lanes.Table(words) if is_table else lanes.Buffer("words", lambda host: words)
    index = np.concatenate([np.arange(128) % 37 + 1, np.arange(-12, 70), [INT_MIN, INT_MAX - 9]])
    got = run_lanes(lambda i: [lanes.gather(source, i + offset) for offset in offsets], index, engine=engine)
    for offset, column in zip(offsets, got, strict=True):
        places = index + offset
        np.testing.assert_array_equal(column, words[np.where((places < 0) | (places >= length), -1, places)])


def test_coherent_and_incoherent_lanes_get_their_own_values(engine):
    keys = np.concatenate([np.full(130, 7), np.arange(130)])
    got = run_lanes(lambda key: lanes.coherently([key], lambda same: same[0] * 3), keys, engine=engine)
    np.testing.assert_array_equal(got, 3 * keys)
