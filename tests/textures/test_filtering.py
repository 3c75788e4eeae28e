"""Lookups against OpenImageIO's texture system, set up as OSL sets it up, and against calculus."""

import numpy as np
import OpenImageIO as oiio
import pytest

import batchshade as bs
from batchshade.textures import Volume

COUNT = 150
INTERPOLATIONS = {"closest": "Closest", "linear": "Bilinear", "cubic": "Bicubic", "smartcubic": "SmartBicubic"}
WRAPS = ["black", "clamp", "periodic", "mirror"]


def oracle(function, path, coordinates, channels=4, **settings):
    system, options = oiio.TextureSystem(False), oiio.TextureOpt()
    system.attribute("automip", 1)
    system.attribute("autotile", 64)
    system.attribute("legacy_texture_blur", 0)
    for key, value in settings.items():
        setattr(options, key, value)
    rows = zip(*(each.tolist() for each in coordinates), strict=True)
    return np.array([getattr(system, function)(path, options, *row, channels) for row in rows])


@pytest.fixture
def footprints(rng):
    """s, t, dsdx, dtdx, dsdy, dtdy: from far below a texel to the whole image, and from round to needle-thin."""
    slopes = rng.normal(size=(4, COUNT)) * 10 ** rng.uniform(-4, 0, COUNT)
    slopes[2:, ::5] *= 0.01
    return np.vstack([rng.uniform(-0.6, 1.6, (2, COUNT)), slopes]).astype(np.float32)


def at(footprints):
    s, t, dsdx, dtdx, dsdy, dtdy = footprints
    return {"u": bs.Dual(s, dsdx, dsdy), "v": bs.Dual(t, dtdx, dtdy)}


def with_alpha(out):
    return np.column_stack([out["C"], out["A"]])


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("interp", INTERPOLATIONS)
def test_every_wrap_and_interpolation(shade, write, speckle, footprints, wrap, interp):
    # A width of 60 puts the farthest probe in a tile of its own.
    path = write("image.tx", speckle(150, 60, 3), oiio.MakeTxTexture)
    body = 'C = texture("image.tx", u, v, "wrap", name, "interp", word, "alpha", A, "fill", 0.5);'
    out = shade(body, name=wrap, word=interp, **at(footprints))
    mode, how = getattr(oiio.Wrap, wrap.title()), getattr(oiio.InterpMode, INTERPOLATIONS[interp])
    expected = oracle("texture", path, footprints, swrap=mode, twrap=mode, interpmode=how, fill=0.5)
    errors = abs(with_alpha(out) - expected).max(axis=1)
    # A probe on the line between two texels may fall to either.
    assert np.quantile(errors, 0.97 if interp == "closest" else 1) < 5e-4


@pytest.mark.parametrize(
    ("name", "channels", "dtype"),
    [
        ("grey.png", 1, np.uint8),
        ("grey_alpha.png", 2, np.uint8),
        ("alpha.png", 4, np.uint8),
        ("deep.png", 4, np.uint16),
        ("photo.JPG", 3, np.uint8),
        ("palette.gif", 3, np.uint8),
        ("half.exr", 4, np.float16),
        ("many.exr", 7, np.float32),
        ("spaces and \N{LATIN SMALL LETTER E WITH ACUTE}.tif", 3, np.float32),
    ],
)
def test_plain_images_need_no_maketx(shade, write, speckle, footprints, name, channels, dtype):
    path = write(name, speckle(45, 83, channels, dtype=dtype))
    out = shade('C = texture(name, u, v, "alpha", A);', name=name, **at(footprints))
    # Rounding in the levels made from whole numbers may go either way on a tie.
    np.testing.assert_allclose(
        with_alpha(out), oracle("texture", path, footprints), atol=5e-3 if dtype == np.uint8 else 6e-4
    )


def test_blur_width_and_first_channel(shade, write, speckle, footprints):
    path = write("image.tx", speckle(64, 128, 4, dtype=np.float32), oiio.MakeTxTexture, wrapmodes="periodic,clamp")
    options = '"blur", 0.01, "tblur", x, "swidth", 3, "twidth", 0.5, "firstchannel", k, "fill", 0.25'
    out = shade(f'C = texture("image.tx", u, v, {options}, "alpha", A);', x=0.05, k=2, **at(footprints))
    expected = oracle(
        "texture", path, footprints, sblur=0.01, tblur=0.05, swidth=3, twidth=0.5, firstchannel=2, fill=0.25
    )
    np.testing.assert_allclose(with_alpha(out), expected, atol=3e-4)


def test_given_derivatives_replace_the_coordinates_own(shade, write, speckle, footprints):
    path = write("image.tx", speckle(64, 64, 3), oiio.MakeTxTexture)
    s, t, dsdx, dtdx, dsdy, dtdy = footprints
    body = 'C = texture("image.tx", u, v, P[0], P[1], I[0], I[1]);'
    out = shade(body, u=bs.Dual(s, 1, 1), v=t, P=(dsdx, dtdx, 0), I=(dsdy, dtdy, 0))
    np.testing.assert_allclose(out["C"], oracle("texture", path, footprints, 3), atol=2e-4)


