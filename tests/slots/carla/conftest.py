from tests.worlds.carla.conftest import running, server  # noqa: F401
