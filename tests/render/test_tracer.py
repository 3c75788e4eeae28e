"""Light transport against closed forms, what reaches shaders, and what must not change a picture."""

import math
import threading
from pathlib import Path

import numpy as np
import pytest

import batchshade as bs
from batchshade.render import Camera, Film, Material, Mesh, Quad, Scene, Shape, Sphere, Tile, Tracer, load_scene
from batchshade.render import tracer as tracer_module
from batchshade.render.meshes import tessellated

SCENES = Path(__file__).parents[2] / "scenes"
WALL = '<Quad corner="-50,-50,-1" edge_x="100,0,0" edge_y="0,100,0" />'
NARROW = '<Camera fov="0.01" />'
SMALL = {"width": 40, "height": 30, "samples": 6}


def group(name, light="no"):
    return f'<ShaderGroup name="{name}" is_light="{light}">shader {name} one;</ShaderGroup>'


@pytest.mark.parametrize("light", ["yes", "no"])
def test_inside_a_glowing_sphere_the_bounces_sum_as_a_geometric_series(world, picture, light):
    scene = world(group("shell", light) + '<Sphere center="0.3,0,0" radius="1" />', shell="glow = 1; matte = 0.8")
    assert picture(scene, samples=256).mean() == pytest.approx(5, rel=0.02)
    scene.max_bounces = 2
    assert np.allclose(picture(scene), 1 + 0.8 + 0.64)


def under_a_square(side, height):
    """The form factor from a point to a square that is centred above it."""
    x = side / 2 / math.hypot(side / 2, height)
    return 4 / math.pi * x * math.atan(x)


@pytest.mark.parametrize("glow", ["glow = 10", "glow = 10 + 1e-6 * P[0]"], ids=["steady", "varying"])
@pytest.mark.parametrize(
    ("lamp", "share"),
    [
        ('<Sphere center="0,0,2" radius="1" />', 1 / 9),
        ('<Sphere center="0,0,2" radius="1" resolution="32" />', 1 / 9),
        ('<Quad corner="-1,-1,1" edge_x="2,0,0" edge_y="0,2,0" />', under_a_square(2, 2)),
    ],
)
def test_a_light_gives_its_form_factor(world, picture, lamp, share, glow):
    scene = world(NARROW + group("wall") + WALL + group("lamp", "yes") + lamp, wall="matte = 0.5", lamp=glow)
    assert picture(scene, samples=256).mean() == pytest.approx(5 * share, rel=0.01)


@pytest.mark.parametrize("resolution", [0, 128])
def test_a_background_lights_a_wall_except_where_a_ball_hides_it(world, picture, resolution):
    sky = group("sky") + f'<Background resolution="{resolution}" />'
    ball = group("ball") + '<Sphere center="0,0,2" radius="1.5" />'
    scene = world(NARROW + sky + group("wall") + WALL + ball, sky="glow = 3 * max(I[2], 0)", wall="matte = 1", ball="")
    assert picture(scene, samples=256).mean() == pytest.approx(2 * math.cos(math.pi / 6) ** 3, rel=0.01)


def test_shaders_see_ray_differentials(world, picture, engine):
    code = "glow = color(length(Dx(P)), 100 * hypot(Dx(u), Dy(u)), length(Dy(I)))"
    pixel = math.tan(math.radians(1)) / 8
    seen = picture(world('<Camera eye="0,0,3" fov="2" />' + group("probe") + WALL, probe=code), engine=engine)
    assert np.allclose(seen, (4 * pixel, 4 * pixel, pixel), rtol=1e-3)


def test_shaders_see_ray_types_time_and_their_objects_attributes(world, picture, engine):
    code = """float own = 0; getattribute("own", own);
        if (raytype("camera")) { matte = 1; glow = color(time, 0, 0); }
        if (raytype("diffuse")) glow = color(0, own, backfacing())"""
    shapes = f'<Attributes own="float 2" />{WALL}<Attributes own="float 7" /><Sphere center="0,0,0" radius="5" />'
    assert np.allclose(picture(world(group("probe") + shapes, probe=code), engine=engine, time=3), (3, 7, 1))


