import pytest

from batchshade.jit.codegen import sections


@pytest.fixture(autouse=True)
def some_kernels_in_short_sections(seed, monkeypatch):
    """So that cuts fall within every kind of control flow."""
    if seed % 3 == 0:
        monkeypatch.setattr(sections, "LENGTH", 20 + seed * 7 % 300)
