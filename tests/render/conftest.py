import pytest

from batchshade.render import Tracer, load_scene

# Every scene makes the same closures, so that the tests share their stages' kernels.
SHADER = "surface {}() {{ color glow = 0, matte = 0; {}; Ci = glow * emission() + matte * diffuse(N); }}"


@pytest.fixture
def world(tmp_path):
    """Loads a scene from its elements, and from the code of its shaders, which set `glow` and `matte`."""

    def load(elements, **shaders):
        for name, code in shaders.items():
            (tmp_path / f"{name}.osl").write_text(SHADER.format(name, code))
        (tmp_path / "scene.xml").write_text(f"<World>\n{elements}\n</World>")
        return load_scene(tmp_path / "scene.xml")

    return load


@pytest.fixture
def picture():
    def render(scene, **settings):
        return Tracer(scene, **{"width": 8, "height": 8, "engine": "interp", "threads": 1} | settings).render().pixels

    return render
