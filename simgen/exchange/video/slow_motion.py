"""Find the slow-motion factor of a phone's video, from the capture frame rate in its tags.

Android writes ``com.android.capture.fps``, and Samsung a recording mode in the box ``moov/udta/smta``, which is read
here as AndroidX Media3's ``SmtaAtomUtil`` describes it. An iPhone's original stores its frames at their real times, and
a copy that Photos has slowed down does not say by how much. Samsung's trailer and Apple's playback intent only tell a
player which part to slow down, so they do not matter.

Three cases are unclear, and the user is asked: Samsung's super slow motion, a tagged video whose speed changes, and one
that is tagged with an ordinary rate but stored at another.
"""

import math
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from simgen.errors import InputError
from simgen.files.parsing import short_repr

_ANDROID_TAG = "com.android.capture.fps"
_SAMSUNG_RATES_HZ = {12: 240.0, 13: 120.0}
"""The capture rates of Samsung's recording modes. The next two constants are numbers of such modes too."""
_SAMSUNG_STATED_RATE = 21
_SAMSUNG_SUPER_SLOW = (7, 9, 22, 23)
_SAME_RATE = 1.5
"""Rates within this factor count as equal: a camera does not quite keep the one that it was asked for."""
_CHANGED_SPEED = 3.5
"""If the long gaps between frames are this many times the short ones, part of the video was slowed down."""
_ORDINARY_HZ = (20, 61)
"""Phones tag ordinary videos too, and film them more slowly than tagged in dim light."""
_MAX_BOXES = 1000


def slow_motion_factor(path: Path, tags: Mapping[str, str], times_us: np.ndarray) -> float:
    """Return stored time over real time: 8 for frames taken at 240 Hz and stored at 30, under 1 for a time lapse."""
    if (capture_hz := _capture_rate_hz(path, tags)) is None:
        return 1.0
    gaps_s = np.diff(times_us) / 1e6
    short_s, long_s = np.quantile(gaps_s, [0.1, 0.9], method="nearest")
    if capture_hz >= _ORDINARY_HZ[1] and long_s > _CHANGED_SPEED * short_s:
        raise InputError(
            f"{path}: was filmed at {capture_hz:g} frames a second, but its speed changes; give --fps {capture_hz:g} "
            "if it has every frame, or --slow-motion 1 if its times are real"
        )
    # Dropped frames leave long gaps, and some containers round times, so the short gaps' mean is the stored rate's.
    usual_s = gaps_s[(gaps_s >= short_s / _SAME_RATE) & (gaps_s <= short_s * _SAME_RATE)]
    factor = capture_hz * float(usual_s.mean())
    if not factor or 1 / _SAME_RATE < factor < _SAME_RATE:
        return 1.0
    if _ORDINARY_HZ[0] < capture_hz < _ORDINARY_HZ[1]:
        raise InputError(
            f"{path}: is tagged as filmed at {capture_hz:g} frames a second but stores {capture_hz / factor:.4g}; give "
            f"--slow-motion 1 if it plays at its real speed, or else --slow-motion {factor:.4g}"
        )
    return factor


def _capture_rate_hz(path: Path, tags: Mapping[str, str]) -> float | None:
    mode, stated_hz = _samsung_mode(path)
    if mode in _SAMSUNG_SUPER_SLOW:
        raise InputError(
            f"{path}: is Samsung's super slow motion, whose speed changes within the video; cut out one part and "
            "give --slow-motion (32 for 960 frames a second), or give --timestamps"
        )
    # Matroska keeps the tag in capitals.
    if text := next((value for key, value in tags.items() if key.lower() == _ANDROID_TAG), None):
        try:
            rate_hz = float(text)
        except ValueError:
            rate_hz = math.nan
        if not 0 <= rate_hz < 1e6:
            raise InputError(
                f"{path}: its tag {_ANDROID_TAG} is {short_repr(text)}, which is no rate; give --slow-motion"
            )
        if rate_hz:
            return rate_hz
    if mode == _SAMSUNG_STATED_RATE and not stated_hz:
        raise InputError(f"{path}: is Samsung's slow motion, but does not say how slow; give --slow-motion")
    return stated_hz if mode == _SAMSUNG_STATED_RATE else _SAMSUNG_RATES_HZ.get(mode)


def _samsung_mode(path: Path) -> tuple[int, float | None]:
    """Return the recording mode (0 is ordinary video) and the rate of capture if stated. FFmpeg skips both."""
    with path.open("rb") as file:
        start, end = 0, path.stat().st_size
        for wanted in (b"moov", b"udta", b"smta"):
            start, end = next(((at, to) for kind, at, to in _boxes(file, start, end) if kind == wanted), (0, 0))
        # smta starts with a version and flags.
        contents = {kind: file.read(min(to - at, 8)) for kind, at, to in _boxes(file, start + 4, end)}
    pairs, rate = contents.get(b"saut", b"")[4:], contents.get(b"srfr", b"")[:4]
    return dict(zip(pairs[::2], pairs[1::2], strict=False)).get(0, 0), int.from_bytes(rate) / 2**16 or None


def _boxes(file: IO[bytes], start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield each MP4 box's type and the span of its content, with the file at that content. Stop at anything else."""
    for _ in range(_MAX_BOXES):
        if start + 8 > end:
            return
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        if not file.tell() <= start + size <= end:
            return
        yield kind, file.tell(), start + size
        start += size
