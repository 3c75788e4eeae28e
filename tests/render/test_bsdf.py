"""Every BSDF in a furnace, and its sampling against its density."""

import math

import numpy as np
import pytest

import batchshade as bs
from batchshade.bsdf import Bsdf
from batchshade.bsdf.lobe import LOBES

HAIR = "chiang_hair_bsdf(normal(0, 0.4, 1), vector(1, 0, 0), 1, 1, 1, 1.55, 0.1, 0.05, 0.3, 0.2, 0.3, 0.4, 0.52, {})"
COAT = 'dielectric_bsdf(N, T, 1, 0, 0.1, 0.1, 1.5, "ggx")'
# Each closure, and the least and the most of the light that it may scatter.
LOSSLESS, LOSSY = (0.985, 1.015), (0.02, 1.005)
ROUGH = [
    ("diffuse(N)", LOSSLESS),
    ("translucent(N)", LOSSLESS),
    ("translucent_bsdf(N, 1)", LOSSLESS),
    ("subsurface_bssrdf(N, 1, 1, 0)", LOSSLESS),
    ("oren_nayar(N, 0.6)", LOSSY),
    ("oren_nayar_diffuse_bsdf(N, 1, 0.8)", LOSSY),
    ('oren_nayar_diffuse_bsdf(N, 1, 0.8, "energy_compensation", 1)', LOSSLESS),
    ("burley_diffuse_bsdf(N, 1, 0.3)", (0.85, 1.05)),
    ("phong(N, 20)", LOSSY),
    ("ward(N, T, 0.2, 0.3)", LOSSY),
    ('microfacet("ggx", N, T, 0.2, 0.4, 0, 0)', LOSSY),
    ('microfacet("ggx", N, T, 0.4, 0.4, 1.5, 2)', LOSSY),
    ('microfacet("beckmann", N, T, 0.3, 0.2, 1.5, 0)', LOSSY),
    ('microfacet("beckmann", N, T, 0.4, 0.5, 1.5, 1)', LOSSY),
    ('microfacet("default", N, T, 0.4, 0.4, 0.7, 2)', LOSSY),
    ('conductor_bsdf(N, T, 0.5, 0.5, 0.01, 30, "ggx")', LOSSLESS),
    ('conductor_bsdf(N, T, 0.2, 0.3, color(0.2, 0.4, 1.4), color(3.4, 2.4, 1.8), "ggx")', LOSSY),
    ('dielectric_bsdf(N, T, 1, 1, 0.4, 0.4, 1.5, "ggx")', LOSSLESS),
    (COAT, LOSSY),
    ('conductor_bsdf(N, T, 0.2, 0.2, 2.9, 3, "ggx", "thinfilm_thickness", 300.0, "thinfilm_ior", 1.5)', LOSSY),
    ('generalized_schlick_bsdf(N, T, 1, 0, 0.3, 0.3, 1, 1, 5, "ggx")', LOSSLESS),
    ('generalized_schlick_bsdf(N, T, 1, 1, 0.4, 0.4, 0.04, 1, 5, "ggx")', LOSSLESS),
    ("sheen_bsdf(N, 1, 0.5)", LOSSY),
    ('sheen_bsdf(N, 1, 0.6, "mode", 1)', LOSSY),
    (HAIR.format(0), LOSSLESS),
    (HAIR.format("color(0.2, 0.5, 1)"), LOSSY),
    (f"layer({COAT}, diffuse(N))", LOSSLESS),
    (f"layer(0.5 * sheen_bsdf(N, 1, 0.4), layer(0.7 * {COAT}, 0.5 * diffuse(N) + 0.5 * translucent(N)))", LOSSLESS),
    (f"layer(layer({COAT}, sheen_bsdf(N, 1, 0.3)), diffuse(N))", LOSSLESS),
]
SHARP = [
    ("reflection(N)", LOSSLESS),
    ("reflection(N, 1.5) + refraction(N, 1.5)", LOSSLESS),
    ("0.25 * transparent() + 0.75 * transparent_bsdf()", LOSSLESS),
    ("layer(reflection(N, 1.5), diffuse(N))", LOSSLESS),
]
CASES = ROUGH + SHARP
COUNT, BANDS, SECTORS, FINE = 1 << 16, 16, 16, 24


@pytest.fixture(scope="module")
def shader():
    """One shader for all the cases, so that one set of kernels serves them."""
    arms = "".join(f"if (u == {number}) Ci = {text};\n" for number, (text, _) in enumerate(CASES))
    return bs.compile(f"surface cases() {{ vector T = vector(1, 0.3, 0);\n{arms} }}")


def bsdf_of(shader, text, count, degrees, **options):
    angle = math.radians(degrees)
    number = [each for each, _ in CASES].index(text)
    out = shader.shade(bs.Batch(N=(0, 0, 1), u=np.full(count, number, np.float32)), engine="jit")
    return Bsdf(out, (0.8 * math.sin(angle), 0.6 * math.sin(angle), math.cos(angle)), **options)


def numbers(count=COUNT):
    return np.random.default_rng(1).random((count, 3), np.float32)


def sphere_grid():
    """The centres of cells that are even in both angles, and their solid angles."""
    polar, turn = np.meshgrid(*((np.arange(n * FINE) + 0.5) / (n * FINE) for n in (BANDS, SECTORS)), indexing="ij")
    polar, turn = polar.ravel() * math.pi, (2 * turn.ravel() - 1) * math.pi
    directions = np.stack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)], axis=1)
    return directions, np.sin(polar) * 2 * math.pi**2 / len(polar)


def test_every_closure_that_scatters_has_a_case():
    emitters = {"emission", "background", "uniform_edf"}
    assert all(any(f"{name}(" in text for text, _ in CASES) for name in LOBES.keys() - emitters)


