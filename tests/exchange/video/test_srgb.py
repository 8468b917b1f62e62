"""A video is read as it was filmed: its way up, its shape and its light."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.video.brightness import brightness
from tests.exchange.files import imported_rows, run_import
from tests.exchange.videos import HEIGHT, WIDTH, noise_frames, read, sensed, write_video

FRAMES = noise_frames(2)
LIMITED, FULL = 1, 2


def turned(path, a, b, c, d, aspect=1):
    def prepare(_, stream):
        stream.set_display_matrix([round(n * 2**16) for n in (a, b, 0, c, d, 0, 0, 0)] + [2**30])
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    return write_video(path, FRAMES, codec="png", prepare=prepare)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_every_pixel_goes_where_the_display_matrix_puts_it(tmp_path, signs, swapped):
    matrix = np.diag(signs)[:: -1 if swapped else 1]
    places = np.indices((HEIGHT, WIDTH))[::-1].reshape(2, -1).T @ matrix  # ISO/IEC 14496-12: (x, y) times the matrix
    x, y = (places - places.min(axis=0)).T
    images, _ = read(turned(tmp_path / "a.mov", *matrix.ravel()))
    assert np.array_equal(images[1][y, x, 0], FRAMES[1].ravel())


def test_a_mirrored_video_gives_mirrored_events(tmp_path):
    shard = run_import(tmp_path / "out", turned(tmp_path / "a.mov", -1, 0, 0, 1), "--no-interpolation")
    assert imported_rows(shard) == sensed([frame[:, ::-1] for frame in FRAMES], [0, 10_000])


def test_an_interlaced_video_shows_one_moment_in_each_frame(tmp_path):
    def prepare(_, stream):
        stream.codec_context.options = {"x264-params": "tff=1", "crf": "1"}

    woven = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    for field in range(4):  # An edge that moves 4 pixels from field to field.
        woven[field // 2, field % 2 :: 2, : 8 + 4 * field] = 200
    images, _ = read(write_video(tmp_path / "a.mp4", woven, codec="libx264", pixels="yuv420p", prepare=prepare))
    assert [set((image[..., 0] > 100).sum(axis=1)) for image in images] == [{8}, {16}]


def test_a_slanted_video_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"turned by -?30 degrees"):
        read(turned(tmp_path / "a.mov", 0.866, 0.501, -0.501, 0.866))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_frames_follow_their_exif_orientation(tmp_path, orientation, suffix):
    (exif := Image.Exif())[274] = orientation
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"{number}.{suffix}", exif=exif)
    (shown := Image.fromarray(FRAMES[0])).info["exif"] = exif.tobytes()
    assert np.array_equal(read(tmp_path, fps=10)[0][0][..., 0], ImageOps.exif_transpose(shown))


@pytest.mark.parametrize(
    ("matrix", "aspect", "options", "shape"),
    [
        ((1, 0, 0, 1), "3/2", {}, (24, 48)),
        ((1, 0, 0, 1), "2/3", {}, (36, 32)),
        ((0, 1, -1, 0), "3/2", {}, (48, 24)),
        ((1, 0, 0, 1), "3/2", {"crop": (2, 0, 0, 0)}, (24, 45)),
        ((1, 0, 0, 1), "3/2", {"size": Size(10, 10)}, (10, 10)),
    ],
)
def test_pixels_are_made_square(tmp_path, matrix, aspect, options, shape):
    assert read(turned(tmp_path / "a.mov", *matrix, aspect), **options)[0][0].shape[:2] == shape


def flat_video(path, pixels, levels, **tags):
    """A lossless frame for each entry of ``levels``, which has a code value for each plane."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("ffv1", 100, width=16, height=16, pix_fmt=pixels)
        for number, values in enumerate(levels):
            frame = av.VideoFrame(16, 16, pixels)
            dtype = np.dtype("u1" if frame.format.components[0].bits == 8 else "<u2")
            for plane, value in zip(frame.planes, values, strict=True):
                plane.update(np.full(plane.buffer_size // dtype.itemsize, value, dtype))
            for key, value in tags.items():
                setattr(frame, key, value)
                number or setattr(stream.codec_context, key, value)
            frame.pts = number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def light(path, domain="linear"):
    return [brightness(image, domain).mean() for image in read(path)[0]]


@pytest.mark.parametrize(
    ("curve", "at_half", "at_three_quarters"),
    [
        pytest.param(18, 1 / 12 / 0.26496, 1, id="HLG"),
        pytest.param(16, 92.25 / 203, 983.4 / 203, id="PQ"),
        pytest.param(8, 0.5, 0.75, id="linear"),
        pytest.param(5, 0.1436, 0.4469, id="gamma 2.8"),
        pytest.param(9, 0.1, 0.3162, id="logarithmic"),
        pytest.param(13, 0.2140, 0.5225, id="sRGB"),
        pytest.param(1, 0.2140, 0.5225, id="BT.709, as sRGB"),
    ],
)
def test_a_videos_own_curve_gives_its_light(tmp_path, curve, at_half, at_three_quarters):
    levels, tags = [(502, 512, 512), (721, 512, 512)], {"colorspace": 9, "color_primaries": 9, "color_range": LIMITED}
    video = flat_video(tmp_path / "a.mkv", "yuv420p10le", levels, color_trc=curve, **tags)
    assert light(video) == pytest.approx([at_half, at_three_quarters], rel=0.002)


def test_a_colour_outside_srgb_keeps_its_luminance(tmp_path):
    green, red = (1023, 0, 0), (0, 0, 1023)
    video = flat_video(tmp_path / "a.mkv", "gbrp10le", [green, red], color_trc=8, color_primaries=9, color_range=FULL)
    assert light(video) == pytest.approx([0.6780, 0.2627], abs=0.001)  # BT.2020's weights


@pytest.mark.parametrize("color_range", [LIMITED, FULL])
@pytest.mark.parametrize(
    ("pixels", "bits"), [("gray", 8), ("gray10le", 10), ("yuv420p", 8), ("yuv420p10le", 10), ("yuv444p12le", 12)]
)
def test_black_and_white_are_where_the_range_puts_them(tmp_path, pixels, bits, color_range):
    black, white = (16 << bits - 8, 235 << bits - 8) if color_range == LIMITED else (0, 2**bits - 1)
    chroma = () if pixels.startswith("gray") else (1 << bits - 1,) * 2
    levels = [(level, *chroma) for level in (black, (2 * black + white) // 3, white)]
    video = flat_video(tmp_path / "a.mkv", pixels, levels, color_range=color_range)
    assert light(video, "display") == pytest.approx([0, 1 / 3, 1], abs=0.0003)


def test_colours_that_cannot_be_converted_are_named(tmp_path):
    with pytest.raises(InputError, match="stored as ICtCp"):
        read(flat_video(tmp_path / "a.mkv", "yuv444p10le", [(500, 512, 512)] * 2, colorspace=14))
