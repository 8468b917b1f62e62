from contextlib import ExitStack

import pytest

from simgen.worlds.carla.server import borrow
from tests.no_locks import no_lock_service  # noqa: F401


@pytest.mark.usefixtures("no_lock_service")
def test_servers_are_reserved_though_the_cache_folder_has_no_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path))
    with ExitStack() as stack:
        assert [borrow.reserve(stack, "127.0.0.1:9") for _ in range(2)] == [True, False]
