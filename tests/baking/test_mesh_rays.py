"""`trace` in a mesh bake."""

from pathlib import Path

import numpy as np
import pytest
from pictures import centres, in_scratch_folder, read_image  # noqa: F401
from shading import shader

import batchshade as bs
from batchshade.baking import baker
from batchshade.render import Mesh

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)], float)
OCCLUSION = Path(__file__).parents[2] / "scenes" / "shaders" / "occlusion.osl"


def floor_under_roof(height=0.5, roof_size=1.0):
    """Only the floor is in the first square. The roof faces down, and its normals lean."""
    floor, roof = np.column_stack([SQUARE, [0] * 6]), np.column_stack([0.5 + (SQUARE - 0.5) * roof_size, [height] * 6])
    normals = [(0, 0, 1)] * 6 + [(0.6, 0, -0.8)] * 6
    return bs.Mesh(np.vstack([floor, roof[::-1]]), np.vstack([SQUARE, SQUARE[::-1] + np.array([1, 0])]), None, normals)


def baked(body, mesh, engine, res=4, **settings):
    source = shader(body, "output vector out = 0") if isinstance(body, str) else body
    (files,) = bs.bake(
        source, "o", res, format="exr", mesh=mesh, engine=engine, udims=[1001], **settings
    ).files.values()
    return read_image(files[0])


def test_a_hit_tells_where_it_is(engine):
    pieces = ["hitdist", "P", "N", "Ng", "u", "v"]
    body = f"""float x; vector p; string names[6] = {{{", ".join(f'"{name}"' for name in pieces)}}};
    string name = names[int(v * 6)];
    if (trace(P, 7 * N)) out = getmessage("trace", name, x) ? vector(x) : getmessage("trace", name, p) ? p : -9;"""
    rows = baked(body, floor_under_roof(), engine, (1, 6))[::-1, 0]
    expected = [[0.5] * 3, (0.5, centres(6)[1], 0.5), (0.6, 0, -0.8), (0, 0, -1), [1.5] * 3, [centres(6)[5]] * 3]
    np.testing.assert_allclose(rows, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("rays", "expected"),
    [
        (['P, N, "maxdist", 0.49', 'P, 9 * N, "maxdist", 0.51', 'P, N, "mindist", 0.51'], (0, 1, 0)),
        (["P, -N", "P + 0.001 * N, -N", "P, 1e-30 * N"], (0, 1, 1)),
        (["P, 0 * N", "P, N * 1e38 * 1e38", "P * 1e38 * 1e38 * 0.5, N"], (0, 0, 0)),
    ],
    ids=["limits", "own surface", "no direction"],
)
def test_which_rays_hit(engine, rays, expected):
    body = f"out = vector({', '.join(f'trace({ray})' for ray in rays)});"
    assert (baked(body, floor_under_roof(), engine) == expected).all()


def test_occlusion_under_a_square_is_its_form_factor(engine):
    side = 1 / np.sqrt(2)  # of a quarter of the roof, whose sides are as long as it is high
    covered = 4 * side * np.arctan(side) / np.pi
    group = bs.Group(bs.load(OCCLUSION).layer(rays=500))
    assert baked(group, floor_under_roof(), engine, 1)[0, 0, 0] == pytest.approx(1 - covered, abs=0.01)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 1000)])
def test_a_slanted_plane_does_not_shadow_itself(engine, scale, offset):
    cells = np.concatenate([(SQUARE + cell) / 5 for cell in np.ndindex(5, 5)])
    plane = bs.Mesh((cells - 0.5) @ np.array([(0.8, 0.1, 0.59), (-0.3, 0.9, 0.21)]) * scale + offset, cells)
    assert (baked(bs.load(OCCLUSION), plane, engine, 20) == 1).all()


def test_triangles_that_are_not_baked_still_block_rays(engine):
    whole = floor_under_roof()
    mesh = Mesh(whole.vertices, whole.faces, None, whole.uvs * np.array([1, 1, 0, 0])[:, None, None])
    assert (baked("out = trace(P, N);", mesh, engine) == 1).all()


def test_the_callers_own_answer_comes_first(engine):
    class Open(bs.Renderer):
        def trace(self, batch, rays):
            return bs.Hits(False)

    (glue := bs.Glue()).trace(lambda point, origin, direction, near, far: (False, 0))
    glued = bs.Group(shader("out = trace(P, N);", "output vector out = 0").layer(), glue=glue)
    assert not baked("out = trace(P, N);", floor_under_roof(), engine, renderer=Open()).any()
    assert not baked(glued, floor_under_roof(), engine).any()


def test_a_large_bake_asks_the_renderer_about_each_ray_once(monkeypatch):
    """A kernel would run each point again for every ray."""
    monkeypatch.setattr(baker, "_POINTS_WORTH_COMPILING", 1)
    monkeypatch.setattr("batchshade.jit.launch.job.Job._launch", lambda *_: pytest.fail("a kernel was launched"))
    assert (baked(bs.load(OCCLUSION), None, "auto") == 1).all()


def test_a_gpu_is_refused():
    with pytest.raises(bs.InputError, match="calls trace, which can hit the mesh only on the device cpu"):
        baked("out = trace(P, N);", floor_under_roof(), "auto", device="cuda")
