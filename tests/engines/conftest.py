import pytest

from batchshade.jit.codegen import parking, sections


@pytest.fixture(autouse=True)
def some_kernels_in_short_sections(seed, monkeypatch):
    """So that cuts fall within every kind of control flow."""
    if seed % 3 == 0:
        monkeypatch.setattr(sections, "LENGTH", 20 + seed * 7 % 300)


@pytest.fixture(autouse=True)
def some_kernels_park_wherever_they_can(seed, monkeypatch):
    if seed % 4 < 2:
        monkeypatch.setattr(parking, "_PARKING", -100_000)
        monkeypatch.setattr(parking, "STRETCHES", (1, 2, 4))
