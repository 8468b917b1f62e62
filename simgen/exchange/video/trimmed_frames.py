"""The frames that the sensor gets: a source's frames with their times, cut to the span and size that were asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.readers import is_recording
from simgen.exchange.readers.contents import is_picture_array
from simgen.exchange.recording import MAX_DURATION_H, MAX_SIDE_PX, check_source
from simgen.exchange.video.frame_array import open_array
from simgen.exchange.video.frame_folder import check_no_gaps, open_folder
from simgen.exchange.video.frame_source import FrameSource
from simgen.exchange.video.options import VideoOptions
from simgen.exchange.video.timestamps import read_timestamps
from simgen.exchange.video.video_file import check_is_video, open_video
from simgen.sensor.kernels.keys import MAX_STEP_US

LEAD_IN_US = 250_000
"""If a source has frames before the clip's start, the sensor settles on this much of them.

Without interpolation it starts with the clip, as v2e's and ESIM's sensors do.
"""
_WHITE_12, _WHITE_16 = 4095, 65535


@dataclass(frozen=True)
class TrimmedFrames:
    source: FrameSource
    options: VideoOptions
    times_us: np.ndarray
    """The times of all the source's frames, on the array's clock."""
    numbers: range
    """The numbers of the clip's frames."""
    lead_in: int = 0
    """How many frames before the clip's first the sensor also gets, so that it settles."""

    def covering(self, start_us: int, end_us: int, lead_in_us: int) -> "TrimmedFrames":
        """Keep the frames from the last at or before ``start_us`` to the first at or after ``end_us``."""
        earliest, first = np.searchsorted(self.times_us, [start_us - lead_in_us, start_us], "right") - 1
        numbers = range(first, np.searchsorted(self.times_us, end_us) + 1)
        return replace(self, numbers=numbers, lead_in=int(first - max(earliest, 0)))

    def frames(self) -> Iterator[tuple[int, np.ndarray]]:
        """From the lead-in on, yield each time and its image (H, W, 1 or 3): uint8, or float32 with white at 1."""
        size, numbers = self._size(), range(self.numbers.start - self.lead_in, self.numbers.stop)
        first: np.ndarray | None = None
        for number, image in zip(numbers, self.source.read(numbers), strict=True):
            if first is None:
                self._check_white(first := image, number)
            elif (image.shape, image.dtype) != (first.shape, first.dtype):
                raise InputError(f"{self._name(number)} is {_describe(image)}, but the first is {_describe(first)}")
            yield int(self.times_us[number]), _resized(self._scaled(self._cropped(image), number), size)

    def _name(self, number: int) -> str:
        return f"{self.source.path}: frame {self.source.names[number] if self.source.names else number + 1}"

    def _size(self) -> Size:
        """Return the size that was asked for, or the cropped frame's, stretched so that its pixels are square."""
        left, right, top, bottom = self.options.crop
        width, height = self.source.size.width - left - right, self.source.size.height - top - bottom
        if min(width, height) <= 0:
            raise InputError(f"{self.source.path}: --crop leaves nothing of its {self.source.size} pixels")
        aspect = self.source.pixel_aspect
        size = self.options.size or Size(round(width * max(aspect, 1)), round(height / min(aspect, 1)))
        if max(size) > MAX_SIDE_PX:
            raise InputError(f"{self.source.path}: {size} is over {MAX_SIDE_PX} pixels a side; give --size")
        return size

    def _check_white(self, image: np.ndarray, number: int) -> None:
        """Ask for ``--white`` if 16-bit files seem to hold 12 bits, or floats exceed 1."""
        high = image.max()
        is_clear = {"uint8": True, "uint16": not 0 < high <= _WHITE_12}.get(image.dtype.name, high <= 1)
        if not is_clear and not self.options.white and self.source.format == "frames":
            raise InputError(
                f"{self._name(number)} has {image.dtype} values up to {high:g}; say with --white what is white"
            )

    def _cropped(self, image: np.ndarray) -> np.ndarray:
        left, right, top, bottom = self.options.crop
        return image[top : max(image.shape[0] - bottom, 0), left : max(image.shape[1] - right, 0)]

    def _scaled(self, image: np.ndarray, number: int) -> np.ndarray:
        if image.dtype == np.uint8:
            return image
        if not (np.isfinite(image).all() and image.min() >= 0):
            raise InputError(f"{self._name(number)} has values that are negative or not finite")
        return np.divide(image, self.options.white or (_WHITE_16 if image.dtype == np.uint16 else 1), dtype=np.float32)


