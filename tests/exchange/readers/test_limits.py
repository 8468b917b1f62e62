"""A small file that stands for something huge is refused from its header, in little memory."""

import struct
import tracemalloc
import zipfile
import zlib

import av
import h5py
import numpy as np
import pytest
import tifffile

from simgen.errors import InputError
from simgen.exchange import Hints, open_recordings
from simgen.lightfield import Reading, search_scenes
from tests.exchange.files import refusal, sample, write_text
from tests.exchange.videos import noise_frames, write_folder

LINE = 30_000_000


@pytest.fixture
def little_memory():
    import simgen.exchange.video  # noqa: F401  (so that importing is not counted)

    tracemalloc.start()
    yield
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20_000_000


def claim_size(path, side):
    """Changes a PNG's header. Its pixels no longer fit, so only the header can give this size."""
    data = bytearray(path.read_bytes())
    start = data.index(b"IHDR")
    data[start + 4 : start + 12] = struct.pack(">II", side, side)
    data[start + 17 : start + 21] = struct.pack(">I", zlib.crc32(data[start : start + 17]))
    path.write_bytes(data)


def write_long(file, start=b"", filling=b"a"):
    with file:
        file.writelines([start, *[filling * 100_000] * (LINE // 100_000)])


@pytest.mark.parametrize(
    ("number", "side", "cause"),
    [(1, 20_000, "20000x20000 is over the limit"), (1, 5000, "give --size"), (2, 5000, "is 5000x5000, but the first")],
)
def test_a_huge_frame(tmp_path, capsys, number, side, cause):
    folder = write_folder(tmp_path / "frames", noise_frames(2))
    claim_size(folder / f"{number}.png", side)
    assert cause in refusal(capsys, tmp_path / "out", folder, "--fps=30")


def test_a_huge_frame_beside_events(tmp_path, capsys):
    claim_size(write_folder(tmp_path / "images", noise_frames(1)) / "1.png", 5000)
    (tmp_path / "images.txt").write_text("0.01 images/1.png\n")
    events = write_text(tmp_path / "events.txt", sample(start_us=0))
    assert "5000x5000 is over the limit" in refusal(capsys, tmp_path / "out", events)


def test_a_huge_video(tmp_path, capfd):
    claim_size(frame := write_folder(tmp_path / "frames", noise_frames(1)) / "1.png", 16_000)
    with av.open(str(video := tmp_path / "a.mov"), "w") as file:
        packet = av.Packet(frame.read_bytes())
        packet.stream, packet.pts, packet.dts = file.add_mux_stream("png", rate=30, width=16_000, height=16_000), 0, 0
        file.mux(packet)
    assert "16000x16000 is over the limit of 67 million pixels" in refusal(capfd, tmp_path / "out", video)


def test_huge_light_fields(tmp_path):
    def refuse(source, cause, **options):
        with pytest.raises(InputError, match=cause):
            next(iter(search_scenes(source, Reading(**options)))).load()

    views = write_folder(tmp_path / "views", noise_frames(25), "view_{}.png")
    claim_size(views / "view_7.png", 8000)
    refuse(views, "view_7.png is 8000x8000", grid="5x5")
    for view in views.iterdir():
        claim_size(view, 8000)
    refuse(views, "25 views of 8000x8000 are over the limit", grid="5x5")
    claim_size(views / "view_7.png", 40_000)
    refuse(views / "view_7.png", "25 views of 8000x8000", grid="5x5", layout="mosaic")
    tifffile.imwrite(tmp_path / "a.tif", shape=(20_000, 20_000), dtype="u1")
    refuse(tmp_path / "a.tif", "10000x10000 is over the limit", grid="2x2", layout="mosaic")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("LF", (5, 5, 8000, 8000, 3), "u1", chunks=True)
    refuse(tmp_path / "a.h5", "25 views of 8000x8000")


@pytest.mark.parametrize(("start", "line"), [(b"", 1), (b"0.1 1 1 1\n" * 3, 4)])
def test_a_long_line_of_events(tmp_path, capsys, start, line, little_memory):
    write_long((tmp_path / "a.txt").open("wb"), start)
    assert f"line {line} is longer than the limit" in refusal(capsys, tmp_path / "out", tmp_path / "a.txt")


@pytest.mark.parametrize(("filling", "cause"), [(b"a", "longer than the limit"), (b"\n", "line")])
def test_a_long_list_of_frames(tmp_path, capsys, filling, cause, little_memory):
    write_folder(tmp_path / "images", noise_frames(2))
    write_long((tmp_path / "images.txt").open("wb"), filling=filling)
    for source in tmp_path / "images", write_text(tmp_path / "events.txt", sample(), ""):
        line = refusal(capsys, tmp_path / "out", source)
        assert "images.txt" in line and cause in line


def test_archives_that_unpack_to_far_more_than_they_hold(tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        write_long(archive.open("a.txt", "w"), b"0.1 1 1 1", b"\n")
    np.savez_compressed(tmp_path / "a.npz", **dict.fromkeys("txyp", np.zeros(3_200_000, int)))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (10**12, 4), "u4", chunks=True)
    for name in "a.zip", "a.npz", "a.h5":
        assert "over the limit of 100 times" in refusal(capsys, tmp_path / "out", tmp_path / name)


def test_a_regular_pattern_of_events_may_shrink_far_more_than_a_recording(tmp_path):
    frame, pixel = np.divmod(np.arange(400_000), 40 * 30)
    np.savez_compressed(tmp_path / "a.npz", t_us=frame * 1000, x=pixel % 40, y=pixel // 40, p=frame % 2)
    assert (tmp_path / "a.npz").stat().st_size * 100 < 4 * frame.nbytes
    (recording,) = open_recordings(tmp_path / "a.npz", Hints())
    assert np.array_equal(np.concatenate([piece.x for piece in recording.events()]), pixel % 40)


def test_a_bad_line_is_found_beyond_the_first_block(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("t x y p\n" + f"0.000001 1 1 1{' ' * 600}\n" * 2000 + "0.2 1 x 1\n0.3 1 1 1\n")
    assert "line 2002 is not an event: 0.2 1 x 1" in refusal(capsys, tmp_path / "out", tmp_path / "a.txt")
