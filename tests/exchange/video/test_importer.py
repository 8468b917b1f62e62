import json
import tracemalloc

import av
import cv2
import numpy as np
import pytest

from simgen.cli import main
from simgen.dataset.verify import verify
from simgen.exchange.video import VideoOptions, import_videos
from simgen.exchange.video.brightness import brightness
from simgen.luminance import luminance
from tests.exchange.files import EPOCH_US, imported_rows, refusal, run_import, seconds
from tests.exchange.videos import HEIGHT, WIDTH, noise_frames, sensed, write_folder, write_video

FRAMES = noise_frames()
AT_100_HZ = range(0, 120_000, 10_000)
PLAIN = "--no-interpolation"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "walk", FRAMES)


@pytest.mark.parametrize("name", ["{}.png", "cam2_{}_left.bmp", "{:04}.tif"])
def test_frames_go_by_number_through_the_sensor(tmp_path, out, name):
    shard = run_import(out, write_folder(tmp_path / "walk", FRAMES, name), "--fps", 100, PLAIN)
    assert imported_rows(shard) == sensed(FRAMES, AT_100_HZ)
    assert (shard.header.clip, shard.header.kind, shard.header.duration_us) == ("walk", "derived", 110_000)
    assert np.array_equal(shard.rgb(0)[0, ..., 0], FRAMES[0])
    assert verify(out) == []
    assert str(tmp_path) not in json.dumps(shard.attributes)


def test_names_that_are_seconds_sort_by_value(tmp_path, out):
    folder = write_folder(tmp_path / "walk", FRAMES[:3])
    for number, stem in enumerate(["0.05", "0.125", "0.5"], 1):
        (folder / f"{number}.png").rename(folder / f"{stem}.png")
    assert imported_rows(run_import(out, folder, "--fps", 100, PLAIN)) == sensed(FRAMES[:3], AT_100_HZ[:3])


@pytest.mark.parametrize(("name", "codec"), [("uneven.mkv", "ffv1"), ("uneven.mov", "png")])
def test_each_frame_has_its_containers_time(tmp_path, out, name, codec):
    times_ms = [0, 4, 9, 40, 41, 70, 200, 210, 215, 300, 340, 345]
    video = write_video(tmp_path / name, FRAMES, times_ms, codec)
    assert imported_rows(run_import(out, video, PLAIN)) == sensed(FRAMES, [1000 * t for t in times_ms])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.ts", "libx264")]
)
def test_reordered_frames_and_studio_levels_come_out_right(tmp_path, out, name, codec):
    greys = range(20, 240, 10)
    frames = [np.full((HEIGHT, WIDTH), grey, np.uint8) for grey in greys]

    def reorder(file, stream):
        stream.options = {
            "bf": "2",
            "qmax": "2",
            "b_strategy": "0",
            "sc_threshold": "999999" if codec == "mpeg4" else "0",
        }

    video = write_video(tmp_path / name, frames, codec=codec, pixels="yuv420p", prepare=reorder)
    shard = run_import(out, video, "--set", "frames.rate_hz=100")
    assert shard.frame_times_us.tolist() == list(range(0, 220_000, 10_000))
    assert [shard.rgb(n).mean() for n in range(len(greys))] == pytest.approx(greys, abs=4)


def test_frames_that_an_edit_hides_are_left_out(tmp_path, out):
    frames = [np.full((HEIGHT, WIDTH), grey, np.uint8) for grey in range(20, 140, 10)]
    times_ms = [-30, -20, -10, 0, 10, 30, 40, 70, 80, 90, 100, 110]
    video = write_video(tmp_path / "cut.mp4", frames, times_ms, "libx264", "yuv420p")
    shard = run_import(out, video, "--set", "frames.rate_hz=100")
    assert shard.frame_times_us.tolist() == [1000 * t for t in times_ms[3:]]
    assert shard.rgb(0).mean() == pytest.approx(50, abs=4)


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, out):
    def add_sound(file, _):
        sound = file.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        file.mux(sound.encode(frame))

    video = write_video(tmp_path / "a.mkv", FRAMES, prepare=add_sound)
    assert imported_rows(run_import(out, video, PLAIN)) == sensed(FRAMES, AT_100_HZ)


