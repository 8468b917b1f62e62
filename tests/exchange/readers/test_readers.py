"""Each format gives back exactly what was written, and a bad file gives one line that names it."""

import sqlite3
import struct
import tracemalloc
import zipfile
from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.dataset.verify import verify
from simgen.errors import InputError
from simgen.exchange import open_recordings
from simgen.exchange.readers.time_units import to_microseconds
from tests.dataset.clips import events
from tests.exchange import files
from tests.exchange.files import EPOCH_US, HEIGHT, WIDTH, imported_rows, refusal, rows, run_import, sample, seconds


def write_bag(path, found, frames=(), **options):
    return files.write_bag(path, {"/dvs": found}, frames, **options)


def write_structured(path, found):
    np.save(path, found.to_tonic())
    return path


def write_faery(path, found):
    dtype = [("t", "<u8"), ("x", "<u2"), ("y", "<u2"), (("p", "on"), "?")]
    np.save(path, np.rec.fromarrays([found.t, found.x, found.y, found.p], dtype))
    return path


def write_table(path, found):
    np.save(path, np.asfortranarray(np.c_[found.t / 1e6, found.x, found.y, 2.0 * found.p - 1]))
    return path


def write_archive(path, found):
    np.savez_compressed(path, x=found.x, y=found.y, t=found.t * 1000, p=found.p > 0)
    return path


def write_zip(path, found):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(files.write_text(path.with_suffix(".txt"), found), "events.txt")
    return path


WRITERS = {
    "a.aedat4": files.write_aedat4,
    "a.h5": files.write_dsec,
    "a.txt": files.write_text,
    "a.zip": write_zip,
    "a.npy": write_structured,
    "faery.npy": write_faery,
    "table.npy": write_table,
    "a.npz": write_archive,
    "a.bag": write_bag,
    "dv.bag": partial(write_bag, package="dv_ros_msgs"),
    "ros2": write_bag,
    "ros2-aligned": partial(write_bag, package="dv_ros_msgs", frame_id=""),
}


@pytest.mark.parametrize("name", WRITERS)
def test_times_since_1970_come_back_exactly(tmp_path, name):
    shard = run_import(tmp_path / "out", WRITERS[name](tmp_path / name, sample()))
    assert imported_rows(shard) == rows(sample())
    assert (shard.header.kind, shard.header.width, shard.header.height) == ("recorded", WIDTH, HEIGHT)
    assert str(tmp_path) not in str(shard.attributes)
    assert verify(tmp_path / "out") == []


@pytest.mark.parametrize("name", [name for name in WRITERS if "." in name])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_or_empty_file_is_named(tmp_path, capsys, name, kept):
    path = WRITERS[name](tmp_path / name, sample())
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"\n", 500) - 2] if kept and name == "a.txt" else data[: int(len(data) * kept)])
    line = refusal(capsys, tmp_path / "out", path)
    assert name in line and ("truncated" if kept else "empty") in line


def test_an_aedat4_that_was_never_closed_is_read_only_if_its_packets_are_whole(tmp_path, capsys):
    path = files.write_aedat4(tmp_path / "a.aedat4", sample())
    data = path.read_bytes()
    place = next(n for n in range(18, 80) if len(data) / 2 < struct.unpack_from("<q", data, n)[0] < len(data))
    unclosed = (data[:place] + struct.pack("<q", -1) + data[place + 8 :])[: struct.unpack_from("<q", data, place)[0]]
    path.write_bytes(unclosed[:-9])
    assert "truncated" in refusal(capsys, tmp_path / "out", path)
    path.write_bytes(unclosed)
    assert imported_rows(run_import(tmp_path / "out", path)) == rows(sample())


@pytest.mark.parametrize("compression", ["NONE", "LZ4_HIGH", "ZSTD"])
def test_aedat4_in_any_compression_is_read_and_any_damage_is_one_line(tmp_path, compression):
    dv, path = pytest.importorskip("dv_processing"), tmp_path / "a.aedat4"
    config = dv.io.MonoCameraWriter.EventOnlyConfig("a", (WIDTH, HEIGHT), getattr(dv.CompressionType, compression))
    files.fill_aedat4(dv.io.MonoCameraWriter(str(path), config), sample(20))
    assert imported_rows(run_import(tmp_path / "out", path)) == rows(sample(20))
    data, refusals = path.read_bytes(), []
    for place in range(data.index(b"</dv>"), len(data), 3):
        path.write_bytes(data[:place] + b"\xff" + data[place + 1 :])
        try:
            list(open_recordings(path)[0].events())
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 5 and not any("\n" in line for line in refusals)


