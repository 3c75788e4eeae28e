"""Exported objects, linked into C programs by the system's compiler, against the JIT."""

import re

import numpy as np
import pytest
from shading import shader

import batchshade as bs
from batchshade.export import export
from batchshade.ir import oso

COUNT = 101
RANDOM = np.random.default_rng(7)
P, U = RANDOM.random((COUNT, 3), np.float32), RANDOM.random(COUNT, np.float32)
STONE = """
    float sum = 0, history[40];
    for (int i = 0; i < 3 + 30 * u; ++i)
        sum += history[i] = noise("perlin", P * scale * i);
    out = sum + history[int(u * 3)] + blackbody(1500 + 4000 * u) * 1e-6 + (color) transform("object", P);
"""
SHADE = f"if (test_shade(&args, {COUNT}, NULL, &memory)) return 1;"


def array(member, start, stride):
    return f"args.{member}.data = {start}; args.{member}.stride = {stride};"


def triples(member, start):
    return "".join(array(f"{member}[{c}]", f"{start} + {c}", 12) for c in range(3))


def stone():
    return bs.Group(shader(STONE, "float scale = 1, output color out = 0").layer(scale=bs.Interactive(2.0)))


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11")], ids=["c", "c++"])
def test_a_program_with_no_python_gets_the_values_of_the_jit(workshop, compiler):
    group, moved = stone(), np.eye(4)
    workshop.export(group)
    workshop.give(P=P, U=U)
    written = workshop.run(
        f"""static float out[3 * {COUNT}];
        {triples("in_P", "P")} {array("in_u", "U", 4)} {triples("out_out", "out")}
        {SHADE} fwrite(out, 1, sizeof out, stdout);
        args.param_scale = 3.5f; args.matrix_common_object[12] = -2;
        {SHADE} fwrite(out, 1, sizeof out, stdout);""",
        compiler=compiler,
    )
    by_default, changed = np.frombuffer(written, np.float32).reshape(2, COUNT, 3)
    np.testing.assert_array_equal(by_default, group.shade(bs.Batch(P=P, u=U), engine="jit")["out"])
    group["scale"], moved[3, 0] = 3.5, 2
    np.testing.assert_array_equal(changed, group.shade(bs.Batch(P=P, u=U, transforms={"object": moved}))["out"])


def test_contiguous_arrays_uniform_inputs_userdata_and_indices(workshop):
    params = "float wear = 9 [[ int interpolated = 1 ]], output float out = 0"
    group = bs.Group(shader('out = u * time + wear + raytype("diffuse");', params).layer())
    workshop.export(group, contiguous=True, uniform=["in_time", "*_found"])
    workshop.give(U=U, WEAR=P[:, 0])
    written = workshop.run(
        f"""static float out[{COUNT}]; const int32_t some[] = {{5, 70}};
        {array("in_u", "U", 4)} {array("userdata_wear", "WEAR", 4)} {array("out_out", "out", 8)}
        if (test_shade(&args, 1, NULL, &memory) != BS_BAD_ARRAY) return 1;
        {array("out_out", "(float *)U", 4)}
        if (test_shade(&args, 1, NULL, &memory) != BS_BAD_ARRAY) return 1;
        {array("out_out", "out", 4)} args.in_time = 2; args.userdata_wear_found = 1; args.in_raytype = BS_RAY_DIFFUSE;
        {SHADE}
        args.userdata_wear_found = 0;
        if (test_shade(&args, 2, some, &memory)) return 1;
        fwrite(out, 1, sizeof out, stdout);"""
    )
    wear = np.where(np.isin(np.arange(COUNT), [5, 70]), np.float32(9), P[:, 0])
    np.testing.assert_array_equal(np.frombuffer(written, np.float32), U * 2 + wear + 1)


def test_closures_are_read_from_c(workshop):
    body = """
        for (int i = 0; i < 40 * u; ++i)
            Ci += color(u, i + 1, 2) * (diffuse(normal(P)) + 0.5 * microfacet("ggx", N, P, u, 0.25, 1.5, 0));
    """
    group = bs.Group(shader(body, "").layer())
    workshop.export(group)
    workshop.give(P=P, U=U)
    written = workshop.run(
        f"""int32_t handles[{COUNT}];
        {triples("in_P", "P")} {array("in_u", "U", 4)} {array("out_Ci", "handles", 4)} {SHADE}
        for (int i = 0; i < {COUNT}; ++i) bs_each_closure(&test_group, memory.tape.data, handles[i], show, &i);""",
        """static void show(void *point, bs_record closure, const float weight[3]) {
            int distribution = bs_find(closure, "distribution"), is_diffuse = distribution < 0;
            printf("%s %s %d %.9g %.9g %.9g\\n", closure.site->name,
                   is_diffuse ? "-" : bs_text(&test_group, bs_int(closure, distribution)), *(int *)point,
                   weight[0], weight[1], bs_float(closure, bs_find(closure, is_diffuse ? "N" : "U") + 2));
        }""",
    )
    rows, tables = written.decode().splitlines(), group.shade(bs.Batch(P=P, u=U), engine="jit")["Ci"]
    for start, table in (("diffuse - ", tables["diffuse"]), ("microfacet ggx ", tables["microfacet"])):
        read = np.loadtxt([row.removeprefix(start) for row in rows if row.startswith(start)], np.float32)
        wanted = np.column_stack([table.point, table.weight[:, :2], P[table.point, 2]])
        np.testing.assert_array_equal(read, wanted[np.lexsort((wanted[:, 2], wanted[:, 0]))])