@pytest.mark.parametrize("domain", ["display", "linear"])
def test_colour_has_the_worlds_luminance(tmp_path, domain):
    frames = noise_frames(channels=(3,))
    greys = [brightness(frame, domain) for frame in frames]
    assert np.allclose(greys, luminance(np.array(frames), domain), rtol=1e-6, atol=0)
    assert np.allclose(brightness(FRAMES[0][..., None], domain), luminance(np.dstack([FRAMES[0]] * 3), domain))
    expected = sensed(greys, AT_100_HZ, 0.03 if domain == "display" else 0.003)
    for source in write_folder(tmp_path / "f", frames), write_video(tmp_path / "v.mkv", frames, pixels="bgr0"):
        shard = run_import(tmp_path / f"out-{source.stem}", source, "--fps=100", PLAIN, f"--set=sensor.domain={domain}")
        assert imported_rows(shard) == expected
        assert np.array_equal(shard.rgb(0)[0], frames[0])


def test_deep_frames_keep_their_bits_and_ask_for_white(tmp_path, out, capsys):
    frames = np.random.default_rng(0).integers(1000, 4096, (3, HEIGHT, WIDTH), np.uint16)
    folder = write_folder(tmp_path / "deep", frames)
    assert "--white" in refusal(capsys, out, folder, "--fps", 100)
    shard = run_import(out, folder, "--fps", 100, "--white", 4095, PLAIN)
    assert imported_rows(shard) == sensed(frames.astype("f4") / 4095, AT_100_HZ[:3], 0.001)


def test_crop_size_slow_motion_and_span(folder, out):
    options = ["--crop=4,8,0,4", "--size=10x10", "--slow-motion=4", "--start=0.025", "--duration=0.05"]
    shard = run_import(out, folder, "--fps", 25, PLAIN, *options)
    small = [cv2.resize(frame[:20, 4:24], (10, 10), interpolation=cv2.INTER_AREA) for frame in FRAMES]
    assert imported_rows(shard) == [row for row in sensed(small[2:], AT_100_HZ[2:]) if 25_000 <= row[0] < 75_000]
    assert (shard.t_offset_us, shard.header.duration_us) == (25_000, 50_000)


def test_a_clip_from_the_middle_of_a_video_starts_at_its_steady_rate(tmp_path):
    wide = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(64, 160)), (0, 0), 2)
    frames = [np.uint8(np.clip(120 + 350 * wide[:, n : n + 96], 20, 255)) for n in range(46)]
    folder = write_folder(tmp_path / "pan", frames)

    def first_rate(*options):
        shard = run_import(tmp_path / f"out{len(options)}", folder, "--fps", 100, "--start=0.3", *options)
        times_us = np.array([row[0] for row in imported_rows(shard)]) - 300_000
        return np.divide(*np.histogram(times_us, [0, 20_000, 150_000], density=True)[0])

    assert first_rate() == pytest.approx(1, abs=0.07)
    assert first_rate(PLAIN) < 0.85


def test_parts_of_one_video_may_go_to_different_splits_and_count_only_their_own_steps(folder, out):
    first = run_import(
        out, folder, "--fps", 100, "--duration=0.05", "--clip=a", "--split=train", "--set=sampling.rate_hz=200"
    )
    second = import_videos(
        [folder],
        out,
        VideoOptions("b", "test", fps=100, start_s=0.05, duration_s=0.05, changes=["sampling.rate_hz=200"]),
    )
    assert first.attributes["steps"] == second.views[0].steps == 10 and second.views[0].frames == 6


def test_dates_and_clips_past_32_bits(tmp_path, out):
    times_us = [EPOCH_US + n * 2_150_000_001 for n in range(3)]
    write_folder(tmp_path / "seq" / "imgs", FRAMES[:3])
    (tmp_path / "seq" / "timestamps.txt").write_text("time_s\n" + "\n".join(map(seconds, times_us)))
    shard = run_import(out, tmp_path / "seq", PLAIN)
    assert imported_rows(shard) == sensed(FRAMES[:3], times_us)
    assert shard.header.duration_us > 2**32 and shard.header.clip == "seq"