@pytest.mark.parametrize("name", ["a.aedat4", "a.bag", "ros2"])
@pytest.mark.parametrize("shape", [(HEIGHT, WIDTH), (HEIGHT, WIDTH, 3)])
def test_frames_come_along(tmp_path, name, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    frames = [(EPOCH_US - 500, image * 0), (EPOCH_US + 700, image)]
    shard = run_import(tmp_path / "out", WRITERS[name](tmp_path / name, sample(), frames))
    assert shard.frame_times_us.tolist() == [700]
    assert (shard.rgb(0)[0] == np.atleast_3d(image)).all()


def test_v2e_files_and_listed_images_keep_their_clock_and_frames(tmp_path):
    found, image = sample(start_us=3811), np.full((HEIGHT + 2, WIDTH + 1), 9, np.uint8)
    cv2.imwrite(str(tmp_path / "frame 1.png"), image)
    (tmp_path / "images.txt").write_bytes(b"\xef\xbb\xbf# t name\r\n0.001\tframe 1.png\r\n")
    for path in (
        files.write_v2e(tmp_path / "a.h5", found, [(1000, image)]),
        files.write_text(tmp_path / "events.txt", found, ""),
    ):
        shard = run_import(tmp_path / f"out{path.suffix}", path)
        assert (shard.t_offset_us, shard.header.width, shard.frame_times_us.tolist()) == (0, WIDTH + 1, [1000])
        assert imported_rows(shard) == rows(found)


TEXTS = {
    "tabs": ("", "{s}\t{x}\t{y}\t{p}\r\n"),
    "old mac": ("\ufeff", "{s}, {x}, {y}, {p}\r"),
    "comments": ("# made by hand\n\nMy events\n", " {s}  {x} {y} {signed}  # one\n\n"),
    "spreadsheet": ("time;x;y;polarity\n;;;\n", "{comma};{x};{y};{truth}\n"),
    "quoted": ('"t","x","y","p"\n', '"{s}","{x}","{y}","{p}"\n'),
    "named": (",x,y,p,Timestamp [us]\n", "7,{x},{y},{p},{t}\n"),
    "named in a comment": ("# t_ns y x p\n", "{t}000 {y} {x} {p}\n"),
    "v2e": ("# Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0)\n", "{s} {x} {y} {p} 1\n"),
    "savetxt": ("", "{number:.18e} {x:.18e} {y:.18e} {p:.18e}\n"),
}


@pytest.mark.parametrize("style", TEXTS)
def test_text_reads_the_same_however_it_is_saved(tmp_path, style):
    (text, line), found = TEXTS[style], sample(20, 1234)
    for t, x, y, p in rows(found):
        forms = {"s": seconds(t), "comma": seconds(t).replace(".", ","), "number": t / 1e6}
        text += line.format(t=t, x=x, y=y, p=p, signed=2 * p - 1, truth=["FALSE", "TRUE"][p], **forms)
    (tmp_path / "a.csv").write_text(text.rstrip(), newline="")
    assert imported_rows(run_import(tmp_path / "out", tmp_path / "a.csv")) == rows(found)


@pytest.mark.parametrize("order", ["xypt", "xytp", "ptxy", "pxyt", "xtyp"])
def test_the_advice_on_columns_and_units_gives_the_right_events(tmp_path, capsys, order):
    path, found = tmp_path / "a.csv", sample(start_us=0)
    np.savetxt(path, np.transpose([getattr(found, name) for name in order]), "%d", ",")
    assert f"give --columns {order}," in refusal(capsys, tmp_path / "out", path)
    assert "--time-unit" in refusal(capsys, tmp_path / "out", path, "--columns", order)
    assert imported_rows(run_import(tmp_path / "out", path, "--columns", order, "--time-unit", "us")) == rows(found)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0.1 1 1 1", "time runs backwards at event 2"),
        ("0.6 40 1 1", "outside the 40x30 sensor"),
        ("0.6 1 -1 1", "outside the 40x30 sensor"),
        ("0.6 65537 1 1", "outside the 40x30 sensor"),
        ("0.6 1.5 1 1", "whole pixel"),
        ("0.6 1 1 2", "polarity"),
        ("nan 1 1 1", "not a usable time"),
        ("0.6 1 one 1", "line 3 is not an event"),
        ("1643243628.7 1 1 1", "over the limit of 24 hours"),
    ],
)
def test_bad_events_are_named(tmp_path, capsys, line, cause):
    (tmp_path / "a.txt").write_text(f"40 30\n0.5 1 1 1\n{line}\n")
    message = refusal(capsys, tmp_path / "out", tmp_path / "a.txt")
    assert "a.txt" in message and cause in message


