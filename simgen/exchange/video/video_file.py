"""Read a video file with PyAV, and refuse one that is cut short or damaged."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.formats import EVENT_SUFFIXES, VIDEO_SUFFIXES
from simgen.exchange.readers.contents import holds_frames
from simgen.exchange.recording import as_bad_file, check_source
from simgen.exchange.video.frame_source import FrameSource
from simgen.exchange.video.slow_motion import slow_motion_factor
from simgen.exchange.video.srgb import DisplayTransform, display_transform, srgb_image, top_field
from simgen.files.images import MAX_PICTURE_PIXELS, check_picture_size

_PIXEL_LIMIT = {"max_pixels": str(MAX_PICTURE_PIXELS)}
"""FFmpeg must enforce the limit itself: it decodes some frames on opening a file, and a stream may change its size."""
_SOUND_SLACK_S = 0.2
"""In an intact file with sound, the packets may end this much earlier than the stated duration."""
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
"""FFmpeg draws these kinds of text as videos."""
_TIMELESS_FORMATS = ("mpjpeg", "jpeg_pipe", "png_pipe", "image2")
"""Pictures one after another, as web cameras send them."""


def check_is_video(path: Path) -> None:
    """Refuse a file that is no event recording, unless its name or its content says that it holds frames."""
    check_source(path)
    if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES or holds_frames(path):
        return
    with suppress(InputError), _open(path, codec_whitelist="none") as file:
        if file.streams.video and file.format.name not in _TEXT_FORMATS:
            return
    raise InputError(f"{path}: not an event recording ({' '.join(EVENT_SUFFIXES)}), or a video that FFmpeg reads")


def open_video(path: Path) -> FrameSource:
    """Open a video. This reads through all packets without decoding them, and then decodes the first frame."""
    with _open(path, codec_whitelist="none") as file:  # With no decoder, opening cannot decode a huge frame.
        if (stream := file.streams.best("video")) is not None:
            check_picture_size(path, stream.width, stream.height)
    with _open(path) as file:
        if (stream := file.streams.best("video")) is None:
            raise InputError(f"{path}: truncated, or holds no video")
        if not stream.width:
            limit = f"{MAX_PICTURE_PIXELS // 10**6} million pixels"
            raise InputError(f"{path}: truncated or damaged, or its frames are over the limit of {limit}")
        check_picture_size(path, stream.width, stream.height)
        shown, decoded = _packet_times(path, file, stream)
        if file.format.flags & av.format.Flags.no_timestamps.value or file.format.name in _TIMELESS_FORMATS:
            shown = np.full(len(shown), np.nan)  # FFmpeg makes up times, at 25 frames a second.
        times_us = partial(_times_us, path, shown, decoded, stream.time_base)
        aspect = float(stream.sample_aspect_ratio or 1)
        slow_motion = partial(slow_motion_factor, path, dict(file.metadata))
    with _open(path) as file:
        first, transform = next(_decoded(path, file, 1)) if len(shown) else (None, DisplayTransform())
    size = Size(first.width, first.height) if first else Size(0, 0)
    if transform.swaps_axes:
        size, aspect = Size(size.height, size.width), 1 / aspect
    return FrameSource(
        path, "video", len(shown), size, partial(_read, path, len(shown)), times_us, (), aspect, slow_motion
    )


@contextmanager
def _open(path: Path, **options: str) -> Iterator[Any]:
    # FFmpeg detects the format from the content, and some formats are playlists whose URLs it would fetch.
    options |= {"protocol_whitelist": "file"}
    settings: dict[str, Any] = {"options": dict(_PIXEL_LIMIT), "container_options": options}
    with as_bad_file(path, "a video"), av.open(str(path.absolute()), metadata_errors="ignore", **settings) as file:
        yield file


def _packet_times(path: Path, file: Any, stream: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames' presentation times, sorted, and the packets' decoding times: in ticks, or NaN if unknown."""
    shown, decoded, ends, packets = array("d"), array("d"), defaultdict[int, int](int), 0
    first_key = np.inf
    for packet in file.demux():
        if not packet.size:
            continue
        index, stamp = packet.stream_index, packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            ends[index] = max(ends[index], stamp + (packet.duration or 0))
        if index == stream.index:
            packets += 1
            if packet.is_corrupt:
                raise InputError(f"{path}: truncated or damaged at frame {packets}")
            decoded.extend([] if packet.dts is None else [packet.dts])
            # A video that was cut without re-encoding starts with frames that are hidden, or cannot be decoded.
            first_key = min(first_key, stamp or 0) if packet.is_keyframe else first_key
            if not packet.is_discard and (stamp or 0) >= first_key:
                shown.append(np.nan if stamp is None else stamp)
    times = np.sort(shown)
    if packets != stream.frames:
        end_s = max((float(end * file.streams[index].time_base) for index, end in ends.items()), default=0.0)
        _check_length(path, file, stream, end_s, np.diff(times).max(initial=0) * float(stream.time_base))
    return times, np.array(decoded)