def test_a_grid_is_placed_by_name_and_shares_one_span(tmp_path, out):
    frames = {(0, 1): FRAMES, (0, 0): noise_frames(seed=1)}
    videos = [write_video(tmp_path / f"u{u}_v{v}.mkv", images) for (u, v), images in frames.items()]
    shard = run_import(out, *videos, "--grid=1x2", "--time-shift=0.02", "--time-shift=0", PLAIN)
    assert imported_rows(shard, (0, 1)) == sensed(FRAMES[:10], AT_100_HZ[2:])
    assert imported_rows(shard, (0, 0)) == sensed(frames[0, 0][2:], AT_100_HZ[2:])
    assert np.array_equal(shard.light_field(0)[0, :, ..., 0], [frames[0, 0][2], FRAMES[0]])


def test_noise_follows_the_seed_and_view_but_not_the_name(tmp_path):
    def events(name, *options):
        folder = write_folder(tmp_path / name, FRAMES[:3])
        noisy = ["--set=sensor.model=v2e", "--set=sensor.preset=noisy", "--set=sensor.threshold_pos=[0.1,0.3]"]
        shard = run_import(tmp_path / f"out-{name}", folder, folder, "--grid=1x2", "--fps=10", *noisy, *options)
        return [imported_rows(shard, view) for view in shard.event_views]

    first = events("a")
    assert first[0] != first[1]
    assert first == events("b") != events("c", "--seed=1")


def test_interpolation_is_on_by_default(tmp_path, out, capsys):
    texture = cv2.resize(noise_frames(1)[0], (128, 96), interpolation=cv2.INTER_CUBIC)
    folder = write_folder(tmp_path / "pan", [texture[:, shift : shift + 100] for shift in (0, 5, 10)])
    shard = run_import(out, folder, "--fps=30", "--set=sampling.max_motion_px=2", "--json")
    (view,) = json.loads(capsys.readouterr().out)["views"]
    assert view["steps"] == shard.attributes["steps"] in (6, 7, 8)  # 5 px need three steps, or four if overestimated.
    assert 5 / 4 <= shard.attributes["max_motion_px"] <= 2


def test_memory_is_flat_at_ten_times_the_length(tmp_path):
    peaks, big = [], [frame.repeat(2, 0).repeat(2, 1) for frame in FRAMES]
    for run, repeats in enumerate([1, 3, 30]):
        video = write_video(tmp_path / f"{run}.mkv", big * repeats)
        tracemalloc.start()
        run_import(tmp_path / f"out{run}", video, PLAIN)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("kept", [0, 0.02, 0.8])
@pytest.mark.parametrize(
    ("name", "options"), [("a.mkv", {}), ("a.avi", {}), ("a.mp4", {}), ("a.mp4", {"movflags": "faststart"})]
)
def test_a_cut_video_is_refused(tmp_path, out, capfd, name, options, kept):
    video = write_video(tmp_path / name, FRAMES * 8, codec="mpeg4", pixels="yuv420p", options=options)
    video.write_bytes(video.read_bytes()[: int(kept * video.stat().st_size)])
    line = refusal(capfd, out, video)
    assert str(video) in line and ("truncated" if kept else "is empty") in line


def test_a_video_cut_between_packets_is_refused(tmp_path, out, capfd):
    for name, options in ("a.avi", {}), ("a.mp4", {"movflags": "faststart"}):
        video = write_video(tmp_path / name, FRAMES, codec="mpeg4", pixels="yuv420p", options=options)
        with av.open(str(video)) as file:
            ends = [packet.pos + packet.size for packet in file.demux() if packet.size]
        video.write_bytes(video.read_bytes()[: ends[7]])
        assert "truncated" in refusal(capfd, out, video)


