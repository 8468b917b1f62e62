"""Rectified and sheared clips, frames per view, and folders that take such clips."""

import numpy as np
import pytest

from simgen.calibration.pixels import on_sensor, pixel_grid
from simgen.dataset.read.shard import Shard
from simgen.dataset.write.collection import add_clip
from tests.dataset.clips import events, full_clip, header, random_events

SIZE = {"width": 30, "height": 20}


def turned(angle, zoom):
    """The two maps of a turn and zoom about the image's centre."""
    centre, grid = np.array([14.5, 9.5]), pixel_grid(20, 30)
    matrix = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return [((grid - centre) @ m.T + centre).astype(np.float32) for m in (matrix, np.linalg.inv(matrix))]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    clip = full_clip(2000, {"sources": [{"name": "a", "licence": "MIT"}]}, rows=2, cols=3, **SIZE)
    return Shard(clip.write(tmp_path_factory.mktemp("source") / "a.h5"))


@pytest.fixture(scope="module")
def rectified(tmp_path_factory):
    head, (forward, backward) = header(kind="recorded", rows=1, cols=2, **SIZE), turned(0.2, 1.1)
    y, x = np.divmod(np.arange(600), 30)
    with add_clip(tmp_path_factory.mktemp("real"), head, {"t_offset_us": 2**50}, head.views) as writer:
        writer.add_events((0, 0), events(np.arange(600), x, y))
        writer.add_events((0, 1), random_events(np.random.default_rng(0), head, 3000))
        for view, times_us in {(0, 0): [5, 900, 2000], (0, 1): [900, 2100]}.items():
            writer.set_rectification(view, forward, backward, on_sensor(backward))
            for t_us in times_us:
                writer.add_view_frame(view, t_us, (8 * x + t_us // 100).astype(np.uint8).reshape(20, 30))
    return Shard(writer.path)


def histogram(found):
    counts = np.zeros((2, 20, 30), int)
    np.add.at(counts, (found["p"].astype(int), found["y"], found["x"]), 1)
    return counts