def _check_length(path: Path, file: Any, stream: Any, end_s: float, longest_gap_s: float) -> None:
    """Refuse a file that was cut short. It still states its whole length, and FFmpeg just stops early."""
    if file.format.name == "avi":  # FFmpeg shortens a truncated AVI's duration, so use its stated frame count.
        stated_s = float(stream.frames * stream.time_base)
    else:
        stated_s = (file.duration or 0) / av.time_base
    if end_s + 1.5 * longest_gap_s + _SOUND_SLACK_S * (len(file.streams) > 1) < stated_s:
        raise InputError(f"{path}: truncated, since it ends after {end_s:.3f} s of its {stated_s:.3f} s")


def _times_us(path: Path, shown: np.ndarray, decoded: np.ndarray, tick_s: Fraction) -> np.ndarray:
    if np.isnan(shown).any():
        raise InputError(f"{path}: its frames have no times; give --fps or --timestamps")
    if (backwards := np.diff(decoded) < 0).any():
        raise InputError(f"{path}: time runs backwards at frame {backwards.argmax() + 2}")
    return np.rint((shown - shown[0]) * float(tick_s * US_PER_S)).astype(np.int64)


def _read(path: Path, count: int, numbers: range) -> Iterator[np.ndarray]:
    with _open(path) as file:
        converter = av.video.reformatter.VideoReformatter()
        for number, (frame, transform) in enumerate(_decoded(path, file, numbers.stop, is_all=numbers.stop == count)):
            if number == 0:  # Decide once for all frames, since a change of sharpness would fire events.
                is_interlaced = frame.interlaced_frame
            if number in numbers:
                image = srgb_image(path, frame, converter)
                yield transform.apply(top_field(image) if is_interlaced else image)


def _decoded(path: Path, file: Any, count: int, is_all: bool = False) -> Iterator[tuple[Any, DisplayTransform]]:
    """Yield the first ``count`` frames, each with its transform. ``is_all`` says that no more may follow."""
    stream = file.streams.best("video")
    stream.codec_context.options = _PIXEL_LIMIT | {"err_detect": "crccheck+explode"}  # Or FFmpeg conceals damage.
    stream.codec_context.thread_count = 1  # Threads share out a frame's slices, and most frames have one.
    frames, transform = file.decode(stream), DisplayTransform()
    for number in range(count):
        if (frame := next(frames, None)) is None or frame.is_corrupt:
            raise InputError(f"{path}: truncated or damaged, since frame {number + 1} cannot be decoded")
        # Keep the last display matrix: one in the stream, unlike the container's, comes with some frames only.
        yield frame, (transform := display_transform(path, frame) or transform)
    if is_all and next(frames, None) is not None:
        raise InputError(f"{path}: decodes to more than the {count} frames that have times; encode it anew")
