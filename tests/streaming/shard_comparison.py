"""Check a clip's chunks against its shard."""

import pickle

import numpy as np


def assert_tiled(chunks, duration_us):
    assert [chunk.start_us for chunk in chunks] == [0, *(chunk.end_us for chunk in chunks[:-1])]
    assert chunks[-1].end_us == duration_us
    for chunk in chunks:
        assert chunk.start_us < chunk.end_us
        pose_times_us = chunk.poses().t_us[: -1 if chunk is chunks[-1] and chunk.events else None]
        for times_us in (pose_times_us, chunk.frame_times_us, *(events["t"] for events in chunk.events.values())):
            assert ((chunk.start_us <= times_us) & (times_us < chunk.end_us)).all()


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def assert_joined_chunks_are_the_shard(chunks, shard):
    """All chunks are taken before any is looked at, so one that shares an array with the world is caught."""
    chunks = pickle.loads(pickle.dumps(list(chunks)))
    assert_tiled(chunks, shard.header.duration_us)
    assert all(list(chunk.events) == shard.event_views for chunk in chunks)
    for view, events in shard.events().items() if shard.event_views else ():
        assert len(events)
        assert_same(np.concatenate([chunk.events[view] for chunk in chunks]), events)
    for column, expected in enumerate(shard.poses()):
        assert_same(np.concatenate([chunk.poses()[column] for chunk in chunks]), expected)
    assert_same(np.concatenate([chunk.frame_times_us for chunk in chunks]), shard.frame_times_us)
    frames = [(chunk, frame) for chunk in chunks for frame in range(len(chunk.frame_times_us))]
    for stored, (chunk, frame) in enumerate(frames):
        assert_same(chunk.light_field(frame), shard.light_field(stored))
        assert_same(chunk.rgb(frame, shard.frame_views[::-1]), shard.rgb(stored, shard.frame_views[::-1]))
        assert_same(chunk.frame_pose(frame), shard.frame_pose(stored))
        for name in shard.label_names:
            assert_same(chunk.labels(name, frame), shard.labels(name, stored))
    for found, expected in zip(chunks[0].calibration(), shard.calibration(), strict=True):
        assert_same(found, expected)
    assert chunks[-1].attributes.get("steps") == shard.attributes.get("steps")
    return chunks