@pytest.mark.parametrize("cell", ["n/a", "#DIV/0!", "about 0.1", "NaN"])
def test_a_bad_first_event_is_not_taken_for_a_heading(tmp_path, capsys, cell):
    (tmp_path / "a.csv").write_text(f"t,x,y,p\n{cell},1,2,0\n0.2,1,2,1\n")
    assert cell.lower() in refusal(capsys, tmp_path / "out", tmp_path / "a.csv").lower()


def test_a_ros2_bag_from_before_iron_needs_no_definitions(tmp_path):
    path = write_bag(tmp_path / "bag", sample(), [(EPOCH_US, np.full((HEIGHT, WIDTH), 7, np.uint8))])
    with closing(sqlite3.connect(path / "bag.db3")) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("ALTER TABLE topics DROP COLUMN type_description_hash")
        database.execute("UPDATE schema SET schema_version = 3")
    shard = run_import(tmp_path / "out", path)
    assert imported_rows(shard) == rows(sample()) and (shard.rgb(0) == 7).all()


def test_an_mcap_bag_is_read_as_a_folder_or_a_file_and_refused_when_cut(tmp_path, capsys):
    folder = write_bag(tmp_path / "mcap", sample(), [(EPOCH_US, np.full((HEIGHT, WIDTH), 7, np.uint8))])
    file = folder / "mcap.mcap"
    for number, path in enumerate((folder, file)):
        shard = run_import(tmp_path / f"out{number}", path)
        assert imported_rows(shard) == rows(sample()) and (shard.rgb(0) == 7).all()
    file.write_bytes(file.read_bytes()[:-2000])
    assert "mcap.mcap: truncated" in refusal(capsys, tmp_path / "out", file)


def test_times_that_may_be_milliseconds_need_a_unit(tmp_path, capsys):
    (path := tmp_path / "a.txt").write_text("0.013 1 2 1\n33.367 2 1 0\n")
    assert "may be s or ms" in refusal(capsys, tmp_path / "out", path)
    assert imported_rows(run_import(tmp_path / "out", path, "--time-unit=ms")) == [(13, 1, 2, 1), (33367, 2, 1, 0)]


def test_time_may_not_run_backwards_between_pieces(tmp_path, capsys):
    path = write_structured(tmp_path / "a.npy", events(np.r_[np.arange(1 << 16), 5]))
    assert "backwards at event 65537" in refusal(capsys, tmp_path / "out", path)


def test_a_bad_frame_leaves_no_partial_output(tmp_path, capsys):
    (tmp_path / "images.txt").write_text("0.01 gone.png\n")
    assert "gone.png" in refusal(
        capsys, tmp_path / "out", files.write_text(tmp_path / "events.txt", sample(start_us=0))
    )


def test_a_clip_may_pass_32_bits_of_microseconds(tmp_path):
    found = events(EPOCH_US + np.array([0, 2**32 + 5]), 3, 4)
    shard = run_import(tmp_path / "out", files.write_text(tmp_path / "a.txt", found))
    assert shard.events(2**32)[0, 0]["t"].tolist() == [2**32 + 5]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 4 * 10**15))
def test_seconds_keep_their_last_digit(t_us):
    assert to_microseconds(None, np.array([float(seconds(t_us))]), "s").tolist() == [t_us]


def test_memory_is_flat_at_ten_times_the_length(tmp_path):
    peaks = []
    for count in (200_000, 2_000_000):
        path = files.write_dsec(tmp_path / f"{count}.h5", sample(count, length_us=count))
        run_import(tmp_path / f"warm{count}", files.write_dsec(tmp_path / "warm.h5", sample()))
        tracemalloc.start()
        run_import(tmp_path / str(count), path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.reference
@pytest.mark.parametrize(
    ("name", "size", "count", "on_share", "frames"),
    [
        ("emlb_demo", (346, 260), 319_512, 0.522, 13),
        ("slider_depth/events_chunk.txt", (240, 180), 50_000, 0.423, 5),
    ],
)
def test_real_recordings(reference_data, tmp_path, name, size, count, on_share, frames):
    shard = run_import(tmp_path, reference_data / "events" / name)
    off, on = shard.count_maps()[0].sum(axis=(1, 2))
    assert ((shard.header.width, shard.header.height), off + on, len(shard.frame_times_us)) == (size, count, frames)
    assert on / count == pytest.approx(on_share, abs=0.001)
