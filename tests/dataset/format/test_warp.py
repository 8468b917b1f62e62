"""Rectified and sheared clips, frames per view, and folders that take such clips."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.dataset.format.warp import Warp
from simgen.dataset.read.dataset import open_dataset
from simgen.dataset.shear import shear_shard
from simgen.dataset.summary import summarise
from simgen.dataset.verify import verify
from simgen.dataset.write.collection import add_clip
from simgen.errors import InputError
from simgen.view.preview import write_preview
from tests.dataset.clips import events, header, random_events, write_dataset
from tests.dataset.conftest import SIZE, histogram, turned


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(-3, 3), st.floats(0.5, 2))
def test_warped_events_add_up_to_the_warped_count_map(angle, zoom):
    warp = Warp(turned(angle, zoom)[1], np.ones((20, 30), bool))
    seen = random_events(np.random.default_rng(1), header(**SIZE), 900)
    moved = warp.events(seen)
    assert np.array_equal(histogram(moved.to_tonic()), warp.planes(histogram(seen.to_tonic())))
    assert (np.diff(moved.t) >= 0).all()


def test_an_even_field_stays_even_and_raw_events_stay_reachable(rectified):
    valid = rectified.valid()[0]
    assert 0.9 < valid.mean() < 1
    assert np.array_equal(rectified.count_maps()[0, 1], valid)
    raw, moved = rectified.raw().events()[0, 0], rectified.events()[0, 0]
    assert len(raw) == 600
    exact = rectified.rectify_map((0, 0))[raw["y"], raw["x"]][moved["t"]]
    assert np.hypot(*(exact - np.c_[moved["x"], moved["y"]]).T).max() < 1.1 * 0.5**0.5


def test_every_form_of_events_agrees(rectified):
    counts = rectified.count_maps(100, 9000)
    assert np.array_equal(counts[1], histogram(rectified.events(100, 9000)[0, 1]))
    assert np.array_equal(counts[1], next(rectified.count_map_series((0, 1), [(100, 9000)])))
    assert np.array_equal(counts.sum(axis=(1, 2, 3)), rectified.event_counts(100, 9000))
    assert counts[1].sum() == sum(map(len, rectified.event_pieces((0, 1), 100, 9000)))
    assert np.allclose(rectified.voxel_grids(100, 9000).sum(axis=1), counts[:, 1] - counts[:, 0], atol=1e-4)


def test_frames_keep_their_own_clocks_and_are_rectified(rectified):
    assert rectified.frame_times_us.tolist() == [900]
    assert rectified.view_frame_times_us((0, 0)).tolist() == [5, 900, 2000]
    assert rectified.raw().nearest_rgb(1900)[:, 0, 0].tolist() == [[20] * 3, [21] * 3]
    ramp = 8 * turned(0.2, 1.1)[1][..., 0].clip(0, 29) + 9
    assert np.abs(rectified.light_field(0)[0, 1, ..., 2] - ramp * rectified.valid()[1]).max() < 0.7
    assert rectified.t_offset_us == 2**50


def test_a_folder_of_added_clips_is_a_data_set(rectified, source, tmp_path):
    for shard in (rectified, source):
        shear_shard(shard, tmp_path / "set", 1, clip=shard.header.kind)
    assert open_dataset(tmp_path / "set").clips == ["recorded", "simulated"]
    assert verify(tmp_path / "set") == verify(rectified.path.parents[3]) == []
    assert open_dataset(tmp_path / "set").map_splits == {("derived", "train"), ("town", "train")}
    assert summarise(tmp_path / "set").clips_planned == 2
    page = write_preview(tmp_path / "set", tmp_path / "page", start_s=0.002)
    assert "in their frames nearest to 0.0021 s" in page.read_text()
    with pytest.raises(InputError, match="exists already"):
        shear_shard(source, tmp_path / "set", 2, clip="recorded")


def test_a_failed_clip_leaves_nothing_and_a_simulated_set_takes_none(tmp_path):
    with pytest.raises(InputError, match="outside"), add_clip(tmp_path / "a" / "b", header(), {}, [(0, 0)]) as writer:
        writer.add_events((0, 0), events([10**9]))
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match="simulated data set"), add_clip(write_dataset(tmp_path, regions=1), header()):
        pass