def test_a_data_window_is_placed_in_the_display_window(shade, tmp_path, speckle, footprints):
    image = oiio.ImageBuf(speckle(20, 30, 3, dtype=np.float32))
    image.set_origin(5, 12)
    image.set_full(0, 40, 0, 50, 0, 1)
    image.write(path := str(tmp_path / "crop.exr"))
    footprints[2:] = 0
    out = shade('C = texture("crop.exr", u, v);', **at(footprints))
    assert out["C"].any()
    np.testing.assert_allclose(out["C"], oracle("texture", path, footprints, 3), atol=1e-4)


@pytest.mark.parametrize("interp", ["linear", "cubic"])
def test_derivatives_of_a_ramp_are_its_slope(shade, textures, interp):
    t, s = (np.mgrid[:32, :64] + 0.5) / [[[32]], [[64]]]
    textures["ramp"] = 3 * s - 2 * t
    s = np.array([0.3, 0.6, 1.4, 1.7])
    body = 'float f = texture("ramp", u, v, "interp", word, "wrap", "mirror"); C = color(f, Dx(f), Dy(f));'
    out = shade(body, word=interp, u=bs.Dual(s, 0.03, 0.01), v=bs.Dual(0.4, 0.002, -0.02))
    sign = np.where(s < 1, 1, -1)
    expected = [3 * (1 - abs(1 - s)) - 0.8, 0.09 * sign - 0.004, 0.03 * sign + 0.04]
    np.testing.assert_allclose(out["C"].T, expected, atol=1e-5)


def test_wild_coordinates_give_numbers(shade, textures):
    textures["grey"] = np.full((8, 8), 0.5)
    wild = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 0, 1e-40], np.float32)
    s, slope = (each.ravel() for each in np.meshgrid(wild, wild))
    for wrap in WRAPS[1:]:
        out = shade(
            'A = texture("grey", u, v, "wrap", word);', word=wrap, u=bs.Dual(s, slope, 0), v=bs.Dual(s, 0, slope)
        )
        np.testing.assert_allclose(out["A"], 0.5, atol=1e-6)


@pytest.mark.parametrize("name", ["sky.tx", "sky.exr", "plain.hdr"])
def test_environment(shade, write, speckle, rng, name):
    # The EXR has z up, and texels on its edges.
    path = write(name, speckle(64, 128, 3, dtype=np.float32), oiio.MakeTxEnvLatl if "sky" in name else None)
    rays = rng.normal(size=(COUNT, 3)).astype(np.float32)
    dx, dy = (rng.normal(size=(2, COUNT, 3)) * 10 ** rng.uniform(-2, 0, (COUNT, 1))).astype(np.float32)
    out = shade('C = environment(name, I, "blur", 0.01);', name=name, I=bs.Dual(rays, dx, dy))
    errors = abs(out["C"] - oracle("environment", path, (rays, dx, dy), 3, sblur=0.01, tblur=0.01))
    assert np.quantile(errors, 0.98) < 1e-3


def test_a_volume_is_trilinear_in_its_own_space(shade, textures, rng):
    z, y, x = (np.mgrid[:6, :70, :10] + 0.5) / np.reshape([6, 70, 10], (3, 1, 1, 1))
    textures["field"] = Volume(np.stack([x, y, x * y * z], axis=-1), to_local=np.diag([0.5, 1, 0.25, 1]))
    local = rng.uniform(0.1, 0.9, (COUNT, 3))
    body = 'C = texture3d("field", P); A = Dx(C[2]);'
    out = shade(body, P=bs.Dual(local * [2, 1, 4], (0, 0, 1), 0))
    np.testing.assert_allclose(out["C"], np.column_stack([local[:, :2], local.prod(axis=1)]), atol=1e-5)
    np.testing.assert_allclose(out["A"], local[:, 0] * local[:, 1] / 4, atol=1e-5)


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [("black", [0, 0, 0]), ("clamp", [1, 4, 4]), ("periodic", [3, 1, 2]), ("mirror", [2, 4, 3])],
)
@pytest.mark.parametrize("interp", ["closest", "linear"])
def test_a_volume_wraps_in_depth(shade, textures, wrap, expected, interp):
    textures["steps"] = Volume(np.arange(1.0, 5).reshape(4, 1, 1))
    body = 'A = texture3d("steps", P, "rwrap", name, "interp", word);'
    out = shade(body, name=wrap, word=interp, P=(0.5, 0.5, np.array([-0.375, 1.125, 1.375])))
    np.testing.assert_allclose(out["A"], expected, atol=1e-6)
