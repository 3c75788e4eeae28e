"""Expected values are what OSL 1.15.6 prints for the same calls, at the one point of a 1 x 1 grid."""

import numpy as np
import pytest

import batchshade as bs
from batchshade.stdlib.noise.farmhash import string_hash

CENTRE = bs.Batch(
    P=bs.Dual(np.float32([[0.5, 0.5, 1]]), (1, 0, 0), (0, 1, 0)),
    u=bs.Dual(np.float32([0.5]), 1, 0),
    v=bs.Dual(np.float32([0.5]), 0, 1),
)
POSITIONS = """
    float x = 0.1 * u + 0.03 * v - 3.37, y = 0.08 * v + 7.21, t = 0.2 * u - 9.43;
    point p = point(x, y, 0.05 * u + 0.62);
"""
# As a float; the green and blue as a colour; Dx of the float; Dy of the green.
OSL_NOISE = {
    'noise("perlin", x)': (0.4007, 0.05468, -0.45969, -0.1378, -0.01987),
    'noise("perlin", x, y)': (-0.10353, -0.52841, -0.16922, 0.13824, 0.0419),
    'noise("perlin", p)': (-0.02961, -0.21643, 0.1386, 0.06565, 0.10287),
    'noise("perlin", p, t)': (-0.30591, -0.15602, -0.19009, -0.03852, 0.02576),
    'noise("simplex", x)': (-0.38937, 0.42792, 0.70162, 0.03851, -0.00287),
    'noise("simplex", x, y)': (0.33222, 0.06686, -0.38235, -0.21398, 0.005),
    'noise("simplex", p)': (-0.57692, -0.12053, 0.10079, 0.24625, 0.009),
    'noise("simplex", p, t)': (0.06464, 0.27781, 0.27716, 0.20841, -0.01256),
    'noise("cell", x)': (0.83713, 0.09366, 0.07265, 0.0, 0.0),
    'noise("cell", x, y)': (0.5712, 0.21342, 0.86052, 0.0, 0.0),
    'noise("cell", p)': (0.25246, 0.31508, 0.21603, 0.0, 0.0),
    'noise("cell", p, t)': (0.31216, 0.11573, 0.27085, 0.0, 0.0),
    'noise("hash", u)': (0.98331, 0.65861, 0.71855, 0.0, 0.0),
    'noise("hash", u, v)': (0.71602, 0.77953, 0.78024, 0.0, 0.0),
    'noise("hash", P)': (0.11258, 0.61891, 0.9751, 0.0, 0.0),
    'noise("hash", P, v)': (0.9583, 0.50871, 0.58997, 0.0, 0.0),
    'noise("gabor", x, y)': (0.14683, 0.26516, 0.43433, 0.05691, -0.08133),
    'noise("gabor", p)': (-0.03181, 0.00269, 0.19468, 0.00082, 0.01311),
    'pnoise("perlin", x, 2)': (0.11367, -0.59062, -0.56544, -0.10459, 0.05077),
    'pnoise("perlin", x, y, 2, 3)': (-0.27807, 0.42021, 0.03311, 0.07625, -0.02609),
    'pnoise("perlin", p, point(2, 3, 4))': (0.51603, -0.17514, 0.12129, -0.07316, 0.01251),
    'pnoise("perlin", p, t, point(2, 3, 4), 5)': (-0.11284, -0.23675, -0.14454, -0.07918, 0.03849),
    'pnoise("cell", p, point(2, 3, 4))': (0.8194, 0.37627, 0.55599, 0.0, 0.0),
    'pnoise("hash", u - 7, 2)': (0.9143, 0.82552, 0.82769, 0.0, 0.0),
    'pnoise("gabor", p, point(2, 3, 4))': (0.06279, -0.01959, -0.02878, -0.09726, -0.02865),
    'noise("gabor", p, "do_filter", 0, "impulses", 4)': (0.05432, 0.02884, 0.05667, -0.07464, -0.00471),
    'noise("gabor", p, "anisotropic", 1, "direction", P)': (-0.1154, 0.02178, 0.02809, -0.06459, 0.01578),
    'noise("gabor", p, "anisotropic", 2, "bandwidth", 2)': (-0.03161, -0.14173, 0.11928, 0.21249, 0.04594),
    'noise("perlin", point(x, 2, 0))': (-0.24867, -0.13281, 0.0, 0.04116, -0.01025),
}
OSL_HASHES = {
    "hash(7)": 1490488290,
    "hash(u)": -71661746,
    "hash(u, -v)": 141468676,
    "hash(P)": 483508814,
    "hash(P, 2.5)": -168442121,
}
OSL_STRING_HASHES_BY_LENGTH = {
    0: 0,
    3: 1404236040,
    6: -1575095331,
    13: -1420909904,
    29: 47427390,
    50: 912789185,
    80: -1430396173,
    128: 1706881939,
    200: -1936705428,
    320: 315742133,
    333: -2033611832,
}


