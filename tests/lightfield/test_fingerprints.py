import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from simgen.cli import main
from simgen.lightfield import FingerprintIndex, find_scenes, scene_fingerprints
from simgen.lightfield.field import central_ranges
from simgen.lightfield.fingerprints import sketches_of, view_fingerprints
from tests.lightfield.fields import convert, plane, write_drives, write_npy, write_views

VIEWS = plane(5, 5, 42, 51)
DEEP = np.uint16(VIEWS * 256.0 + np.random.default_rng(0).integers(0, 256, VIEWS.shape))


def is_same(one, other):
    return FingerprintIndex([(view_fingerprints(one), "one")]).find(view_fingerprints(other)) == ["one"]


def index_of(source):
    return FingerprintIndex((scene_fingerprints(scene), scene.name) for scene in find_scenes(source))


@pytest.mark.parametrize("views", [VIEWS, DEEP])
def test_a_scene_is_recognised_in_every_format(tmp_path, views):
    write_npy(tmp_path / "in/a.npy", views)
    write_npy(tmp_path / "in/b.npy", plane(5, 5, 42, 51, seed=1))
    write_views(tmp_path / "copies/png", views)
    savemat(tmp_path / "copies/doubles.mat", {"LF": views / np.iinfo(views.dtype).max})
    for format_ in ("simgen", "basiclfsr", "epit"):
        assert convert(tmp_path / "in/a.npy", "--views", 3, "--format", format_, out=tmp_path / "copies" / format_) == 0
    index = index_of(tmp_path / "in")
    assert [index.find(scene_fingerprints(scene)) for scene in find_scenes(tmp_path / "copies")] == [["a"]] * 5


def test_a_key_frame_is_recognised_once_centred_or_exported(tmp_path):
    index = index_of(write_drives(tmp_path / "drives"))
    assert convert(tmp_path / "drives", "--views", 3, out=tmp_path / "copies/benchmark") == 0
    assert main(["export", str(tmp_path / "drives"), "--format", "hci", "--out", str(tmp_path / "copies/hci")]) == 0
    copies = find_scenes(tmp_path / "copies")
    assert len(copies) == 8
    for scene in copies:
        found = index.find(scene_fingerprints(scene))
        assert scene.name in found and {name[:4] for name in found} == {scene.name[:4]}
        assert index.find(view_fingerprints(scene.load().views)) == [scene.name]


@given(st.integers(2, 10), st.data())
def test_the_grid_may_be_cut_and_reordered_and_the_views_cropped(side, data):
    views = plane(side, side, 48, 64, seed=side)
    rows, cols = central_ranges((side, side), data.draw(st.integers(1, side)), "")
    top, bottom, left, right = (data.draw(st.integers(0, 7)) for _ in range(4))
    copy = views[rows.start : rows.stop, cols.start : cols.stop, top : 48 - bottom, left : 64 - right]
    copy = np.flip(copy, tuple(data.draw(st.sets(st.integers(0, 1)))))
    assert is_same(views, copy.swapaxes(0, 1) if data.draw(st.booleans()) else copy)


def test_a_corner_of_the_grid_is_recognised():
    assert is_same(VIEWS, VIEWS[:2, :2]) and is_same(VIEWS[3:, :1] / 255, VIEWS)


def test_fewer_views_are_read_of_a_large_scene(tmp_path, monkeypatch):
    monkeypatch.setattr("simgen.lightfield.fingerprints._MAX_PIXELS", 24 * 42 * 51)
    (scene,) = find_scenes(write_views(tmp_path, VIEWS))
    assert scene_fingerprints(scene) == view_fingerprints(VIEWS[1:4, 1:4]) | {scene.reader.sha256()}


def test_bit_depth_does_not_matter():
    assert is_same(DEEP, np.uint8(DEEP >> 8)) and is_same(np.uint8(np.rint(DEEP / 257)), DEEP)
    assert is_same(DEEP / 65535, np.uint8(DEEP / 65535 * 255)) and is_same(VIEWS, np.uint16(VIEWS) << 8)


def test_different_scenes_differ_even_under_one_sky():
    scenes = [plane(1, 1, 64, 64, seed=seed) for seed in range(40)]
    for views in scenes[:20]:
        views[:, :, :32] = scenes[0][:, :, :32]
    for views in scenes[20:]:
        views[:, :, :52] = 0
    assert not view_fingerprints(np.zeros_like(VIEWS)) and not view_fingerprints(np.full_like(VIEWS, 255))
    scenes += [plane(1, 1, 3, 2), plane(1, 1, 3, 2, seed=1)]
    index = FingerprintIndex((view_fingerprints(views), number) for number, views in enumerate(scenes))
    assert [index.find(view_fingerprints(views)) for views in scenes] == [[number] for number in range(len(scenes))]


def test_different_scenes_of_plain_shapes_or_dark_specks_differ():
    y, x = np.mgrid[:64, :64]
    boxes = [(abs(x - 30) < side) & (abs(y - 30) < side + 3) for side in (9, 12, 15)]
    stripes = [x // width % 2 for width in (9, 10)]
    specks = np.random.default_rng(0).random((3, 64, 64)) < 0.004
    scenes = [np.dstack([np.uint8(200 * image)] * 3)[None, None] for image in (*boxes, *stripes, *specks)]
    index = FingerprintIndex((view_fingerprints(views), number) for number, views in enumerate(scenes))
    assert [index.find(view_fingerprints(views)) for views in scenes] == [[number] for number in range(len(scenes))]


def test_stored_fingerprints_stay_valid():
    views = np.uint8(np.arange(9 * 9 * 3) ** 3 % 251).reshape(1, 1, 9, 9, 3)
    assert sketches_of([views]) == {"~0c6912a70f52a41979dee58598f2b7c8"}