def test_raster_space_is_where_a_point_is_seen(world, picture):
    scene = world(
        '<Camera eye="1,2,3" look_at="0,0,0" />' + group("probe") + WALL, probe='glow = transform("raster", P)'
    )
    seen = picture(scene, width=6, height=4, jitter=False)
    assert np.allclose(seen[..., :2], np.indices((6, 4)).T + 0.5, atol=1e-3)


def test_a_tessellated_sphere_has_the_globals_of_the_exact_one(world, picture):
    ball = (
        '<Camera eye="0,0.5,3" dir="0,-0.5,-3" fov="40" />' + group("ball") + '<Sphere center="0,0,0" radius="1" {}/>'
    )
    exact, faceted = (world(ball.format(extra), ball="") for extra in ("", 'resolution="96"'))
    for view in ("normals", "geonormals", "utangents", "vtangents", "uvs"):
        assert np.allclose(picture(exact, view=view), picture(faceted, view=view), atol=0.015), view


def test_displacement_moves_the_surface_and_renews_its_normals(world, picture, engine):
    swell = '<ShaderGroup name="ball" type="displacement">shader swell one;</ShaderGroup>'
    scene = world(
        NARROW + group("ball") + swell + '<Sphere center="0,0,-5" radius="1" />',
        ball="glow = color(-P[2], N[2], surfacearea())",
        swell='P += raytype("displacement") * N',
    )
    assert np.allclose(picture(scene, engine=engine), (3, 1, 16 * math.pi), rtol=2e-3)


def test_the_trees_find_the_nearest_of_many_shapes(picture):
    random, side = np.random.default_rng(3), 24
    depth = Material("depth", bs.Group(bs.compile("surface depth() { Ci = length(P) * emission(); }").layer()))
    centers, edges = random.uniform((-3, -3, -12), (3, 3, -8), (3, 100, 3)), random.normal(0, 0.5, (2, 100, 2, 3))
    soup = np.concatenate([centers[2, :, None], centers[2, :, None] + edges[1]], axis=1)
    geometries = [Sphere(each, 0.2) for each in centers[0]] + [
        Quad(c, *e) for c, e in zip(centers[1], edges[0], strict=True)
    ]
    geometries.append(Mesh(soup.reshape(-1, 3), np.arange(300).reshape(-1, 3)))
    seen = picture(
        Scene([Shape(each, depth) for each in geometries], Camera(fov=60)), width=side, height=side, jitter=False
    )

    x, y = np.meshgrid(*[((np.arange(side) + 0.5) / side - 0.5) * math.tan(math.pi / 6)] * 2)
    rays = np.stack([x, -y, -np.ones_like(x)], axis=-1).reshape(-1, 1, 3)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    along = (rays * centers[0]).sum(-1)
    square = 0.04 - (centers[0] ** 2).sum(-1) + along**2
    distances = [np.where(square > 0, along - np.sqrt(abs(square)), np.inf)]
    for corners, sides, is_quad in zip(centers[1:], edges, (True, False), strict=True):
        matrices = np.stack(np.broadcast_arrays(rays, -sides[:, 0], -sides[:, 1]), axis=-1)
        t, a, b = np.moveaxis(np.linalg.solve(matrices, corners[None, ..., None])[..., 0], -1, 0)
        distances.append(np.where((a > 0) & (b > 0) & ((np.maximum(a, b) if is_quad else a + b) < 1), t, np.inf))
    assert all(np.isfinite(each).any() for each in distances)
    assert np.allclose(seen[..., 0].ravel(), np.nan_to_num(np.hstack(distances).min(axis=1), posinf=0), atol=1e-3)


def test_a_closed_mesh_lets_no_ray_out(picture):
    glow = Material("glow", bs.Group(bs.compile("surface glow() { Ci = emission(); }").layer()))
    scene = Scene(
        [Shape(tessellated(Sphere((0, 0, 0), 1, 40)), glow)], Camera(direction=(0, 1, 0), up=(1, 0, 0), fov=170)
    )
    assert (picture(scene, width=201, height=201, jitter=False) == 1).all()


