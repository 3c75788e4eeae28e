import platform
import struct

import pytest

from batchshade.cli import main

SOURCE = """shader bands(float scale = 4, string side = "left", output color Cout = 0)
{
    Cout = noise("perlin", P * scale) + floor(u * scale) + (int(v) / int(u));
    %s
}
"""
AARCH64, X86_64 = 183, 62  # ELF's numbers for them


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*flags, line=""):
        (tmp_path / "bands.osl").write_text(SOURCE % line)
        status = main(["export", *flags])
        errors = capsys.readouterr().err
        assert status == bool(errors)
        return errors

    return run


@pytest.mark.parametrize(
    ("cpu", "machine"), [("x86-64", X86_64), ("x86-64-v3", X86_64), ("znver4", X86_64), ("aarch64", AARCH64)]
)
def test_an_object_is_for_the_named_processor(export, tmp_path, cpu, machine):
    assert not export("bands.osl", "--cpu", cpu, "--system", "linux")
    assert struct.unpack_from("<4s14xH", (tmp_path / "bands.o").read_bytes()) == (b"\x7fELF", machine)
    assert "bands_shade(" in (tmp_path / "bands.h").read_text()


@pytest.mark.parametrize(("system", "start"), [("macos", b"\xcf\xfa\xed\xfe"), ("windows", b"\x64\x86")])
def test_an_object_is_in_the_format_of_the_named_system(export, tmp_path, system, start):
    assert not export("bands.osl", "--cpu", "haswell", "--system", system)
    assert (tmp_path / "bands.o").read_bytes().startswith(start)


def test_the_aarch64_export_assembles(export, workshop, tmp_path):
    assert not export("bands.osl", "--target", "asm", "--cpu", "aarch64", "--system", "linux", "-o", "arm.s")
    workshop.command("llvm-mc", "-triple=aarch64-linux-gnu", "-filetype=obj", "arm.s", "-o", "arm.o")
    assert b"bands_kernel" in (tmp_path / "arm.o").read_bytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it links code for x86-64")
def test_two_groups_link_into_one_program(export, workshop, tmp_path):
    (tmp_path / "two.oslgroup").write_text("param float scale 2; shader bands a; shader bands b;")
    assert not export("bands.osl", "--target", "asm", "--cpu", "x86-64", "--name", "one")
    assert not export("two.oslgroup", "--name", "two", "--output", "a.Cout")
    (tmp_path / "main.c").write_text(
        """#include "one.h"
        #include "two.h"
        int main(void) {
            float u = 0.9f, first, second;
            one_args a = one_defaults();
            two_args b = two_defaults();
            bs_memory memory = {0};
            a.in_u = b.in_u = (bs_input){&u, 0};
            for (int c = 0; c < 3; ++c) {
                a.out_Cout[c] = (bs_output){&first, 0};
                b.out_a_Cout[c] = (bs_output){&second, 0};
            }
            if (one_shade(&a, 1, NULL, &memory) || two_shade(&b, 1, NULL, &memory)) return 1;
            printf("%g %g", first, second);
        }"""
    )
    workshop.command("cc", "main.c", "one.s", "two.o", "-lm", "-o", "main")
    assert workshop.command("./main") == b"3 1"


def test_the_ir_parses_and_holds_no_text_from_the_shader(export, tmp_path):
    import llvmlite.binding as llvm

    assert not export("bands.osl", "--target", "llvm", line='printf("secret %g", u);')
    text = (tmp_path / "bands.ll").read_text()
    assert llvm.parse_assembly(text).get_function("bands_kernel")
    assert "secret" not in text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('printf("%s", format("%g", u));', "'format' on values that are not constant"),
        ("Cout += trace(P, I);", "'trace'"),
        ('Cout += texture(format("%d.tx", int(u)), u, v);', "needs Python"),
    ],
)
def test_a_group_that_needs_python_is_refused_by_line(export, tmp_path, line, cause):
    errors = export("bands.osl", line=line)
    assert errors.startswith("bands.osl:4:")
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["bands.osl"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--cpu", "pentium9"], "unknown processor 'pentium9'"),
        (["--name", "a b"], "must be a letter followed by"),
        (["--target", "wasm"], "invalid choice"),
        (["--uniform", "in_Q"], "matches no input; the group's are: in_"),
        (["--output", "Cot"], "did you mean 'Cout'"),
        (["-o", "bands.h"], "would both be written"),
        (["-o", "nowhere/bands.o"], "nowhere/bands.o"),
        (["-g", "2", "2"], "has no meaning for export"),
    ],
)
def test_bad_flags_are_explained(export, flags, complaint):
    assert complaint in export("bands.osl", *flags)