def printed_by_c(workshop, group, setup=""):
    workshop.export(group, outputs=[])
    workshop.give(U=U)
    return workshop.run(
        f"""{array("in_u", "U", 4)} {setup} {SHADE}
        for (int64_t i = 1; i < memory.journals.length; i += 2)
            bs_each_line(&test_group, memory.tape.data, memory.journals.data[i], show, stdout);""",
        "static void show(void *file, bs_record line) { bs_write_line((FILE *)file, line); }",
    ).decode()


def test_lines_are_printed_from_c_as_from_python(workshop):
    source = shader('printf("upstream %g\\n", u); out = u;').layer("a")
    middle = shader("out = x + 1;", "float x = 0, output float out = 0").layer("b", x=source["out"])
    body = r"""
        string names[3] = {"zero", "one", "two"};
        if (u > 0.2)
            printf("%6.2f|%-5s|%04d|%x|%g|100%%|%s\n", x, names[int(u * 3)], int(u * 99), -1, color(u, y, 2), word);
        printf("%+e %#o %ld\n", u, int(u * 9), word == "given");
    """
    last = shader(body, 'float x = 0, float y = 0, string word = ""')
    group = bs.Group(last.layer("c", x=source["out"], y=middle["out"], word=bs.Interactive("given")))
    printed = printed_by_c(workshop, group, 'args.param_c_word = bs_id(&test_group, "given");')
    assert printed == group.shade(bs.Batch(u=U), outputs=[], engine="jit").log.printed
    assert printed.count("upstream") == np.count_nonzero(U > 0.2)


def test_names_and_strings_stay_text(workshop):
    awkward = r"*/ \"; #error ??/ \\ $name @kernel( é \n"
    text = f'shader int_(output float out = 0) {{ printf("{awkward} %n %5000.9999d %.*s\\n", u, 1, "{awkward}"); }}'
    program = bs.compile(text, 'a"*/\n#error.osl')
    group = bs.Group(program.layer('*/\n#error "'), name="*/ #error")
    assert printed_by_c(workshop, group) == group.shade(bs.Batch(u=U)).log.printed


@pytest.mark.parametrize("target", ["object", "llvm", "asm", "ptx"])
def test_no_name_of_any_kind_becomes_code(workshop, target):
    """A .oso file can give names that no source could."""
    source = """
        struct pair { float MARK_field; };
        closure color MARK_closure(float x) [[ int builtin = 1 ]];
        shader MARK_shader(float MARK_knob = 1, float MARK_data = 0 [[ int interpolated = 1 ]],
                           output pair MARK_out = {0}, output float MARK_float = 0) {
            getattribute("MARK_attribute", MARK_float);
            MARK_out.MARK_field = texture("MARK_texture", u, MARK_data, "subimage", "MARK_subimage") * MARK_knob;
            MARK_float += length(transform("MARK_space", P));
            Ci = MARK_closure(u) + diffuse(N, "MARK_option", v);
        }"""
    awkward = "*/MARK;@$(/*"
    (file := workshop.folder / "a.oso").write_text(oso.write(bs.compile(source).program).replace("MARK_", awkward))
    layer = bs.load(file).layer(f"{awkward}\n", **{f"{awkward}knob": bs.Interactive(2.0)})
    exported = export(group := bs.Group(layer, name=awkward), target)
    code = re.sub(r'"[^"\n]*"', "", exported.header) + exported.code.decode("latin-1")
    assert "MARK_knob" in code and not re.search(r"/MARK|MARK;", code)
    if target == "object":
        workshop.export(group)
        assert workshop.run("(void)args; fputs(test_textures->name, stdout);") == f"{awkward}texture".encode()


def test_the_id_of_a_string_that_the_group_lacks_is_the_same_in_c(workshop):
    from batchshade.stdlib.interning import intern

    workshop.export(bs.Group(shader("").layer()))
    assert int(workshop.run('(void)args; printf("%d", bs_id(&test_group, "a new one"));')) == intern("a new one")


@pytest.mark.parametrize(
    ("body", "status"), [("out += 1;", "BS_TOO_LONG"), ('printf("%g", matrix(out += 1));', "BS_TAPE_FULL")]
)
def test_an_endless_loop_ends_in_a_status(workshop, body, status):
    workshop.export(bs.Group(shader(f"while (u < 2) {body}").layer()))
    call = f"return test_shade(&args, 1, NULL, &memory) != {status};"
    workshop.run(f"float out; {array('out_out', '&out', 0)} memory.most_rounds = 10000000; {call}")
