import os

import pytest


@pytest.fixture(params=["interp", "jit"])
def engine(request):
    return request.param


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache."""
    os.environ["BATCHSHADE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