@pytest.fixture(scope="module")
def starball():
    scene = load_scene(SCENES / "starball.xml")
    return scene, Tracer(scene, **SMALL, engine="jit", threads=1).render().pixels


def test_the_engines_and_the_policies_render_the_same_image(starball, picture):
    scene, expected = starball
    assert expected.std() > 0.05
    assert np.array_equal(picture(scene, **SMALL), expected)
    assert np.array_equal(picture(scene, **SMALL, policy="all-points-on"), expected)
    assert not np.array_equal(picture(scene, **SMALL, seed=1), expected)


def test_kernels_of_one_lane_render_the_same_image(starball, picture):
    assert np.array_equal(
        picture(load_scene(SCENES / "starball.xml", width=1), **SMALL, engine="jit", lanes=1), starball[1]
    )


def test_threads_waves_tiles_and_resuming_change_no_pixel(starball, monkeypatch):
    scene, expected = starball
    monkeypatch.setitem(tracer_module._WAVE, "jit", 4096)
    tracer = Tracer(scene, **SMALL, engine="jit", threads=3)
    assert np.array_equal(tracer.render().pixels, expected)
    assert np.array_equal(tracer.render(Film(Tile(7, 11, 20, 9))).pixels, expected[11:20, 7:27])
    begun = Tracer(scene, **SMALL | {"samples": 1}, engine="jit").render()
    assert np.array_equal(tracer.render(begun).pixels, expected)


def test_each_bounce_gives_each_group_a_sparse_batch(starball):
    tracer = Tracer(starball[0], **SMALL | {"samples": 4}, engine="interp")
    tracer.render()
    second = {place: tally.statistics for place, tally in tracer.ledger.tallies.items() if place.bounce == 1}
    assert {place.raytype for place in second} == {"diffuse", "glossy", "reflection", "refraction"}
    assert all(0 < each.density < 1 for each in second.values())
    assert {each.points for each in second.values()} == {sum(each.active_points for each in second.values())}


def test_auto_promotes_a_hot_group_in_mid_render_and_leaves_a_cold_one(world, picture):
    hot = "for (int i = 0; i < 200; i++) glow = 0.5 * glow + u * i"
    speck = group("cold") + '<Sphere center="0,0,-0.5" radius="0.004" />'
    scene = world(group("hot") + WALL + speck, hot=hot, cold='glow = noise("gabor", P)')

    def wait_for_the_compiler(samples):
        for thread in threading.enumerate():
            if thread.name.startswith("batchshade compiler"):
                thread.join()

    settings = {"width": 64, "height": 64, "samples": 8}
    tracer = Tracer(scene, **settings, threads=1)
    scene.shapes[0].material.surface.variant(("Ci",)).seconds_interpreted = 60  # whatever this machine's speed
    scene.shapes[1].material.surface.variant(("Ci",)).seconds_interpreted = -60
    pixels = tracer.render(progress=wait_for_the_compiler).pixels
    assert tracer.ledger.promotions["hot"][1:] == (0.5, tracer.ledger.interpreted["hot"])
    assert tracer.ledger.story("hot").startswith("promoted after")
    assert tracer.ledger.story("cold") == "interpreted throughout"
    assert np.array_equal(pixels, picture(scene, **settings))


def test_prints_and_errors_reach_the_log_and_nans_are_dropped(world, engine):
    code = 'printf("hit\\n"); error("bad"); glow = u > 0.5 ? 1e30 * P[2] * 1e30 : 1'
    tracer = Tracer(world(group("noisy") + WALL, noisy=code), width=2, height=2, jitter=False, engine=engine)
    assert tracer.render().pixels[..., 0].tolist() == [[1, 0], [1, 0]]
    assert tracer.ledger.log.printed == "hit\n" * 4 and len(tracer.ledger.log.errors) == 1


