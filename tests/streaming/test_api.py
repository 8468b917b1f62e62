"""``simgen.stream`` gives the data that ``simgen.run`` stores, in every kind of world."""

import threading
import tracemalloc
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pytest

import simgen
from simgen import InputError, Shard
from tests.runner.support.command_runs import SMALL
from tests.runner.support.fake_world import TINY, FakeDrive, FakeWorld
from tests.streaming.shard_comparison import assert_joined_chunks_are_the_shard, assert_same

pytestmark = pytest.mark.usefixtures("forked_children")

NOISY = {"sensor.model": "v2e", "sensor.preset": "noisy", "sensor.shot_noise_rate_hz": 200}


@pytest.fixture
def world(tmp_path):
    return FakeWorld(tmp_path / "notes")


def tiny(changes=None):
    return simgen.load_scenario("lfe-syn", TINY | (changes or {}))


@pytest.mark.parametrize(
    "changes",
    [{}, NOISY, {"sensor.refractory_period_s": 0.02}, {"events": False}, {"frames.rate_hz": 1000}],
    ids=["ideal", "noisy", "refractory", "stills", "many key frames"],
)
def test_joined_chunks_are_the_shard_whatever_their_length(world, tmp_path, changes):
    """This world gives no slopes, so its events come three steps late."""
    scenario = tiny(changes | {"regions": 2})
    _, shard = simgen.run(scenario, tmp_path / "out", maps="south", world=world, quiet=True).shards
    for chunk_us in (None, 700, 33_000, 10**6):
        stream = simgen.stream(scenario, "south", 1, chunk_us=chunk_us, threads=2, world=world)
        chunks = assert_joined_chunks_are_the_shard(stream, Shard(shard))
        assert [chunk.start_us for chunk in chunks] == (
            list(range(0, 100_000, chunk_us)) if chunk_us else [t for t in Shard(shard).poses().t_us if t < 100_000]
        )


def test_a_script_in_the_built_in_world(tmp_path, monkeypatch):
    changes = {"duration_s": 0.06, "preview": False, "frames.rate_hz": 40, "rig": {"rows": 1, "cols": 2, "width": 48}}
    scenario = simgen.load_scenario("crossing", changes)
    (shard,) = simgen.run(scenario, tmp_path / "out", maps="desert", quiet=True).shards
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    assert_joined_chunks_are_the_shard(simgen.stream("crossing", "desert", changes=changes), Shard(shard))
    assert not any(empty.iterdir())


@pytest.mark.parametrize("changes", [{}, {"sensor.model": "carla-dvs"}, {"events": False}], ids=str)
def test_a_carla_server_which_is_then_put_back(tmp_path, monkeypatch, changes):
    pytest.importorskip("carla")
    from tests.carla_server import StandIn

    monkeypatch.setenv("CARLA_CACHE_DIR", str(tmp_path / "cache"))
    changes = SMALL | {"carla.warm_up_s": 0, "sensor.threshold_pos": 0.03, "sensor.threshold_neg": 0.03} | changes
    with StandIn(maps="Town01,Town02", late_s=0.02) as server:
        found, scenario = server.as_found(), simgen.load_scenario("lfe-syn-carla", changes)
        (shard,) = simgen.run(scenario, tmp_path / "out", maps="Town02", carla=server.address, quiet=True).shards
        chunks = simgen.stream("lfe-syn-carla", "Town02", changes=changes, carla=server.address)
        assert_joined_chunks_are_the_shard(chunks, Shard(shard))
        assert server.as_found() == found


@pytest.mark.parametrize("events", [True, False])
def test_memory_does_not_grow_with_the_clip(world, events):
    def peak_bytes(duration_s):
        size = {"rig.width": 64, "rig.height": 64, "frames.rate_hz": 300, "duration_s": duration_s}
        chunks = simgen.stream(tiny(NOISY | size if events else size | {"events": False}), "north", world=world)
        tracemalloc.start()
        try:
            assert sum(len(chunk.key_frames) for chunk in chunks) == 300 * duration_s
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(0.1)  # Loads the kernels.
    assert peak_bytes(1) < 1.2 * peak_bytes(0.1)


