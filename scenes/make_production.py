"""Writes production.xml and its textures beside this file: a yard of props, each with a material of its own."""

import colorsys
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

HERE = Path(__file__).parent
SIDE, COLUMNS, ROWS = 256, 7, 5
random = np.random.default_rng(7)

RUST = {"fresh": (0.32, 0.11, 0.03), "old": (0.13, 0.05, 0.02)}
MOSS = {"fresh": (0.12, 0.2, 0.04), "old": (0.05, 0.09, 0.03)}
DUST = {"fresh": (0.45, 0.41, 0.35), "old": (0.3, 0.27, 0.22), "amount": 0.6}
# For each kind of prop: its texture, how saturated its tint is, what wears it, and its surface.
KINDS = {
    "paint": ("plaster", 0.85, RUST, {"roughness": 0.35, "coat": 1.0}),
    "steel": ("grain", 0.1, RUST, {"metalness": 1.0, "roughness": 0.3, "anisotropy": 0.7}),
    "masonry": ("bricks", 0.4, MOSS, {"roughness": 0.7, "relief": 0.01}),
    "cloth": ("weave", 0.75, DUST, {"specular": 0.0, "fuzz": 0.8, "relief": 0.004}),
    "timber": ("grain", 0.6, DUST, {"roughness": 0.45, "coat": 0.5, "relief": 0.002}),
    "brass": ("plaster", 0.55, MOSS, {"metalness": 1.0, "roughness": 0.2, "coat": 0.4}),
    "plastic": ("weave", 0.9, DUST, {"roughness": 0.25}),
    "lantern": ("bricks", 0.3, DUST, {"roughness": 0.5, "glow": 0.8}),
}
WARM_KINDS = ("masonry", "timber", "brass", "lantern")
CONNECTIONS = {
    ("context", "place"): "variation",
    ("context", "image"): "detail blur variation age",
    ("place", "image"): "s t",
    ("context", "wear"): "detail age",
    ("place", "wear"): "solid",
    ("image", "wear"): "Cout:Cin",
    ("context", "surface"): "detail variation age wetness",
    ("image", "surface"): "height",
    ("wear", "surface"): "Cout:base mask:worn",
}


def clouds(across, down):
    """Noise that tiles, with about this many features each way."""
    x, y = np.meshgrid(np.fft.fftfreq(SIDE) * SIDE / across, np.fft.fftfreq(SIDE) * SIDE / down)
    field = np.fft.ifft2(np.fft.fft2(random.normal(size=(SIDE, SIDE))) / (1 + x * x + y * y)).real
    return field / field.std()


def write_textures():
    x, y = np.meshgrid(*[(np.arange(SIDE) + 0.5) / SIDE] * 2)
    course = np.floor(8 * y)
    along = (4 * x + course / 2) % 4
    shade = random.normal(size=(8, 4))[course.astype(int), along.astype(int)]
    is_over = (np.floor(16 * x) + np.floor(16 * y)) % 2
    patterns = {
        "plaster": 0.5 + 0.05 * clouds(6, 6),
        "grain": 0.5 + 0.09 * clouds(1, 24),
        "bricks": np.where((along % 1 < 0.05) | (8 * y % 1 < 0.1), 0.2, 0.55 + 0.07 * shade + 0.03 * clouds(12, 12)),
        "weave": 0.25 + 0.4 * abs(np.sin(16 * np.pi * np.where(is_over, x, y))),
    }
    for name, values in patterns.items():
        pixels = (values.clip(0, 1)[..., None].repeat(3, axis=2) * 63).round().astype(np.uint8) * 4
        file = str(HERE / "textures" / f"{name}.tx")
        assert oiio.ImageBufAlgo.make_texture(oiio.MakeTxTexture, oiio.ImageBuf(pixels), file), oiio.geterror()


def typed(value):
    if isinstance(value, str):
        return "string", f'"{value}"'
    if isinstance(value, tuple):
        return "color", " ".join(f"{each:.2f}" for each in value)
    return ("int", str(value)) if isinstance(value, int) else ("float", f"{value:.3g}")


