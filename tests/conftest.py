import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

LONGEST_FIRST = (
    "tests/cli/test_reproducible.py",  # One worker compiles the renderer, while the other has no need of it.
    "tests/worlds/streets/town/test_build.py",
    "tests/contract/",
    "tests/lfgen_models/",
    "tests/docs/test_examples.py",
    "tests/test_end_to_end.py",
    "tests/worlds/",
    "tests/runner/",
)
"""Workers take files in this order, so that neither is left with a long one at the end."""


def pytest_collection_modifyitems(items):
    def rank(item):
        return next((n for n, start in enumerate(LONGEST_FIRST) if item.nodeid.startswith(start)), len(LONGEST_FIRST))

    items.sort(key=rank)


@pytest.fixture(scope="module", autouse=True)
def _quick_garbage_collection():
    """Each full collection would walk all of torch, numba and the tests, and accelerate asks for one at every stage."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("reference") and not os.environ.get("SIMGEN_REFERENCE_DATA"):
        pytest.skip("SIMGEN_REFERENCE_DATA does not name the folder of reference files")


@pytest.fixture(scope="session")
def reference_data():
    return Path(os.environ["SIMGEN_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def map_cache(tmp_path_factory):
    from tests.worlds.streets.map_cache import MapCache

    own = tmp_path_factory.getbasetemp()
    return MapCache((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "maps")


@pytest.fixture(scope="module")
def forked_children():
    """Child processes that start at once, for a whole module."""
    from tests.runner.support.fork_server import fork_children

    with pytest.MonkeyPatch.context() as patch:
        fork_children(patch.setattr)
        yield
