import configparser
import json
import tracemalloc

import cv2
import h5py
import numpy as np
import pytest

from simgen import Shard, open_dataset
from simgen.cli import main
from simgen.dataset.shear import shear_shard
from simgen.exchange import open_recordings
from simgen.exchange.formats import EXPORT_FORMATS
from simgen.lightfield import find_scenes
from tests.dataset.clips import Clip, full_clip, header, pose_at, random_events, write_dataset
from tests.exchange.files import EPOCH_US, imported_rows, rows, run_import

EVENT_FORMATS = [name for name, row in EXPORT_FORMATS.items() if row.content == "events"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def clip():
    return full_clip(attributes={"t_offset_us": EPOCH_US})


@pytest.fixture(scope="module")
def shard(clip, tmp_path_factory):
    return Shard(clip.write(tmp_path_factory.mktemp("export") / "clip.h5"))


def export(source, format_name, out, *options):
    assert main(["export", str(source), "--format", format_name, "--out", str(out), *options]) == 0
    return out / "train" / "town_0"


def refusal(capsys, source, out, *options, status=2):
    capsys.readouterr()
    assert main(["export", str(source), "--out", str(out), *options]) == status
    (line,) = capsys.readouterr().err.splitlines()
    return line


def true_rows(clip, view, start_us=0, end_us=2**62):
    offset_us = clip.attributes.get("t_offset_us", 0)
    return [(t + offset_us, x, y, p) for t, x, y, p in rows(clip.events[view]) if start_us <= t < end_us]


def one_view(count, duration_us, **attributes):
    head = header(rows=1, cols=1, duration_us=duration_us)
    return Clip(head, attributes, {(0, 0): random_events(np.random.default_rng(0), head, count)})


@pytest.mark.parametrize("format_name", EVENT_FORMATS)
def test_chosen_views_and_times_come_back_exactly(clip, shard, tmp_path, out, format_name):
    folder = export(shard.path, format_name, out, "--view=0,0..1", "--start=0.0025", "--duration=0.015")
    files = sorted(folder.glob("*/events.*"), reverse=True)
    back = run_import(tmp_path / "back", *files, "--grid=1x2", "--whole")
    assert (back.header.width, back.header.height) == (12, 8)
    for view in (0, 0), (0, 1):
        assert imported_rows(back, view) == true_rows(clip, view, 2500, 17_500)


@pytest.fixture(scope="module")
def extremes(tmp_path_factory):
    """A clip past 32 bits, and one that takes several pieces."""
    clips = one_view(900, 2**32 + 50_000_000), one_view(90_000, 50_000, t_offset_us=7)
    assert clips[0].events[0, 0].t[-1] > 2**32
    return [(clip, clip.write(tmp_path_factory.mktemp("extreme") / "clip.h5")) for clip in clips]


@pytest.mark.parametrize("format_name", EVENT_FORMATS)
def test_long_and_busy_clips_come_back_exactly(extremes, tmp_path, format_name):
    for number, (clip, path) in enumerate(extremes):
        (file,) = export(path, format_name, tmp_path / f"out{number}").glob("*/events.*")
        (recording,) = open_recordings(file)
        found = np.concatenate([piece.to_tonic() for piece in recording.events()])
        found["t"] -= clip.attributes.get("t_offset_us", 0)
        assert np.array_equal(found, clip.events[0, 0].to_tonic())


def test_dv_processing_reads_aedat4(clip, shard, out):
    dv = pytest.importorskip("dv_processing")
    reader = dv.io.MonoCameraRecording(str(export(shard.path, "aedat4", out) / "u1_v2" / "events.aedat4"))
    assert reader.getEventResolution() == (12, 8)
    assert reader.getEventsTimeRange(0, 2**62).numpy().tolist() == true_rows(clip, (1, 2))


@pytest.mark.parametrize("count", [0, 1, 10_000, 10_001, 35_000])
def test_dv_processing_finds_any_span_through_the_table_of_packets(tmp_path, out, count):
    dv = pytest.importorskip("dv_processing")
    clip = one_view(count, 50_000)
    reader = dv.io.MonoCameraRecording(
        str(export(clip.write(tmp_path / "a.h5"), "aedat4", out) / "u0_v0/events.aedat4")
    )
    assert reader.getCameraName() == "simgen_u0_v0"
    if count:
        assert reader.getTimeRange() == tuple(clip.events[0, 0].t[[0, -1]])
    for span_us in (0, 9000), (14_000, 31_000), (45_000, 50_000):
        found = reader.getEventsTimeRange(*span_us)
        assert (found.numpy().tolist() if found else []) == true_rows(clip, (0, 0), *span_us)


def test_tonic_reads_dsec(clip, shard, out):
    tonic = pytest.importorskip("tonic")
    folder = export(shard.path, "dsec", out, "--view=1,2")
    (folder / "u1_v2").rename(folder / "events_left")
    dsec = object.__new__(tonic.datasets.DSEC)  # Its constructor downloads.
    vars(dsec).update(location_on_system=folder.parent, recording_selection=[folder.name], target_selection=[])
    vars(dsec).update(data_selection=["events_left"], transform=None, target_transform=None, transforms=None)
    (data,), _ = dsec[0]
    assert data["events_left"][list("txyp")].tolist() == true_rows(clip, (1, 2))
    assert data["ms_to_idx"].tolist() == [np.sum(clip.events[1, 2].t < 1000 * ms) for ms in range(22)]


def test_tonic_makes_our_count_maps_from_numpy(shard, out):
    tonic = pytest.importorskip("tonic")
    events = np.load(export(shard.path, "numpy", out) / "u0_v1" / "events.npy")
    assert events.dtype == tonic.io.events_struct
    (frame,) = tonic.transforms.ToFrame((12, 8, 2), event_count=len(events))(events)
    assert np.array_equal(frame, shard.count_maps(views=[(0, 1)])[0])


def test_files_have_their_tools_types_and_layout(tmp_path):
    clip = one_view(9, 5000, t_offset_us=2_000_000)
    path, expected = clip.write(tmp_path / "clip.h5"), true_rows(clip, (0, 0))
    with h5py.File(export(path, "dsec", tmp_path / "dsec") / "u0_v0" / "events.h5") as file:
        assert [file["events"][name].dtype for name in "txyp"] == ["u4", "u2", "u2", "u1"]
        assert (file["ms_to_idx"].dtype, file["t_offset"].shape, file["t_offset"][()]) == ("u8", (), 2_000_000)
    with h5py.File(export(path, "v2e", tmp_path / "v2e") / "u0_v0" / "events.h5") as file:
        assert (list(file), file["events"].dtype, file["events"].compression) == (["events"], "u4", "gzip")
        assert list(map(tuple, file["events"][:].tolist())) == expected
    text = (export(path, "e2vid", tmp_path / "e2vid") / "u0_v0" / "events.txt").read_text()
    assert text == "12 8\n" + "".join(f"2.{t % 10**6:06} {x} {y} {p}\n" for t, x, y, p in expected)


@pytest.mark.parametrize("format_name", EVENT_FORMATS)
def test_a_silent_view_gives_a_file(tmp_path, out, format_name):
    (file,) = export(one_view(0, 5000).write(tmp_path / "clip.h5"), format_name, out).glob("*/events.*")
    assert file.stat().st_size


def test_count_maps_and_pictures_of_whole_windows(clip, shard, tmp_path):
    options = ["--view=u1_v0", "--start=0.001", "--window-ms=6"]
    counts, pictures = (export(shard.path, name, tmp_path / name, *options) / "u1_v0" for name in ("counts", "png"))
    assert (counts / "timestamps.txt").read_text().split() == [f"1643243628.{738093 + 6000 * n}" for n in range(3)]
    assert len(list(counts.glob("*.npy"))) == len(list(pictures.glob("*.png"))) == 3
    expected = np.zeros((2, 8, 12), int)
    for _, x, y, p in true_rows(clip, (1, 0), 13_000, 19_000):
        expected[p, y, x] += 1
    assert np.array_equal(np.load(counts / "000002.npy"), expected)
    blue, _, red = cv2.split(cv2.imread(str(pictures / "000002.png")).astype(int))
    assert np.array_equal(np.sign(red - blue), np.sign(expected[1] - expected[0]))


def test_a_sheared_clip_gives_its_views_or_raw_events_with_a_map(clip, shard, tmp_path):
    sheared = Shard(shear_shard(shard, tmp_path / "sheared", 1, clip="town_0"))
    folder = export(sheared.path, "dsec", tmp_path / "views", "--view=0,0")
    with h5py.File(folder / "u0_v0" / "events.h5") as file:
        assert np.array_equal(file["events/x"], sheared.events()[0, 0]["x"])
    camera = json.loads((folder / "export.json").read_text())["views"]["u0_v0"]
    assert camera["K"] == sheared.calibration().intrinsics[0, 0].tolist()
    folder = export(sheared.path, "dsec", tmp_path / "raw", "--view=0,0", "--raw") / "u0_v0"
    with h5py.File(folder / "events.h5") as file, h5py.File(folder / "rectify_map.h5") as maps:
        assert np.array_equal(file["events/x"], clip.events[0, 0].x)
        assert maps["rectify_map"][3, 5].tolist() == [6, 4]


def test_raw_events_of_a_clip_without_maps_get_one_that_moves_nothing(shard, out):
    with h5py.File(export(shard.path, "dsec", out, "--view=0,0", "--raw") / "u0_v0" / "rectify_map.h5") as maps:
        assert maps["rectify_map"].dtype == "f4"
        assert maps["rectify_map"][:].tolist() == [[[x, y] for x in range(12)] for y in range(8)]


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """A 5x5 light field whose upper half has a disparity of 1 px, and its lower half of 2 px."""
    clip = Clip(header(rows=5, cols=5, width=64, height=48), {}, pose_times_us=[0])
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8), (96, 80))
    rgb, disparity = np.empty((5, 5, 48, 64, 3), np.uint8), np.repeat([1, 2], 24)[:, None] * np.ones(64)
    for u, v in np.ndindex(5, 5):
        for px, band in (1, slice(None)), (2, slice(24 - 2 * (u - 2), None)):
            rgb[u, v, band] = texture[8 + px * (u - 2) :, 8 + px * (v - 2) :][:48, :64][band]
    depth_m = (clip.rig.intrinsics()[0, 0, 0, 0] * 0.05 / disparity).astype(np.float32)
    clip.frames[0], clip.label_views = (rgb, {"depth": depth_m[None]}), np.array([[2, 2]])
    return Shard(clip.write(tmp_path_factory.mktemp("steps") / "clip.h5")), disparity


