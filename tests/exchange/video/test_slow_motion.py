"""The real times of phones' slow-motion videos."""

import struct

import pytest

from simgen.errors import InputError
from tests.exchange.files import run_import
from tests.exchange.videos import noise_frames, read, write_video

FRAMES = noise_frames(2)


def box(kind, *contents):
    return struct.pack(">I4s", 8 + sum(map(len, contents)), kind) + b"".join(contents)


def phone_video(path, tags, samsung_mode=None, times_ms=range(0, 440, 40)):
    """By default 11 frames, stored at 25 a second."""
    options = {"movflags": "use_metadata_tags"} if path.suffix == ".mp4" else None
    frames, codec = [FRAMES[0]] * len(times_ms), ("mpeg4", "yuv420p")
    write_video(path, frames, list(times_ms), *codec, options, lambda file, _: file.metadata.update(tags))
    if samsung_mode is not None:
        saut = box(b"saut", bytes([0, 0, 0, 0, 1, 4, 0, samsung_mode]))
        udta = box(b"udta", box(b"smta", bytes(4), saut, box(b"srfr", struct.pack(">I", 200 << 16))))
        before, _, moov = path.read_bytes().rpartition(b"moov")
        path.write_bytes(before[:-4] + box(b"moov", udta, moov))
    return path


def android(rate):
    return {"com.android.capture.fps": str(rate)}


@pytest.mark.parametrize(
    ("name", "tags", "mode", "duration_us"),
    [
        ("a.mp4", android(200.0), None, 50_000),
        ("a.mkv", android(100), None, 100_000),
        ("a.mp4", android(2), None, 5_000_000),
        ("a.mp4", android(30), 0, 400_000),
        ("a.mp4", {}, 12, 41_667),
        ("a.mp4", {}, 13, 83_333),
        ("a.mp4", {}, 21, 50_000),
        ("a.mp4", {"com.apple.quicktime.full-frame-rate-playback-intent": "0"}, None, 400_000),
    ],
)
def test_a_phones_tags_give_real_time(tmp_path, name, tags, mode, duration_us):
    assert read(phone_video(tmp_path / name, tags, mode))[1] == duration_us


def test_slow_motion_is_undone_once_and_dropped_frames_keep_their_gap(tmp_path):
    times_ms = [t for t in range(0, 840, 40) if t != 400]
    slow = phone_video(tmp_path / "slow.mp4", android(200), times_ms=times_ms)
    real = phone_video(tmp_path / "real.mp4", android(200), times_ms=[t // 8 for t in times_ms])
    assert read(slow)[1] == read(real)[1] == read(slow, slow_motion=8)[1] == 100_000
    assert (read(slow, slow_motion=1)[1], read(slow, fps=100)[1]) == (800_000, 190_000)
    assert run_import(tmp_path / "out", slow, "--no-interpolation").header.duration_us == 100_000


@pytest.mark.parametrize(
    ("tags", "options", "cause"),
    [
        (android(60), {}, "--slow-motion 1 if .* or else --slow-motion 2.4"),
        (android("fast"), {}, "no rate"),
        (android(30), {"samsung_mode": 9}, "super slow motion"),
        (android(200), {"times_ms": [0, 5, 10, 15, 55, 95, 135]}, "speed changes; give --fps 200"),
    ],
)
def test_an_unclear_speed_is_asked_for(tmp_path, tags, options, cause):
    path = phone_video(tmp_path / "a.mp4", tags, **options)
    with pytest.raises(InputError, match=cause):
        read(path)
    assert read(path, slow_motion=1)[1] > 0
