"""Textures that a C renderer binds at run time, against those that Python tiles."""

import numpy as np
from shading import shader

import batchshade as bs

COUNT = 200
RANDOM = np.random.default_rng(3)
P, WIDTH = RANDOM.uniform(-0.5, 1.5, (COUNT, 3)).astype(np.float32), RANDOM.random(COUNT, np.float32) ** 6
LOOKUPS = """
    out = texture("bytes", P[0], P[1], u, 0, 0, u, "swrap", "mirror", "twrap", "periodic");
    out += texture("floats", P[0], P[1], u, 0, 0, u, "firstchannel", 1);
    out += texture("shorts", P[0], P[1], u, 0, 0, u, "wrap", "clamp", "fill", 0.5);
    out += environment("sky", P - 0.5, vector(u, 0, 0), vector(0, u, 0));
    out += texture3d("fog", P, "rwrap", "periodic");
"""
IMAGES = {
    "bytes": ("UINT8", RANDOM.integers(0, 256, (70, 131, 3), np.uint8)),
    "floats": ("FLOAT", RANDOM.random((9, 61, 6), np.float32)),
    "shorts": ("UINT16", RANDOM.integers(0, 65536, (5, 3, 1), np.uint16)),
    "sky": ("HALF", RANDOM.random((36, 72, 3)).astype(np.float16)),
    "fog": ("FLOAT", bs.Volume(RANDOM.random((3, 4, 5, 3), np.float32))),
}
ARRAYS = f"""static float out[3 * {COUNT}];
    for (int c = 0; c < 3; ++c) {{
        args.in_P[c] = (bs_input){{P + c, 12}};
        args.out_out[c] = (bs_output){{out + c, 12}};
    }}"""


def test_bound_textures_give_the_values_of_the_jit(workshop):
    group, renderer, images = bs.Group(shader(LOOKUPS, "output color out = 0").layer()), bs.Renderer(), []
    workshop.export(group)
    for name, (pixel, image) in IMAGES.items():
        renderer.textures[name] = image
        pyramid = renderer.textures.image(name).pyramids[0]
        levels = {f"{name}{level}": pyramid.whole(level) for level in range(pyramid.count)}
        workshop.give(**levels)
        sizes = f"{pyramid.count}, {pyramid.width}, {pyramid.height}, {pyramid.source.channels}"
        images.append(
            f"""if (!strcmp(use->name, "{name}") && bs_bind_texture(&args.textures, use,
                &(bs_image){{(const void *[]){{{", ".join(levels)}}}, {sizes}, BS_PIXEL_{pixel}, BS_WRAP_BLACK}},
                &args))
                return 1;"""
        )
    workshop.give(P=P, WIDTH=WIDTH)
    written = workshop.run(
        f"""{ARRAYS} args.in_u = (bs_input){{WIDTH, 4}};
        for (const bs_texture_use *use = test_textures; use->name; ++use) {{ {"".join(images)} }}
        if (test_shade(&args, {COUNT}, NULL, &memory) || memory.journals.length) return 1;
        fwrite(out, 1, sizeof out, stdout);
        bs_free_textures(&args.textures);"""
    )
    wanted = group.shade(bs.Batch(P=P, u=WIDTH), engine="jit", renderer=renderer)["out"]
    # The means at an environment's poles are summed in another order.
    np.testing.assert_allclose(np.frombuffer(written, np.float32).reshape(-1, 3), wanted, atol=1e-6)


def test_an_unbound_texture_is_a_fault_and_a_bad_image_is_refused(workshop):
    workshop.export(bs.Group(shader('out = texture("no such file.tx", 0.5, 0.5);').layer()))
    written = workshop.run(
        """float out; args.out_out = (bs_output){&out, 0};
        const void *levels[] = {&out};
        bs_image empty = {levels, 1, 0, 1, 1, BS_PIXEL_FLOAT, BS_WRAP_BLACK};
        if (bs_bind_texture(&args.textures, test_textures, &empty, &args) != BS_BAD_IMAGE) return 1;
        if (test_shade(&args, 1, NULL, &memory)) return 1;
        bs_record line = bs_read(&test_group, memory.tape.data, memory.journals.data[1]);
        printf("%s:%d: %s: ", line.site->file, line.site->line, line.site->name);
        bs_write_line(stdout, line);"""
    )
    assert written.decode() == "test.osl:3: error: no image was bound to the texture no such file.tx"


def test_a_udim_set_and_names_chosen_among_constants(workshop):
    body = """
        string stems[3] = {"red", "set.<UDIM>", "lost"}, problem = "";
        string name = concat(stems[int(P[2] + 1)], ".tx");
        out = texture(name, 2 * abs(P[0]), abs(P[1]), "errormessage", problem) + strlen(name);
        out[2] = problem != "";
    """
    group, renderer = bs.Group(shader(body, "output color out = 0").layer()), bs.Renderer()
    pixels = np.float32([0.1, 0.2, 0.3, 0.4])
    for name, pixel in zip(("red.tx", "set.1001.tx", "set.1013.tx", "set.1002.tx"), pixels, strict=True):
        renderer.textures[name] = np.full((1, 1), pixel)
    workshop.export(group)
    workshop.give(P=P, PIXELS=pixels)
    written = workshop.run(
        f"""{ARRAYS}
        for (const bs_texture_use *use = test_textures; use->name; ++use)
            if (use->is_set ? bs_bind_square(&args.textures, use, 0, 0, IMAGE(1), &args) ||
                              bs_bind_square(&args.textures, use, 2, 1, IMAGE(2), &args) ||
                              bs_bind_square(&args.textures, use, 1, 0, IMAGE(3), &args)
                : !strcmp(use->name, "red.tx") && bs_bind_texture(&args.textures, use, IMAGE(0), &args))
                return 1;
        if (test_shade(&args, {COUNT}, NULL, &memory)) return 1;
        fwrite(out, 1, sizeof out, stdout);""",
        "#define IMAGE(n) &(bs_image){(const void *[]){PIXELS + n}, 1, 1, 1, 1, BS_PIXEL_FLOAT, BS_WRAP_BLACK}",
    )
    wanted = group.shade(bs.Batch(P=P), engine="interp", renderer=renderer)["out"]
    np.testing.assert_array_equal(np.frombuffer(written, np.float32).reshape(-1, 3), wanted)