def _resized(image: np.ndarray, size: Size) -> np.ndarray:
    if size == Size.of(image):
        return image
    import cv2

    # Shrink first, then enlarge: INTER_AREA averages only if no axis grows, and would otherwise skip pixels.
    smaller = Size(min(size.width, image.shape[1]), min(size.height, image.shape[0]))
    if smaller != Size.of(image):
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(image if smaller == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))


def open_trimmed_frames(paths: Sequence[Path], options: VideoOptions) -> tuple[list[TrimmedFrames], int, int]:
    """Return each source's frames, and the start and end of the clip that they make."""
    shifts_s = options.shifts_s(len(paths), "sources")
    listings = list(options.timestamps) * len(paths) if len(options.timestamps) == 1 else options.timestamps
    if listings and len(listings) != len(paths):
        raise InputError(f"give --timestamps once, or once for each of the {len(paths)} sources")
    views = []
    for number, path in enumerate(paths):
        source = _open_source(path, options.time_unit)
        times_us = _times_us(source, listings[number] if listings else None, options)
        views.append(TrimmedFrames(source, options, times_us + round(shifts_s[number] * US_PER_S), range(source.count)))
    start_us, end_us = _span(views, options)
    lead_in_us = LEAD_IN_US if options.interpolate else 0
    return [view.covering(start_us, end_us, lead_in_us) for view in views], start_us, end_us


def _open_source(path: Path, time_unit: str | None) -> FrameSource:
    check_source(path)
    if is_recording(path):
        raise InputError(f"{path}: not a video or a folder of frames, and a clip is made of those or of recordings")
    check_is_video(path)
    if path.is_dir():
        source = open_folder(path, time_unit)
    else:
        source = open_array(path) if is_picture_array(path) else open_video(path)
    if source.count < 2:
        raise InputError(f"{path}: events need two frames or more, but it has {source.count}")
    return source


def _times_us(source: FrameSource, listing: Path | None, options: VideoOptions) -> np.ndarray:
    slow_motion = options.slow_motion
    if options.fps:
        check_no_gaps(source)
        times_us = np.rint(np.arange(source.count) * US_PER_S / options.fps).astype(np.int64)
    elif listing:
        times_us = read_timestamps(listing, source.count, source.names, options.time_unit)
    else:
        times_us = source.read_times_us()
        slow_motion = slow_motion or source.read_slow_motion(times_us)
    times_us = times_us[0] + np.rint((times_us - times_us[0]) / (slow_motion or 1)).astype(np.int64)
    gaps_us = np.diff(times_us)
    if (wrong := (gaps_us < 1) | (gaps_us > MAX_STEP_US)).any():
        number = int(wrong.argmax())
        raise InputError(
            f"{listing or source.path}: frames {number + 1} and {number + 2} are {gaps_us[number] / US_PER_S:g} s "
            "apart, outside the limits of a microsecond and an hour; is a time or its unit wrong?"
        )
    return times_us


def _span(views: list[TrimmedFrames], options: VideoOptions) -> tuple[int, int]:
    latest, earliest = max(views, key=lambda s: s.times_us[0]), min(views, key=lambda s: s.times_us[-1])
    first_us, last_us = int(latest.times_us[0]), int(earliest.times_us[-1])
    if first_us >= last_us:
        raise InputError(
            f"the sources do not overlap in time: {earliest.source.path} ends at {last_us / US_PER_S:.6f} s, and "
            f"{latest.source.path} starts at {first_us / US_PER_S:.6f} s; if their clocks differ, give --time-shift"
        )
    start_us = first_us + round(options.start_s * US_PER_S)
    if start_us >= last_us:
        length_s = (last_us - first_us) / US_PER_S
        raise InputError(f"{earliest.source.path}: ends after {length_s:g} s, before --start {options.start_s:g}")
    end_us = min(last_us, start_us + round(options.duration_s * US_PER_S)) if options.duration_s else last_us
    if end_us - start_us > MAX_DURATION_H * 3600 * US_PER_S:
        raise InputError(f"{earliest.source.path}: is over the limit of {MAX_DURATION_H} hours; is --time-unit wrong?")
    return start_us, end_us


def _describe(image: np.ndarray) -> str:
    return f"{Size.of(image)} {'grey' if image.shape[2] == 1 else 'RGB'} {image.dtype}"
