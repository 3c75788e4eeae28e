import pytest

import batchshade as bs
from batchshade.jit.launch.cuda.names import device_of


@pytest.fixture(params=["emulator", "cuda"])
def device(request):
    try:
        return device_of(request.param)
    except bs.ShadeError as error:
        pytest.skip(str(error))