def group(name, kind, repeats, tint=None):
    texture, saturation, wear, surface = KINDS[kind]
    hue = random.uniform(0.04, 0.11) if kind in WARM_KINDS else random.random()
    layers = {
        "context": {"exposure_to_weather": random.uniform(0.5, 1)},
        "place": {"repeat_u": float(repeats[0]), "repeat_v": float(repeats[1])},
        "image": {"filename": f"textures/{texture}.tx", "tint": tint or colorsys.hsv_to_rgb(hue, saturation, 1.4)},
        "wear": wear | {"frequency": random.uniform(2, 5)},
        "surface": {
            key: value * random.uniform(0.8, 1) if key == "roughness" else value for key, value in surface.items()
        },
    }
    lines = [
        "".join("{} {key} {}; ".format(*typed(value), key=key) for key, value in values.items())
        + f"shader studio_{layer} {layer};"
        for layer, values in layers.items()
    ]
    for (source, target), ports in CONNECTIONS.items():
        pairs = (port.split(":") for port in ports.split())
        lines.append(" ".join(f"connect {source}.{pair[0]} {target}.{pair[-1]};" for pair in pairs))
    return [f'<ShaderGroup name="{name}">', *(f"  {line}" for line in lines), "</ShaderGroup>"]


def attributes(**values):
    return "<Attributes " + " ".join('{}="{} {}"'.format(key, *typed(value)) for key, value in values.items()) + " />"


def prop(number):
    kind = list(KINDS)[number * 3 % len(KINDS)]
    row, column = divmod(number, COLUMNS)
    x, z = 1.5 * (column - COLUMNS // 2) + 0.7 * (row % 2) - 0.35, 1.7 * (row - ROWS // 2)
    size, is_crate = random.uniform(0.42, 0.6), number % 5 == 2
    lines = group(f"{kind} {number}", kind, (1, 1) if is_crate else (3, 1.5))
    own = {"years": random.uniform(0, 14), "upkeep": random.random(), "heading": random.uniform(0, 360)}
    lines.append(attributes(id=number, pivot=(x, size, z), sheltered=int(row == 0), lod_bias=0, **own))
    if not is_crate:
        return [*lines, f'<Sphere center="{x:.2f}, {size:.2f}, {z:.2f}" radius="{size:.2f}" />']
    turn = random.uniform(0.2, 1.3)
    a, up, b = 1.6 * size * np.array([[np.cos(turn), 0, np.sin(turn)], [0, 1, 0], [-np.sin(turn), 0, np.cos(turn)]])
    low = (x, 0, z) - (a + b) / 2
    for face in ((low + up, b, a), (low, b, up), (low + b, a, up), (low + a + b, -b, up), (low + a, -a, up)):
        texts = (", ".join(f"{each + 0:.4f}" for each in vector) for vector in face)
        lines.append('<Quad corner="{}" edge_x="{}" edge_y="{}" />'.format(*texts))
    return lines


def write_scene():
    lines = [
        '<Camera eye="0, 6.5, 12" look_at="0, 0.2, 0" fov="62" />',
        '<Option max_bounces="int 6" />',
        '<ShaderGroup name="sky">float strength 0.5; shader sky surface;</ShaderGroup>',
        '<Background resolution="0" />',
        '<ShaderGroup name="sun" is_light="yes">color tint 1 0.9 0.75; float radiance 45; '
        "shader lamp surface;</ShaderGroup>",
        '<Sphere center="-16, 22, 14" radius="5" />',
        *group("ground", "masonry", (7, 9), (0.7, 0.68, 0.65)),
        attributes(id=100, years=9.0, upkeep=0.6),
        '<Quad corner="-15, 0, -5" edge_x="0, 0, 22" edge_y="30, 0, 0" />',
        *group("wall", "masonry", (14, 3), (1.0, 0.5, 0.36)),
        attributes(id=101, years=5.0, variety=0.2, sheltered=1),
        '<Quad corner="-15, 0, -5" edge_x="30, 0, 0" edge_y="0, 5, 0" />',
        *(line for number in range(COLUMNS * ROWS) for line in prop(number)),
    ]
    body = "".join(f"  {line}\n" for line in lines)
    (HERE / "production.xml").write_text(f"<!-- Written by make_production.py. -->\n<World>\n{body}</World>\n")


if __name__ == "__main__":
    write_textures()
    write_scene()
