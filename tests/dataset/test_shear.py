"""Rectified and sheared clips, frames per view, and folders that take such clips."""

import h5py
import numpy as np
import pytest

from simgen.dataset.read.shard import Shard
from simgen.dataset.shear import Area, common_area, shear_shard
from simgen.dataset.verify import verify
from simgen.errors import DamagedDataError, InputError
from simgen.files.checksums import sha256_of
from tests.dataset.clips import full_clip, reseal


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