@pytest.mark.parametrize("degrees", [10, 70])
@pytest.mark.parametrize(("text", "limits"), CASES)
def test_a_furnace_makes_no_light_and_the_albedo_says_what_is_kept(shader, text, limits, degrees):
    bsdf = bsdf_of(shader, text, COUNT, degrees)
    kept = bsdf.sample(numbers()).weight.mean(axis=0, dtype=np.float64)
    assert limits[0] < kept.min() and kept.max() < limits[1]
    assert bsdf.albedo()[0] == pytest.approx(kept, abs=0.06 if "thinfilm" in text else 0.03)


@pytest.mark.parametrize("degrees", [10, 50])
def test_glass_loses_nothing_from_inside(shader, degrees):
    bsdf = bsdf_of(shader, 'dielectric_bsdf(N, T, 1, 1, 0.4, 0.4, 1.5, "ggx")', COUNT, degrees, backfacing=1)
    samples = bsdf.sample(numbers())
    assert samples.weight.mean(dtype=np.float64) == pytest.approx(1, abs=0.02)
    # The critical angle is 42 degrees.
    assert ((samples.incoming[:, 2] > 0).sum() > (samples.incoming[:, 2] < 0).sum()) == (degrees > 42)


@pytest.mark.parametrize("degrees", [25, 65])
@pytest.mark.parametrize("text", [text for text, _ in ROUGH])
def test_sampling_follows_the_density_by_chi_square(shader, text, degrees):
    directions, areas = sphere_grid()
    over_grid = bsdf_of(shader, text, len(directions), degrees)
    expected = (over_grid.pdf(directions) * areas).reshape(BANDS, FINE, SECTORS, FINE).sum(axis=(1, 3)).ravel() * COUNT
    samples = bsdf_of(shader, text, COUNT, degrees).sample(numbers())
    x, y, z = samples.incoming[samples.pdf > 0].T
    bounds = [(0, math.pi), (-math.pi, math.pi)]
    seen = np.histogram2d(np.arccos(z.clip(-1, 1)), np.arctan2(y, x), (BANDS, SECTORS), bounds)[0].ravel()
    # Bins that expect few are pooled, along with the samples that were lost.
    full = expected > 10
    seen, expected = (np.append(each[full], COUNT - each[full].sum()) for each in (seen, expected))
    statistic, freedom = ((seen - expected) ** 2 / np.maximum(expected, 10)).sum(), full.sum()
    assert statistic < freedom + 4.5 * math.sqrt(2 * freedom)
    integral = (over_grid.evaluate(directions) * areas[:, None]).sum(axis=0)
    assert samples.weight.mean(axis=0, dtype=np.float64) == pytest.approx(integral, abs=0.01)


def test_glass_obeys_snell_and_fresnel(shader):
    samples = bsdf_of(shader, "reflection(N, 1.5) + refraction(N, 1.5)", COUNT, math.degrees(math.atan(1.5))).sample(
        numbers()
    )
    is_reflected, sine = samples.raytype == bs.RAY_TYPES["reflection"], math.sin(math.atan(1.5))
    assert is_reflected.mean() == pytest.approx(0.5 * (1.25 / 3.25) ** 2, abs=0.004)  # at Brewster's angle
    assert np.allclose(samples.incoming[is_reflected, 0], -0.8 * sine, atol=1e-5)
    assert np.allclose(samples.incoming[~is_reflected, 0], -0.8 * sine / 1.5, atol=1e-5)
    assert np.isinf(samples.pdf).all()


def test_a_quarter_wave_film_cancels_the_reflection_of_green():
    out = bs.compile("""surface lens() {
        float film = sqrt(1.5);
        Ci = dielectric_bsdf(N, 0, 1, 0, 0, 0, 1.5, "ggx",
                             "thinfilm_thickness", u * 545 / 4 / film, "thinfilm_ior", film);
    }""").shade(bs.Batch(N=(0, 0, 1), u=[0, 1]))
    bare, coated = Bsdf(out, (0, 0, 1)).albedo()
    assert bare == pytest.approx(0.04, abs=1e-3)
    assert coated[1] < 1e-4 and coated[0] > 1e-3 < coated[2]


def test_points_that_are_off_give_zeros_and_a_coat_dims_emission(engine):
    shader = bs.compile(
        "surface lamp() { Ci = layer(0.25 * reflection(N), u * emission() + uniform_edf(color(0, 4, 0))); }"
    )
    out = shader.shade(bs.Batch(u=[1, 2, 4], N=(0, 0, 1)), runflags=[0, 2], engine=engine)
    assert Bsdf(out, (0, 0, 1)).emission().tolist() == [[0.75, 3.75, 0.75], [0, 0, 0], [3, 6, 3]]


def test_a_closure_may_have_many_parts_but_not_any_number():
    shader = bs.compile("surface many() { for (int i = 0; i < u; i++) Ci += (i + 1) * diffuse(N); }")
    out = shader.shade(bs.Batch(u=[100, 3], N=(0, 0, 1)))
    assert Bsdf(out, (0, 0, 1)).albedo()[:, 0].tolist() == [5050, 6]
    with pytest.raises(bs.ShadeError, match="more parts than the limit"):
        Bsdf(shader.shade(bs.Batch(u=[300], N=(0, 0, 1))), (0, 0, 1))


def test_bad_arguments_are_named(shader):
    with pytest.raises(bs.InputError, match="incoming has 2 points, but the batch has 5"):
        bsdf_of(shader, "diffuse(N)", 5, 0).evaluate(np.ones((2, 3)))
    with pytest.raises(bs.InputError, match="with a closure as its output 'x'"):
        Bsdf(bs.compile("shader plain(output float x = 0) {}").shade(bs.Batch(1)), (0, 0, 1), output="x")