def test_joined_streams_run_backwards(tmp_path, out, capfd):
    video = write_video(tmp_path / "a.ts", FRAMES, codec="libx264", pixels="yuv420p")
    video.write_bytes(video.read_bytes() * 2)
    line = refusal(capfd, out, video)
    assert str(video) in line and ("backwards" in line or "damaged" in line)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_frame_leaves_nothing(tmp_path, out, capsys, suffix):
    folder = write_folder(tmp_path / "walk", FRAMES, f"{{}}.{suffix}")
    frame = folder / f"9.{suffix}"
    frame.write_bytes(frame.read_bytes()[:-100])
    line = refusal(capsys, out, folder, "--fps=100", PLAIN)
    assert str(frame) in line and "cut short" in line


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "5.png").unlink(), "missing between 4.png and 6.png"),
        (lambda f: cv2.imwrite(str(f / "mask.png"), FRAMES[0]), "mask.png are not frames of one"),
        (lambda f: cv2.imwrite(str(f / "3.jpg"), FRAMES[0]), "3.jpg and 3.png have the same number"),
        (lambda f: cv2.imwrite(str(f / "7.png"), FRAMES[0][:9]), "frame 7.png is 32x9, but"),
        (lambda f: [file.unlink() for file in f.iterdir()], "holds no frames"),
        (lambda f: [file.unlink() for file in f.iterdir() if file.stem != "1"], "two frames or more"),
    ],
)
def test_a_doubtful_folder_is_refused(folder, out, capsys, spoil, cause):
    spoil(folder)
    line = refusal(capsys, out, folder, "--fps=100", PLAIN)
    assert str(folder) in line and cause in line


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give --fps, or --timestamps"),
        ("--fps=0", "--fps must be"),
        ("--fps=nan", "--fps must be"),
        ("--fps=0.0001", "a microsecond and an hour"),
        ("--fps=9 --timestamps=t.txt", "only one of"),
        ("--fps=9 --start=2", "before --start 2"),
        ("--fps=9 --crop=20,20,0,0", "leaves nothing"),
        ("--fps=9 --crop=1,2", "LEFT,RIGHT,TOP,BOTTOM"),
        ("--fps=9 --size=5000x9", "4096"),
        ("--fps=9 --grid=2x2", "needs 4 sources"),
        ("--fps=9 --whole", "--whole is for event recordings"),
        ("--fps=9 --set=rig.width=9", "no effect on videos"),
        ("--fps=9 --set=sensor.model=carla-dvs", "not on videos; choose ideal or v2e"),
        ("--fps=9 --set=sensor.treshold_pos=1", "did you mean sensor.threshold_pos"),
        ("--fps=9 --set=sampling.rate_hz=99 --no-interpolation", "no effect with"),
    ],
)
def test_wrong_options_are_refused(folder, out, capsys, options, cause):
    assert cause in refusal(capsys, out, folder, *options.split())


def test_wrong_grids_are_refused(tmp_path, folder, out, capsys):
    other = write_folder(tmp_path / "small", [frame[:9] for frame in FRAMES])
    assert "need --grid" in refusal(capsys, out, folder, other, "--fps=100")
    assert "one size" in refusal(capsys, out, folder, other, "--fps=100", "--grid=1x2")
    apart = ["--fps=100", "--grid=1x2", "--time-shift=0", "--time-shift=5"]
    assert "do not overlap" in refusal(capsys, out, folder, folder, *apart)
    globbed = sorted(write_folder(tmp_path / f"cam{number}", FRAMES[:2]) for number in range(12))
    assert "10 before 2" in refusal(capsys, out, *globbed, "--fps=100", "--grid=3x4")


def test_video_options_are_not_ignored_for_recordings(tmp_path, out, capsys):
    (events := tmp_path / "events.txt").write_text("0.1 1 1 1\n")
    assert "--start is for videos" in refusal(capsys, out, events, "--start=0")


def test_a_clip_is_never_overwritten(folder, out):
    before = run_import(out, folder, "--fps=100", PLAIN).path.read_bytes()
    assert main(["import", str(folder), "--fps=50", "--out", str(out)]) == 2
    assert next(out.rglob("*.h5")).read_bytes() == before


@pytest.mark.reference
@pytest.mark.parametrize(
    ("source", "times_us"),
    [("video/gopro_0384_11_00", [0, 4166, 8333]), ("events/slider_depth", [0, 38_766, 77_531])],
)
def test_the_samples_need_no_options(reference_data, out, source, times_us):
    options = [f"--duration={times_us[-1] / 1e6}", "--size=64x48", "--set=frames.rate_hz=1000"]
    assert run_import(out, reference_data / source, *options).frame_times_us.tolist() == times_us
