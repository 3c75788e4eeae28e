import pytest


@pytest.fixture
def usd_in_process(monkeypatch):
    """A process for each file would add a second to each test."""
    from batchshade.assets import usd
    from batchshade.assets.usd import worker

    monkeypatch.setattr(usd, "_in_worker", worker.answer)