def test_closures_that_differ_from_lane_to_lane_or_outgrow_their_room(world, picture, engine):
    scene = world(group("many") + WALL, many="")
    code = "surface many() { for (int i = 0; i < 20 + 100 * P[0]; i++) Ci += emission(); }"
    scene.shapes[0].material.surface = bs.Group(bs.compile(code).layer())
    seen = picture(scene, width=40, height=40, jitter=False, engine=engine)[0, :, 0]
    assert seen.tolist() == np.ceil(20 + 100 * ((np.arange(40) + 0.5) / 40 - 0.5)).clip(0).tolist()


def test_a_plain_colour_is_emitted(picture, engine):
    flat = Material("flat", bs.Group(bs.compile("surface flat() { Ci = color(1, 2, 3); }", "flat.sl").layer()))
    assert np.allclose(picture(Scene([Shape(Sphere((0, 0, 0), 1), flat)]), engine=engine), (1, 2, 3))


def test_a_scene_file_lights_renderman_surfaces(world, picture, tmp_path):
    (tmp_path / "old.sl").write_text("surface old() { Ci = 0.5 * diffuse(normalize(N)); }")
    scene = world(group("sky") + '<Background resolution="0" />' + group("old") + WALL, sky="glow = 2")
    assert np.allclose(picture(scene), 1, atol=1e-3)


def test_the_production_scene_is_driven_by_time(picture):
    scene = load_scene(SCENES / "production.xml")
    scene.max_bounces = 0
    assert not scene.warnings and len({shape.material for shape in scene.shapes}) > 36
    dry, wet = (picture(scene, width=16, height=12, time=time, view="albedo") for time in (0, 6))
    assert 0.05 < wet[-3:].mean() < 0.95 * dry[-3:].mean()


def test_a_displacement_beyond_the_limit_is_ignored(world, picture):
    burst = '<ShaderGroup name="ball" type="displacement">shader burst one;</ShaderGroup>'
    ball = '<Sphere center="0,0,0" radius="1" resolution="8" />'
    assert (picture(world(group("ball") + burst + ball, ball="glow = 1", burst="P *= 3e38")) == 1).all()


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        (Mesh(np.eye(3) * 1e300, [[0, 1, 2]]), "a mesh's vertices must be finite and at most 1e.15, and row 0"),
        (Mesh(np.eye(3), [[0, 1, 2]], uvs=np.full((1, 3, 2), np.nan)), "a mesh's uvs must be finite"),
        (Mesh(np.eye(3), [[0, 1, 3]]), "vertex numbers below 3"),
        (Sphere((0, 0, 0), math.nan, 8), "a sphere's radius must be finite"),
        (Sphere((0, 0), 1), r"a sphere's center must be numbers of shape \(3,\)"),
        (Sphere((0, 0, 0), 1, 100_000), "more triangles than the limit"),
        (Quad((0, 0, 0), (1, 0, 0), (0, 1, 0), 0), "a quad's resolution must be"),
        ("ball.obj", "must be a Sphere, a Quad or a Mesh"),
    ],
)
def test_bad_geometry_is_named(geometry, message):
    with pytest.raises(bs.InputError, match=message):
        Tracer(Scene([Shape(geometry, None)])).prepare()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 0}, "samples must be a whole number"),
        ({"engine": "gpu"}, "engine must be one of"),
        ({"time": math.nan}, "finite"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(bs.InputError, match=message):
        Tracer(Scene(), **settings)


def test_a_scenes_numbers_are_checked():
    with pytest.raises(bs.InputError, match="max_bounces must be a whole number from 0"):
        Tracer(Scene(max_bounces=-1))


@pytest.mark.parametrize(
    ("surface", "displacement", "named"),
    [("Ci = holdout();", "", "holdout"), ("Ci = trace(P, N) * emission();", "", "trace"), ("", "P *= 1e20;", "1e.15")],
)
def test_what_the_tracer_leaves_out_is_reported(surface, displacement, named):
    groups = (bs.Group(bs.compile(f"shader s() {{ {code} }}").layer()) for code in (surface, displacement))
    scene = Scene([Shape(Quad((0, 0, -1), (1, 0, 0), (0, 1, 0)), Material("m", *groups))])
    with pytest.warns(UserWarning, match=named):
        Tracer(scene, width=1, height=1).render()
