"""Rectified and sheared clips, frames per view, and folders that take such clips."""

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.calibration.pixels import on_sensor, pixel_grid
from simgen.dataset.format.warp import Warp
from simgen.dataset.read.dataset import open_dataset
from simgen.dataset.read.shard import Shard
from simgen.dataset.shear import Area, common_area, shear_shard
from simgen.dataset.summary import summarise
from simgen.dataset.verify import verify
from simgen.dataset.write.collection import add_clip
from simgen.errors import DamagedDataError, InputError
from simgen.files.checksums import sha256_of
from simgen.view.preview import write_preview
from tests.dataset.clips import events, full_clip, header, random_events, reseal, write_dataset

SIZE = {"width": 30, "height": 20}


def turned(angle, zoom):
    """The two maps of a turn and zoom about the image's centre."""
    centre, grid = np.array([14.5, 9.5]), pixel_grid(20, 30)
    matrix = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return [((grid - centre) @ m.T + centre).astype(np.float32) for m in (matrix, np.linalg.inv(matrix))]


def histogram(found):
    counts = np.zeros((2, 20, 30), int)
    np.add.at(counts, (found["p"].astype(int), found["y"], found["x"]), 1)
    return counts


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


@pytest.mark.parametrize("shear_px", [-2, 0, 3])
def test_a_shear_moves_everything_and_adds_to_disparity(source, tmp_path, shear_px):
    sheared = Shard(shear_shard(source, tmp_path, shear_px))
    valid = sheared.valid()
    assert (valid == valid[0]).all() and valid[0].sum() == (30 - 2 * abs(shear_px)) * (20 - abs(shear_px))
    for read in (
        lambda shard: np.moveaxis(shard.count_maps(), 1, -1),
        lambda shard: shard.rgb(1),
        lambda shard: shard.labels("depth", 1),
        lambda shard: shard.labels("flow", 1),
    ):
        for (u, v), before, after in zip(source.header.views, read(source), read(sheared), strict=True):
            expected = np.roll(before, (-shear_px * (u - 1), -shear_px * (v - 1)), (0, 1))
            assert np.array_equal(after[valid[0]], expected[valid[0]])
            assert not np.nan_to_num(after[~valid[0]]).any()

    intrinsics, offsets_m = sheared.calibration()
    pixels = np.einsum("uvij,uvj->uvi", intrinsics, [0.3, 0.1, 4] - offsets_m) / 4
    disparity_px = intrinsics[0, 0, 0, 0] * 0.05 / 4 + shear_px
    assert np.allclose([-np.diff(pixels[0, :, 0]).mean(), -np.diff(pixels[:, 0, 1]).mean()], disparity_px)
    assert (sheared.header.kind, sheared.shear_px) == ("derived", shear_px)
    assert sheared.attributes["parent"]["sha256"] == sha256_of(source.path)
    assert sheared.attributes["sources"] == [{"name": "a", "licence": "MIT"}]


@pytest.mark.parametrize(("first", "second"), [(1, 2), (3, -3), (-1, 3)])
def test_shearing_twice_adds_up(source, tmp_path, first, second):
    twice = Shard(shear_shard(Shard(shear_shard(source, tmp_path, first)), tmp_path, second))
    once = Shard(shear_shard(source, tmp_path, first + second))
    assert twice.shear_px == first + second
    assert np.array_equal(twice.count_maps(), once.count_maps())
    assert np.allclose(twice.calibration().intrinsics, once.calibration().intrinsics)


def test_shears_can_share_an_area(source, rectified, tmp_path):
    area = common_area(source.header, [-2, 1])
    assert area == Area(2, 1, 28, 18)
    assert Shard(shear_shard(source, tmp_path, 1, area=area)).valid().sum() == 6 * 26 * 17
    sheared = Shard(shear_shard(rectified, tmp_path, 2, clip="real"))
    assert np.array_equal(sheared.count_maps()[0, ..., 2:], rectified.count_maps()[0, ..., :-2])
    for shear_px, words in ((15, "no common area"), (0.5, "whole pixels")):
        with pytest.raises(InputError, match=words):
            shear_shard(source, tmp_path, shear_px)


def test_a_damaged_source_is_not_sheared(tmp_path):
    path = full_clip().write(tmp_path / "a.h5")
    with h5py.File(path) as file:
        offset = file["events/u0_v0/x"].id.get_chunk_info(0).byte_offset
    data = np.fromfile(path, np.uint8)
    data[offset + 20] ^= 1
    data.tofile(path)
    with pytest.raises(DamagedDataError, match="SHA-256"):
        shear_shard(Shard(path), tmp_path / "out", 1)


def test_verify_finds_maps_that_disagree(source, tmp_path):
    path = shear_shard(source, tmp_path, 1)
    with h5py.File(path, "r+") as file:
        file["calibration/rectify_map"][0, 0] += 9
    reseal(path)
    assert "not each other's inverse" in verify(path)[0]
