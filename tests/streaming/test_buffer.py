"""Chunks from a world with event cameras of its own, which send late and reuse their arrays."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simgen import Events, SimgenError, load_scenario
from simgen.scenario.plan import plan_map
from simgen.streaming.loop import make_chunks
from simgen.streaming.source import ClipSource
from simgen.worlds.interface import Ending, KeyFrame, Step
from tests.runner.support.fake_world import TINY
from tests.streaming.shard_comparison import assert_tiled

STEP_US, VIEWS = 10, [(0, 0), (0, 1)]
SETTINGS = load_scenario("lfe-syn", TINY).settings
(CLIP,) = plan_map(SETTINGS, "north", "train")


def events_at(times_us):
    count = len(times_us)
    return Events(np.arange(count, dtype="u2"), np.zeros(count, "u2"), np.array(times_us, "i8"), np.ones(count, "u1"))


def chunks_of(steps, duration_us, chunk_us=None, last=None):
    source = ClipSource(None, SETTINGS, None, replace(CLIP, duration_us=duration_us))
    return make_chunks(source, steps, chunk_us, lambda: Ending(events=last or {}))


def steps_with(sent, duration_us, key_frame_us=50):
    """``sent`` gives the events by the time of the step that brings them. Each step's arrays are then overwritten."""
    pose, rgb = np.eye(4), np.empty((1, 2, 8, 8, 3), np.uint8)
    for t_us in range(-2 * STEP_US, duration_us + 1, STEP_US):
        pose[0, 3], rgb[:] = t_us, t_us % 256
        frame = KeyFrame(rgb, np.array(VIEWS), {}) if t_us in range(0, duration_us, key_frame_us) else None
        yield Step(t_us, pose, 0.0, None, frame, sent.get(t_us, {}))
        for events in sent.get(t_us, {}).values():
            events.t[:] = -1


@given(
    times_us=st.tuples(*[st.lists(st.integers(-20, 199)).map(sorted)] * 2),
    late_steps=st.tuples(st.integers(0, 8), st.integers(0, 8)),
    chunk_us=st.none() | st.integers(1, 250),
)
def test_late_events_land_in_their_own_chunks(times_us, late_steps, chunk_us):
    sent, last = {}, {}
    for view, times, late in zip(VIEWS, times_us, late_steps, strict=True):
        arrivals_us = [(t_us // STEP_US + 1 + late) * STEP_US for t_us in times]
        for arrival_us in set(arrivals_us):
            brought = [t_us for t_us, at_us in zip(times, arrivals_us, strict=True) if at_us == arrival_us]
            sent.setdefault(arrival_us, {})[view] = events_at(brought)
        last[view] = events_at([t_us for t_us, at_us in zip(times, arrivals_us, strict=True) if at_us > 200])
    chunks = list(chunks_of(steps_with(sent, 200), 200, chunk_us, last))

    assert_tiled(chunks, 200)
    for view, times in zip(VIEWS, times_us, strict=True):
        assert [t_us for chunk in chunks for t_us in chunk.events[view]["t"]] == [t_us for t_us in times if t_us >= 0]
    assert [pose[0, 3] for chunk in chunks for pose in chunk.poses().world_from_rig] == list(range(0, 201, STEP_US))
    assert [frame.rgb.max() for chunk in chunks for frame in chunk.key_frames] == [0, 50, 100, 150]


@pytest.mark.parametrize(("key_frame_us", "waited_steps"), [(10**6, 101), (STEP_US, 16)])
def test_a_silent_camera_is_waited_for_only_so_long(key_frame_us, waited_steps):
    steps = steps_with({}, 10**6, key_frame_us)
    next(chunks_of(steps, 10**6))
    assert next(steps).t_us == (waited_steps + 1) * STEP_US


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({1500: {(0, 0): events_at([5])}}, "at 5 us came out of order, or over 100 steps"),
        ({10: {(1, 0): events_at([5])}}, "not a view with events"),
        ({2000: {(0, 0): events_at([2000])}}, "beyond the clip's end"),
    ],
)
def test_events_that_fit_no_chunk_are_an_error_and_not_lost_silently(sent, words):
    with pytest.raises(SimgenError, match=words):
        list(chunks_of(steps_with(sent, 2000), 2000))
