import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("reference") and not os.environ.get("SIMGEN_REFERENCE_DATA"):
        pytest.skip("SIMGEN_REFERENCE_DATA does not name the folder of reference files")


@pytest.fixture(scope="session")
def reference_data():
    return Path(os.environ["SIMGEN_REFERENCE_DATA"])
