"""A recording is known by its content, so that it never lies in two splits."""

import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen import InputError, Shard
from simgen.dataset.provenance.fingerprints import clip_fingerprints, picture_fingerprints
from simgen.dataset.provenance.leaks import leaks
from simgen.dataset.provenance.lineage import export_above, lineage_of
from simgen.dataset.shear import shear_shard
from simgen.dataset.verify import verify
from simgen.exchange import ImportOptions, Size, import_recordings
from simgen.exchange.export import ExportOptions, export
from simgen.exchange.video import VideoOptions, import_videos
from tests.dataset.clips import Clip, events, full_clip, header, random_events


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    clip = full_clip(4000, {"t_offset_us": 1_700_000_000_123_456}, rows=1, cols=2, width=40, height=30)
    return Shard(clip.write(tmp_path_factory.mktemp("source") / "town_0.h5"))


def exported(shard, out, format_name="npz", *, record=True, **options):
    (folder,) = export(shard.path, format_name, out, ExportOptions(**options))
    if not record:
        (folder / "export.json").unlink()
    return sorted(folder.glob("*/events.*"))


def imported(files, root, **options):
    return Shard(import_recordings(files, root, ImportOptions(grid=(1, len(files)), **options)).shard)


def is_same(one, other):
    return bool(clip_fingerprints(one) & clip_fingerprints(other))


@pytest.mark.parametrize("format_name", ["dsec", "e2vid", "v2e", "numpy"])
def test_one_view_in_another_format_is_known_without_its_record(source, tmp_path, format_name):
    files = exported(source, tmp_path / "x", format_name, record=False, views=[(0, 1)])
    assert is_same(source, imported(files, tmp_path / "back", clip="renamed"))


@settings(max_examples=5)
@given(start_us=st.integers(0, 18_500))
def test_any_tenth_of_a_clip_is_known_without_its_record(source, tmp_path_factory, start_us):
    folder = tmp_path_factory.mktemp("part")
    files = exported(source, folder / "x", record=False, start_s=start_us / 1e6, duration_s=0.002)
    assert is_same(source, imported(files, folder / "back"))


def test_a_recording_is_known_on_another_clock_and_a_sheared_one_by_its_views(source, tmp_path):
    files = exported(source, tmp_path / "x", record=False)[:1]
    assert is_same(source, imported(files, tmp_path / "shifted", time_shifts_s=[0.0123]))
    sheared = Shard(shear_shard(source, tmp_path / "sheared", 3))
    assert lineage_of(sheared) == ("town", (sheared.sha256, source.sha256))
    assert is_same(sheared, imported(exported(sheared, tmp_path / "y", record=False), tmp_path / "back"))


def test_separate_parts_flashes_and_blank_pictures_are_not_the_same(source, tmp_path):
    halves = [
        imported(
            exported(source, tmp_path / f"x{n}", record=False, start_s=n / 100, duration_s=0.01), tmp_path / str(n)
        )
        for n in range(2)
    ]
    assert not is_same(*halves)
    head, flashed = header(rows=1, cols=1, width=64), []
    for seed in range(2):
        flash, rest = events([0] * 64, np.arange(64)), random_events(np.random.default_rng(seed), head, 200)
        flashed.append(Shard(Clip(head, {}, {(0, 0): flash.joined([flash, rest])}).write(tmp_path / f"{seed}.h5")))
    assert not is_same(*flashed)
    assert not picture_fingerprints([np.full((8, 8, 3), (0, 90, 200), np.uint8)])


def test_an_export_comes_back_in_its_split(source, tmp_path):
    files = exported(source, tmp_path / "x")
    back = imported(files, tmp_path / "back", clip="walk")
    assert back.path == tmp_path / "back/shards/train/recorded/walk.h5"
    assert source.sha256 in lineage_of(back).sha256s
    with pytest.raises(InputError, match="town_0 is in the split train, so it cannot be imported as test"):
        imported(files, tmp_path / "other", split="test")
    assert not (tmp_path / "other").exists()


def test_only_our_own_export_record_counts(source, tmp_path):
    (file, _) = exported(source, tmp_path / "x")
    record = file.parent.parent / "export.json"
    text = record.read_text()
    record.write_text(text, encoding="utf-16", newline="\r\n")
    moved = shutil.move(record.parent, tmp_path / "renamed") / "export.json"
    (link := tmp_path / "link.npz").symlink_to(moved.parent / "u0_v0/events.npz")
    assert export_above(link).split == "train"
    moved.write_text(json.dumps([{"id": 1, "annotations": []}]))
    assert export_above(link) is None
    moved.write_text(text[:100])
    with pytest.raises(InputError, match="damaged"):
        export_above(link)


def test_a_recording_is_refused_in_a_second_split_and_found_if_it_is_copied_there(source, tmp_path):
    root, other = tmp_path / "real", tmp_path / "other"
    imported(exported(source, tmp_path / "x", record=False), root, clip="walk", split="train")
    view = exported(source, tmp_path / "y", "e2vid", record=False, views=[(0, 1)], start_s=0.01)
    with pytest.raises(InputError, match=r"walk\.h5: is the same recording as ride"):
        imported(view, root, clip="ride")
    imported(view, root, clip="part", split="train")
    assert verify(root) == []
    imported(view, other, clip="ride")
    shutil.copytree(other, root, dirs_exist_ok=True)
    said = "is in the split train, but the same recording as ride, in test"
    assert verify(root) == [f"{root}/shards/train/recorded/{clip}.h5: {said}" for clip in ("part", "walk")]


@pytest.mark.parametrize(("twin", "is_leak"), [("Town01_Opt", True), ("copy", True), ("port", False)])
def test_one_town_in_two_splits_is_found(tmp_path, twin, is_leak):
    roads = {"Town01": "a" * 64, "copy": "a" * 64, "Town01_Opt": "b" * 64, "port": "c" * 64}
    shards = [
        Shard(full_clip(1, {"map": name, "plan": {"roads_sha256": roads[name]}}, split=split).write(tmp_path / name))
        for name, split in (("Town01", "train"), (twin, "test"))
    ]
    assert ["but in the same town as" in line for line in leaks(shards)] == [True] * is_leak


def test_overlapping_parts_of_a_video_are_one_recording_whatever_the_options(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number, image in enumerate(np.random.default_rng(0).integers(0, 256, (9, 12, 16), np.uint8)):
        cv2.imwrite(str(frames / f"{number}.png"), image)

    def bring(source, clip, split, **options):
        import_videos([source], tmp_path / "out", VideoOptions(clip, split, fps=4, interpolate=False, **options))

    bring(frames, "first", "train", duration_s=1)
    bring(frames, "second", "test", start_s=1)
    copy = shutil.copytree(frames, tmp_path / "renamed")
    with pytest.raises(InputError, match=r"first\.h5: is the same recording as small"):
        bring(copy, "small", "val", start_s=0.25, duration_s=0.5, size=Size(8, 6), frames=False)


def test_recordings_that_have_only_one_event_of_a_hot_pixel_differ(tmp_path):
    for split, t_us in ("train", 10_000), ("test", 720_000):
        (file := tmp_path / f"{split}.csv").write_text(f"t_us,x,y,p\n{t_us},3,3,1\n")
        imported([file], tmp_path / "parked", split=split)
    assert verify(tmp_path / "parked") == []
