import pytest

from surefoot.encode.checkpoint import Checkpoint


@pytest.fixture(scope="session", params=["tiny_siglip", "tiny_clip"])
def checkpoint(request):
    return Checkpoint.resolve(request.getfixturevalue(request.param))