def test_convert_reads_hci_folders_with_the_right_disparity(steps, tmp_path, out):
    shard, disparity = steps
    export(shard.path, "hci", out)
    assert main(["convert", str(out), "--scales=2", "--out", str(tmp_path / "benchmark")]) == 0
    (scene,) = find_scenes([tmp_path / "benchmark"])
    field = scene.load()
    assert scene.split == "train" and np.array_equal(field.views, shard.light_field(0))
    assert field.disparity == pytest.approx(disparity, abs=1e-3)


@pytest.mark.parametrize("shear_px", [0, -1])
def test_hci_parameters_tie_depth_to_disparity(steps, tmp_path, out, shear_px):
    path = shear_shard(steps[0], tmp_path / "sheared", shear_px, clip="town_0") if shear_px else steps[0].path
    folder = export(path, "hci", out, "--view=1..3,1..3") / "town_0_000"
    parser = configparser.ConfigParser()
    parser.read(folder / "parameters.cfg")
    stated = {key: float(value) for part in ("intrinsics", "extrinsics") for key, value in parser[part].items()}
    width, height = int(stated["image_resolution_x_px"]), int(stated["image_resolution_y_px"])

    def read_pfm(name):
        kind, size, scale, data = (folder / f"gt_{name}_lowres.pfm").read_bytes().split(b"\n", 3)
        assert (kind, size.decode(), float(scale)) == (b"Pf", f"{width} {height}", -1)
        return np.frombuffer(data, "<f4").reshape(height, width)[::-1]

    disparity, depth_m = read_pfm("disp"), read_pfm("depth")
    focal_px = stated["focal_length_mm"] * max(width, height) / stated["sensor_size_mm"]
    from_depth = stated["baseline_mm"] / 1000 * focal_px * (1 / depth_m - 1 / stated["focus_distance_m"])
    assert from_depth == pytest.approx(disparity, abs=1e-4) and stated["baseline_mm"] == pytest.approx(50)
    centre, corner = (cv2.imread(str(folder / f"input_Cam00{number}.png")) for number in (4, 8))
    for y, px in (10, 1 + shear_px), (35, 2 + shear_px):
        assert disparity[y, 20] == pytest.approx(px, abs=1e-4)
        assert np.array_equal(centre[y, 20:30], corner[y - px, 20 - px : 30 - px])
    assert [stated[f"center_cam_{axis}_m"] for axis in "xyz"] == pytest.approx(pose_at(0)[:3, 3])
    assert [stated[f"center_cam_r{axis}_rad"] for axis in "xyz"] == pytest.approx([np.pi / 2, 0, -np.pi / 2])