@dataclass
class WatchedWorld:
    """Like a user's first world, it does not guard its clean-up with ``finally``."""

    name, revision = "watched", 1
    maps, find_map = FakeWorld.maps, FakeWorld.find_map
    is_open: bool = False

    @contextmanager
    def open(self, map_info, clip, *, threads=1):
        self.is_open = True
        yield FakeDrive(clip, None)
        self.is_open = False


def test_the_world_and_the_threads_are_held_only_from_the_first_chunk_until_closing():
    world, before = WatchedWorld(), set(threading.enumerate())
    chunks = simgen.stream(tiny({"duration_s": 3600}), "north", threads=2, world=world)
    assert not world.is_open
    assert len(list(islice(chunks, 5))) == 5
    assert world.is_open and set(threading.enumerate()) > before
    chunks.close()
    assert not world.is_open and set(threading.enumerate()) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"scenario": "lfe-sin"}, "lfe-syn"),
        ({"scenario": "lfe-syn-carla"}, "is recorded in CARLA"),
        ({"scenario": tiny(), "changes": {"seed": 1}}, "load_scenario"),
        ({"changes": {"rig.rows": 0}}, "rig.rows"),
        ({"changes": {"splits.dessert": "test"}}, "did you mean desert"),
        ({"changes": {"rig": {"rows": 17, "cols": 17, "width": 4096, "height": 4096}}, "threads": 289}, "of memory"),
        ({"map": "dessert"}, "did you mean 'desert'"),
        ({"map": "all"}, "one map"),
        ({"map": "desert,forest"}, "one map"),
        ({"map": "absent.xodr"}, "absent.xodr"),
        ({"region": 9}, "regions, which is 9"),
        ({"region": -1}, "region cannot be -1"),
        ({"region": 0.5}, "whole number"),
        ({"chunk_us": 0}, "chunk_us cannot be 0"),
        ({"threads": 0}, "threads cannot be 0"),
        ({"device": "gpu"}, "must be cpu or cuda"),
        ({"device": "cuda", "world": WatchedWorld()}, "no GPU path"),
        ({"world": "carla"}, "give carla="),
        ({"changes": "rig.rows=0"}, "rig.rows"),
        ({"carla": "HOST:PORT", "world": WatchedWorld()}, "cannot be combined"),
    ],
)
def test_wrong_input_is_refused_in_one_line_at_the_call(arguments, words):
    with pytest.raises(InputError, match=words) as raised:
        simgen.stream(**{"scenario": "lfe-syn", "map": "desert"} | arguments)
    assert "\n" not in str(raised.value)


def test_a_clip_must_fit_in_a_containers_memory(tmp_path, monkeypatch):
    (limit := tmp_path / "memory.max").write_text("500000000")
    monkeypatch.setattr("simgen.machine._CONTAINER_MEMORY_FILES", [limit])
    with pytest.raises(InputError, match=r"this machine has 500\.0 MB"):
        simgen.stream("lfe-syn", "desert")


def test_a_chunk_gives_chosen_views_and_refuses_what_it_lacks(world):
    chunk = next(simgen.stream(tiny(), "north", chunk_us=50_000, world=world))
    assert repr(chunk).startswith("<Chunk of north-00 from 0 to 50000 us; events: ")
    assert repr(chunk.events).startswith(f"<(0, 0): {len(chunk.events[0, 0]):,} events, (0, 1): ")
    assert chunk.event_count == sum(map(len, chunk.events.values()))
    assert_same(chunk.rgb(-1, [(0, 1)]), np.full((1, 8, 8, 3), 40, np.uint8))
    for ask, words in (
        (lambda: chunk.light_field(2), "no key frame 2; it has 2"),
        (lambda: chunk.labels("flow", 0), "no label 'flow'; it has depth"),
        (lambda: chunk.labels("depth", 0, [(1, 0)]), r"from \(0, 0\) to \(0, 1\)"),
        (lambda: chunk.rgb(0, (0, 1)), "must be a list"),
    ):
        with pytest.raises(InputError, match=words):
            ask()
