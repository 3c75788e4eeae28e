import colorsys

import numpy as np
import pytest

import batchshade as bs

COLORS = np.vstack([np.random.default_rng(1).uniform(0, 1, (200, 3)), np.eye(3), [[0.5] * 3]]).astype(np.float32)


def shade(expression, engine, space="Rec709", **inputs):
    shader = bs.compile(f"""shader s(output color c = 0) {{
        string spaces[8] = {{ "rgb", "hsv", "hsl", "YIQ", "XYZ", "xyY", "sRGB", "nowhere" }};
        color given = color(P);
        c = {expression};
    }}""")
    return shader.shade(bs.Batch(**inputs or {"P": COLORS}), engine=engine, renderer=bs.Renderer(color_space=space))


def rgb_to_hsl(*rgb):
    hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
    return hue, saturation, lightness


def rgb_to_srgb(*rgb):
    return [12.92 * x if x <= 0.0031308 else 1.055 * x ** (1 / 2.4) - 0.055 for x in rgb]


@pytest.mark.parametrize(
    ("space", "exact", "tolerance"),
    [
        ("hsv", colorsys.rgb_to_hsv, 2e-6),
        ("hsl", rgb_to_hsl, 2e-6),
        ("sRGB", rgb_to_srgb, 2e-6),
        ("YIQ", colorsys.rgb_to_yiq, 6e-3),  # Python has the FCC's later coefficients
    ],
)
def test_models_agree_with_their_definitions_both_ways(engine, space, exact, tolerance):
    expected = np.float32([exact(*rgb) for rgb in COLORS.tolist()])
    np.testing.assert_allclose(shade(f'transformc("{space}", given)', engine)["c"], expected, atol=tolerance)
    made = shade(f'color("{space}", P[0], P[1], P[2])', engine, P=expected)
    np.testing.assert_allclose(made["c"], COLORS, atol=2 * tolerance)


def test_a_space_that_varies_agrees_with_its_literal_and_an_unknown_one_is_reported(engine):
    which = np.arange(len(COLORS)) % 8
    result = shade('transformc("rgb", spaces[int(u)], given)', engine, P=COLORS, u=which)
    for index in range(7):
        literal = shade(f'transformc("rgb", spaces[{index}], given)', "interp")
        np.testing.assert_array_equal(result["c"][which == index], literal["c"][which == index])
    np.testing.assert_array_equal(result["c"][which == 7], COLORS[which == 7])
    assert str(result.log).count('"rgb" -> "nowhere"') == 1


@pytest.mark.parametrize(
    ("space", "green_and_white"),
    [("Rec709", [[0.3, 0.6], [0.3127, 0.3291]]), ("ACEScg", [[0.165, 0.83], [0.32168, 0.33767]])],
)
def test_the_working_space_sets_the_chromaticities(engine, space, green_and_white):
    colors = np.float32([[0, 1, 0], [1, 1, 1]])
    xyy = shade('transformc("xyY", given)', engine, space, P=colors)["c"]
    np.testing.assert_allclose(xyy[:, :2], green_and_white, atol=1e-6)
    luminance = shade("luminance(given)", engine, space, P=colors)["c"][:, 0]
    assert luminance.tolist() == [xyy[0, 2], 1]
    np.testing.assert_allclose(
        shade(f'transformc("xyY", "{space}", given)', engine, space, P=xyy)["c"], colors, atol=1e-6
    )


def test_an_unknown_working_space_is_refused():
    with pytest.raises(bs.InputError, match=r"Rec2100.*ACEScg"):
        shade("luminance(given)", "interp", "Rec2100")


def test_opencolorio_spaces_convert_with_derivatives(engine, monkeypatch):
    monkeypatch.delenv("OCIO", raising=False)
    call, linear = 'transformc("ACEScg", "ACEScct", color(u))', np.linspace(0.1, 4, 40)
    inputs = {"u": bs.Dual(linear, 1, 0)}
    np.testing.assert_allclose(shade(call, engine, **inputs)["c"][:, 1], (np.log2(linear) + 9.72) / 17.52, atol=1e-4)
    slope = 1 / (linear * np.log(2) * 17.52)
    np.testing.assert_allclose(shade(f"Dx({call})", engine, **inputs)["c"][:, 1], slope, rtol=0.02)


@pytest.mark.parametrize(
    ("space", "call", "from_osl"),
    [
        ("Rec709", "blackbody(900 + u)", (0.004661988, 0, 0)),
        ("Rec709", "blackbody(6500 + u)", (1.475733e07, 1.390123e07, 1.463664e07)),
        ("Rec709", "blackbody(30000 + u)", (4.004137e08, 5.509859e08, 1.107721e09)),
        ("Rec709", "blackbody(u)", (1e-6, 0, 0)),
        ("ACEScg", "blackbody(900 + u)", (0.002783403, 0.0002618549, 1.849211e-05)),
        ("Rec709", "wavelength_color(452.5 + u)", (0.04476086, 0, 0.7403681)),
        ("Rec709", "wavelength_color(300 + u)", (0, 0, 0)),
        ("ACEScg", "wavelength_color(612 + u)", (0.5711169, 0.0470307, 0.003060384)),
    ],
)
def test_spectra_have_osls_values(engine, space, call, from_osl):
    np.testing.assert_allclose(shade(call, engine, space, u=np.float32([0.5]))["c"][0], from_osl, rtol=1e-4)