def test_a_data_set_resumes_and_nothing_is_overwritten(tmp_path, out, capsys):
    data = write_dataset(tmp_path / "data", regions=1)
    file = export(data, "numpy", out, "--split=train") / "u0_v0" / "events.npy"
    assert not (out / "test").exists()
    written = file.stat().st_ino
    record = json.loads((path := file.parents[1] / "export.json").read_text())
    assert (record.pop("map"), record.pop("ancestors")) == ("town", [])
    path.write_text(json.dumps(record))  # As 0.3.0 wrote it.
    export(data, "numpy", out)
    assert file.stat().st_ino == written and (out / "test" / "port_0" / "u1_v2" / "events.npy").exists()
    assert "never overwritten" in refusal(capsys, data, out, "--format=numpy", "--start=0.01")
    assert np.array_equal(np.load(file), open_dataset(data)["town_0"].events()[0, 0])


def test_a_damaged_shard_leaves_nothing(clip, tmp_path, out, capsys):
    path = clip.write(tmp_path / "clip.h5")
    with h5py.File(path) as file:
        offset = file["events/u1_v2/x"].id.get_chunk_info(0).byte_offset
    data = bytearray(path.read_bytes())
    data[offset + 20] ^= 1
    path.write_bytes(data)
    assert str(path) in refusal(capsys, path, out, "--format=dsec", status=1)
    assert not out.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--format=dsek", "did you mean dsec"),
        ("--format=dsec --view=2,0", "no events for view (2, 0)"),
        ("--format=dsec --view=left", "write ROW,COL"),
        ("--format=dsec --start=1", "before --start 1"),
        ("--format=dsec --duration=0", "--duration must be"),
        ("--format=dsec --window-ms=5", "no effect"),
        ("--format=dsec --rate=5", "only on prophesee, coco, dsec with --pair"),
        ("--format=numpy --pair 0,0 0,1", "--pair has no effect on the format numpy, only on dsec"),
        ("--format=dsec --pair 0,0 0,0", "two different views"),
        ("--format=dsec --pair 0,0 right", "--pair right: write"),
        ("--format=dsec --pair 0,2 0,1", "give --pair 0,1 0,2"),
        ("--format=dsec --pair 0,0 0,1 --rate=7", "has no depth at 7 Hz"),
        ("--format=coco", "has no boxes; add it with `simgen label DATA --rate 10 --labels boxes"),
        ("--format=tum --start=0.001 --duration=0.001", "no pose in that span"),
        ("--format=png", "0 windows of 33 ms"),
        ("--format=hci --view=0,0 --view=1,1", "whole rectangle"),
        ("--format=hci --start=0.001 --duration=0.001", "no key frame"),
    ],
)
def test_wrong_options_are_refused(shard, out, capsys, options, cause):
    assert cause in refusal(capsys, shard.path, out, *options.split())
    assert not out.exists()


def test_memory_is_flat_at_ten_times_the_length(tmp_path):
    path = one_view(1_500_000, 1_000_000).write(tmp_path / "clip.h5")
    for format_name in "dsec", "numpy":
        peaks = []
        for duration_s in 0.1, 1:
            tracemalloc.start()
            export(path, format_name, tmp_path / f"{format_name}{duration_s}", f"--duration={duration_s}")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert peaks[1] < 1.5 * peaks[0]
