"""Made-up scenes as videos and folders of frames."""

from fractions import Fraction

import av
import cv2
import numpy as np

from simgen.exchange.video import VideoOptions
from simgen.exchange.video.trimmed_frames import open_trimmed_frames
from simgen.sensor import IdealSensor
from tests.exchange.files import rows

WIDTH, HEIGHT = 32, 24


def noise_frames(count=12, seed=0, channels=()):
    return list(np.random.default_rng(seed).integers(60, 140, (count, HEIGHT, WIDTH, *channels), np.uint8))


def write_folder(folder, frames, name="{}.png"):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / name.format(number)), frame[..., ::-1] if frame.ndim == 3 else frame)
    return folder


def write_video(path, frames, times_ms=None, codec="ffv1", pixels="gray", options=None, prepare=lambda *_: None):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, 100)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixels
        tick_ms = 1 if times_ms else 10
        stream.codec_context.time_base = Fraction(tick_ms, 1000)
        prepare(file, stream)
        for image, tick in zip(frames, times_ms or range(len(frames)), strict=True):
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")
            frame.pts = tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def sensed(frames, times_us, log_eps=0.03):
    """What the default sensor makes of exactly these frames."""
    sensor = IdealSensor(threshold_pos=0.2, threshold_neg=0.2, log_eps=log_eps)
    found = [row for frame, t_us in zip(frames, times_us, strict=True) for row in rows(sensor.step(frame, t_us))]
    assert found
    return found


def read(path, **options):
    (video,), start_us, end_us = open_trimmed_frames([path], VideoOptions(**options))
    return [image for _, image in video.frames()], end_us - start_us
