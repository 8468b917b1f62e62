"""The frames that a sensor gets: a film's, with their times, cut to the span and size that were asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.importer.time_span import MAX_DURATION_H
from simgen.exchange.readers import is_video
from simgen.exchange.recording import MAX_SIDE_PX
from simgen.exchange.video.frame_folder import check_no_gaps, open_folder
from simgen.exchange.video.frame_source import Film
from simgen.exchange.video.options import VideoOptions
from simgen.exchange.video.timestamps import read_timestamps
from simgen.exchange.video.video_file import open_video
from simgen.sensor.kernels.keys import MAX_STEP_US

LEAD_IN_US = 250_000
"""Where a film has frames before the clip's start, the sensor settles on this much of them. Without interpolation it
starts with the clip, as v2e's and ESIM's do."""
_WHITE_12, _WHITE_16 = 4095, 65535


@dataclass(frozen=True)
class Footage:
    film: Film
    options: VideoOptions
    times_us: np.ndarray
    """Of all the film's frames, on the array's clock."""
    numbers: range
    """The clip's frames."""
    lead_in: int = 0
    """How many frames before those the sensor also gets."""

    def covering(self, start_us: int, end_us: int, lead_in_us: int) -> "Footage":
        """From the last frame at or before ``start_us`` to the first at or after ``end_us``."""
        earliest, first = np.searchsorted(self.times_us, [start_us - lead_in_us, start_us], "right") - 1
        numbers = range(first, np.searchsorted(self.times_us, end_us) + 1)
        return replace(self, numbers=numbers, lead_in=int(first - max(earliest, 0)))

    def frames(self) -> Iterator[tuple[int, np.ndarray]]:
        """From the lead-in on, each time with its image (H, W, 1 or 3): uint8, or float32 with white at 1."""
        size, numbers = self._size(), range(self.numbers.start - self.lead_in, self.numbers.stop)
        first: np.ndarray | None = None
        for number, image in zip(numbers, self.film.read(numbers), strict=True):
            if first is None:
                self._check_first(first := image, number)
            elif (image.shape, image.dtype) != (first.shape, first.dtype):
                raise InputError(f"{self._name(number)} is {_kind(image)}, but the first is {_kind(first)}")
            yield int(self.times_us[number]), _resized(self._scaled(self._cropped(image), number), size)

    def _name(self, number: int) -> str:
        return f"{self.film.path}: frame {self.film.names[number] if self.film.names else number + 1}"

    def _size(self) -> Size:
        """The sensor's: the one asked for, or the cropped frame's, stretched one way so that its pixels are square."""
        left, right, top, bottom = self.options.crop
        width, height = self.film.size.width - left - right, self.film.size.height - top - bottom
        if min(width, height) <= 0:
            raise InputError(f"{self.film.path}: --crop leaves nothing of its {self.film.size} pixels")
        aspect = self.film.pixel_aspect
        size = self.options.size or Size(round(width * max(aspect, 1)), round(height / min(aspect, 1)))
        if max(size) > MAX_SIDE_PX:
            raise InputError(f"{self.film.path}: {size} is over {MAX_SIDE_PX} pixels a side; give --size")
        return size

    def _check_first(self, image: np.ndarray, number: int) -> None:
        high = image.max()
        is_clear = {"uint8": True, "uint16": not 0 < high <= _WHITE_12}.get(image.dtype.name, high <= 1)
        if not is_clear and not self.options.white and self.film.names:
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
    # Each axis by itself if one grows: OpenCV averages only where both shrink, and would skip the other's pixels.
    smaller = Size(min(size.width, image.shape[1]), min(size.height, image.shape[0]))
    if smaller != Size.of(image):
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(image if smaller == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))


def open_footage(paths: Sequence[Path], options: VideoOptions) -> tuple[list[Footage], int, int]:
    """Each source, and the start and end of the clip that they make."""
    shifts_s = options.time_shifts_s or [0.0] * len(paths)
    if len(shifts_s) != len(paths) or not (np.abs(shifts_s) < 2**32).all():
        raise InputError(f"--time-shift needs a number of seconds for each of the {len(paths)} sources")
    listings = list(options.timestamps) * len(paths) if len(options.timestamps) == 1 else options.timestamps
    if listings and len(listings) != len(paths):
        raise InputError(f"give --timestamps once, or once for each of the {len(paths)} sources")
    sources = []
    for number, path in enumerate(paths):
        film = _open_film(path, options.time_unit)
        times_us = _times_us(film, listings[number] if listings else None, options)
        sources.append(Footage(film, options, times_us + round(shifts_s[number] * US_PER_S), range(film.count)))
    start_us, end_us = _span(sources, options)
    lead_in_us = LEAD_IN_US if options.interpolate else 0
    return [source.covering(start_us, end_us, lead_in_us) for source in sources], start_us, end_us


def _open_film(path: Path, time_unit: str | None) -> Film:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not is_video(path):
        raise InputError(f"{path}: not a video or a folder of frames, and a clip is made of those or of recordings")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path}: is empty")
    film = open_folder(path, time_unit) if path.is_dir() else open_video(path)
    if film.count < 2:
        raise InputError(f"{path}: events need two frames or more, but it has {film.count}")
    return film


def _times_us(film: Film, listing: Path | None, options: VideoOptions) -> np.ndarray:
    slow_motion = options.slow_motion
    if options.fps:
        check_no_gaps(film)
        times_us = np.rint(np.arange(film.count) * US_PER_S / options.fps).astype(np.int64)
    elif listing:
        times_us = read_timestamps(listing, film.count, film.names, options.time_unit)
    else:
        times_us = film.read_times_us()
        slow_motion = slow_motion or film.read_slow_motion(times_us)
    times_us = times_us[0] + np.rint((times_us - times_us[0]) / (slow_motion or 1)).astype(np.int64)
    gaps_us = np.diff(times_us)
    if (wrong := (gaps_us < 1) | (gaps_us > MAX_STEP_US)).any():
        number = int(wrong.argmax())
        raise InputError(
            f"{listing or film.path}: frames {number + 1} and {number + 2} are {gaps_us[number] / US_PER_S:g} s apart, "
            "outside the limits of a microsecond and an hour; is a time or its unit wrong?"
        )
    return times_us


def _span(sources: list[Footage], options: VideoOptions) -> tuple[int, int]:
    latest, earliest = max(sources, key=lambda s: s.times_us[0]), min(sources, key=lambda s: s.times_us[-1])
    first_us, last_us = int(latest.times_us[0]), int(earliest.times_us[-1])
    if first_us >= last_us:
        raise InputError(
            f"the sources do not overlap in time: {earliest.film.path} ends at {last_us / US_PER_S:.6f} s, and "
            f"{latest.film.path} starts at {first_us / US_PER_S:.6f} s; if their clocks differ, give --time-shift"
        )
    start_us = first_us + round(options.start_s * US_PER_S)
    if start_us >= last_us:
        length_s = (last_us - first_us) / US_PER_S
        raise InputError(f"{earliest.film.path}: ends after {length_s:g} s, before --start {options.start_s:g}")
    end_us = min(last_us, start_us + round(options.duration_s * US_PER_S)) if options.duration_s else last_us
    if end_us - start_us > MAX_DURATION_H * 3600 * US_PER_S:
        raise InputError(f"{earliest.film.path}: is over the limit of {MAX_DURATION_H} hours; is --time-unit wrong?")
    return start_us, end_us


def _kind(image: np.ndarray) -> str:
    return f"{Size.of(image)} {'grey' if image.shape[2] == 1 else 'RGB'} {image.dtype}"