@pytest.mark.parametrize("call", OSL_NOISE)
def test_noise_has_osls_values(engine, call):
    shader = bs.compile(f"""shader s(output color values = 0, output float dx = 0, output float dy = 0) {{
        {POSITIONS}
        values = {call};
        values[0] = {call};
        dx = Dx(values[0]);
        dy = Dy(values[1]);
    }}""")
    result = shader.shade(CENTRE, engine=engine)
    np.testing.assert_allclose([*result["values"][0], *result["dx"], *result["dy"]], OSL_NOISE[call], atol=5e-5)


def test_hashes_have_osls_values(engine):
    shader = bs.compile(f"shader s(output int h[5] = {{ {', '.join(OSL_HASHES)} }}) {{}}")
    assert shader.shade(CENTRE, engine=engine)["h"][0].tolist() == list(OSL_HASHES.values())


def test_strings_of_every_length_class_have_osls_hashes():
    text = "Sparse batches, " * 30
    assert {size: string_hash(text[:size]) for size in OSL_STRING_HASHES_BY_LENGTH} == OSL_STRING_HASHES_BY_LENGTH


def scattered(**inputs):
    return bs.Batch(P=np.random.default_rng(1).uniform(-20, 20, (64, 3)).round(2).astype(np.float32), **inputs)


def test_a_name_that_varies_chooses_among_the_other_spellings(engine):
    spellings = {
        "snoise": "snoise(P)",
        "uperlin": "noise(P)",
        "noise": '0.5 * noise("perlin", P) + 0.5',
        "usimplex": '0.5 * noise("simplex", P) + 0.5',
        "cell": "cellnoise(P)",
        "hash": "hashnoise(P)",
        "gabor": 'noise("gabor", P)',
        "purple": "0",
    }
    names = ", ".join(f'"{name}"' for name in spellings)
    shader = bs.compile(f"""shader s(output float named = 0, output float spelled = 0) {{
        string names[8] = {{ {names} }};
        float values[8] = {{ {", ".join(spellings.values())} }};
        named = noise(names[int(u)], P);
        spelled = values[int(u)];
    }}""")
    result = shader.shade(scattered(u=np.arange(64) % 8), engine=engine)
    np.testing.assert_array_equal(result["named"], result["spelled"])
    assert str(result.log).count('unknown noise type "purple"') == 1


def test_periodic_noise_repeats(engine):
    shader = bs.compile("""shader s(output float here = 0, output float far = 0) {
        here = psnoise(P, point(2, 3, 5));
        far = psnoise(P + vector(-4, 3, 10), point(2, 3, 5));
    }""")
    result = shader.shade(scattered(), engine=engine)
    assert result["here"].std() > 0.1
    np.testing.assert_allclose(result["here"], result["far"], atol=2e-5)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ('noise("gabor", P, "bandwith", 2.0)', 'noise has no option "bandwith" of type float'),
        ('pnoise("simplex", P, point(2))', 'unknown periodic noise type "simplex"'),
    ],
)
def test_misuse_is_reported(call, complaint):
    assert complaint in str(bs.compile(f"shader s(output float f = 0) {{ f = {call}; }}").shade(CENTRE).log)
