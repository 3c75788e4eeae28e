import numpy as np
import pytest
from shading import printed, shader

import batchshade as bs
from batchshade.runtime import tape

U = bs.Batch(u=[0.0, 1.0, 5.0, 9.0])


@pytest.mark.parametrize("length", [3, 40])
def test_an_index_out_of_range_is_reported_once_and_clamped(engine, length):
    body = f"float a[{length}];\nfor (int i = 0; i < {length}; ++i) a[i] = i;\nout = a[int(u) * 20];"
    result = shader(body).shade(U, engine=engine)
    assert result["out"].tolist() == [0, min(20, length - 1), length - 1, length - 1]
    (error,) = result.log
    first = 1 if length == 3 else 2
    assert (error.location.line, error.point, error.count, error.shader) == (5, first, 4 - first, "test")
    assert str(error).startswith(f"test.osl:5: error: index [{100 if first == 2 else 20}] is out of range for a[0..")


def test_a_fault_is_listed_at_its_first_point_though_that_point_had_to_run_again(engine):
    body = 'float a[2] = { 0, 1 }; int n = u < 3 ? strlen(format("%g", u)) : 0; out = a[int(u) + n + 2];'
    (error,) = shader(body).shade(bs.Batch(u=[0.0, 7.0, 8.0]), engine=engine).log
    assert (error.point, error.count) == (0, 3) and "[3]" in error.text


def test_half_a_character_as_a_colour_space_is_a_fault_like_any_other_name(engine):
    (error,) = shader('out = luminance(transformc(substr("é", 0, 1), "rgb", color(u)));').shade(U, engine=engine).log
    assert "unknown color space" in error.text


def test_the_range_check_can_be_switched_off_and_still_clamps(engine):
    group = bs.Group(
        shader("out = c[int(u)];", "color c = { 1, 2, 3 }, output float out = 0").layer(), checks=bs.Checks(range=False)
    )
    result = group.shade(U, engine=engine)
    assert (result["out"].tolist(), result.log) == ([1, 2, 3, 3], [])


def test_the_nan_check_names_layer_line_and_point(engine):
    group = bs.Group(shader("float big = 3e38;\nout = u * big;").layer("hot"), checks=bs.Checks(nan=True))
    (error,) = group.shade(U, engine=engine).log
    assert (error.layer, error.location.line, error.point, error.text) == (
        "hot",
        4,
        2,
        "mul put a NaN or an infinity in out",
    )


def test_the_check_for_uninitialised_values_looks_at_the_element_read(engine):
    body = "float a[2];\na[0] = 1;\nout = a[u > 6];"
    (error,) = bs.Group(shader(body).layer(), checks=bs.Checks(uninitialized=True)).shade(U, engine=engine).log
    assert (error.location.line, error.point, error.text) == (5, 3, "possible use of uninitialized value in a")


def test_a_printf_whose_values_are_never_used_stays_in_order(engine):
    body = 'float x = u; printf("a"); if (u > 2) printf("b%g", x++); printf("c"); printf("c");'
    assert printed(body, engine, U) == "accaccab5ccab9cc"


def test_errors_and_warnings_of_the_shaders_own_are_all_kept(engine):
    log = shader('if (u > 2) error("big %g", u); else warning("small");').shade(U, engine=engine).log
    assert [(e.kind, e.text, e.point) for e in log][1:] == [
        ("warning", "small", 1),
        ("error", "big 5", 2),
        ("error", "big 9", 3),
    ]


def test_a_point_that_runs_again_for_a_new_string_prints_once(engine):
    body = 'string s = ""; for (int i = 0; i < u; ++i) { printf("."); s = concat(s, "x"); } printf("%d", strlen(s));'
    assert printed(body, engine, U) == "0.1.....5.........9"


def test_more_lines_than_the_first_tape_holds(engine):
    text = printed('for (int i = 0; i < u; ++i) printf("%d,", i);', engine, bs.Batch(u=np.arange(100.0)))
    assert text == "".join(f"{i}," for count in range(100) for i in range(count))


def test_fprintf_writes_only_inside_the_folder_allowed(engine, tmp_path):
    source = shader('fprintf(u < 6 ? "in.txt" : "../out.txt", "%g;", u);')
    (folder := tmp_path / "allowed").mkdir()
    (refusal,) = source.shade(U, engine=engine, renderer=bs.Renderer(writable_folder=folder)).log
    assert (folder / "in.txt").read_text() == "0;1;5;" and not (tmp_path / "out.txt").exists()
    assert "may not write" in refusal.text
    assert "writable_folder" in source.shade(U, engine=engine).log.errors[0].text


def test_a_loop_that_prints_for_ever_is_stopped(engine, monkeypatch):
    monkeypatch.setattr(tape, "MAX_WORDS", 1 << 14)
    with pytest.raises(bs.ShadeError, match="pass the limit"):
        printed('while (u > 2) printf("%g", u);', engine, U)
    assert (
        printed('for (int i = 0; i < 9; ++i) printf("%d", u > 2);', engine, bs.Batch(u=np.zeros(5000))) == "0" * 45_000
    )
