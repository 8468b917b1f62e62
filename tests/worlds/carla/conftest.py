import pytest


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    from tests.carla_server import StandIn  # It needs the package carla, which not all of these tests do.

    with pytest.MonkeyPatch.context() as patch, StandIn() as server:
        patch.setenv("CARLA_CACHE_DIR", str(tmp_path_factory.mktemp("carla-cache")))
        yield server


@pytest.fixture
def server(running):
    running.configure()
    return running
