import pytest

import simgen
from tests.runner.fake_world import TINY, FakeWorld


@pytest.fixture
def world(tmp_path):
    return FakeWorld(tmp_path / "notes")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a data set"


@pytest.fixture
def tiny():
    return lambda changes=None: simgen.load_scenario("lfe-syn", TINY | (changes or {}))
