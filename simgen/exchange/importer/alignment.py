"""Check on the recording itself that rectified views line up, which catches swapped files and stale calibrations."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from simgen.calibration.pixels import Size
from simgen.calibration.rectification import Rectification
from simgen.dataset.format.layout import View
from simgen.dataset.format.warp import Warp
from simgen.errors import InputError
from simgen.events import Events

_MOMENTS = 4
_EXPOSURE_US = 30_000
_SIMULTANEOUS_US = 1000
_SATURATING_EVENTS = 3
_BLUR_PX = 1.0
_CORNERS = 200
_WINDOW_PX = 21
_MAX_ROUND_TRIP_PX = 0.3
_MIN_CORRELATION = 0.8
_MIN_MATCHES = 20
_MAX_ERROR_PX = 1.0


class AlignmentSamples:
    """A few pictures of one camera, gathered while its data streams past, at moments that all cameras share."""

    def __init__(self, size: Size, duration_us: int) -> None:
        self._moments_us = [duration_us * number // _MOMENTS for number in range(_MOMENTS)]
        self._exposure_us = min(_EXPOSURE_US, duration_us // _MOMENTS)
        self._net = np.zeros((_MOMENTS, size.height, size.width), np.float32)
        self.frames: dict[int, tuple[int, np.ndarray]] = {}
        """By each moment's number, the time and grey image of the first frame at or after that moment."""

    def add_events(self, events: Events) -> None:
        for net, start_us in zip(self._net, self._moments_us, strict=True):
            rows = slice(*np.searchsorted(events.t, [start_us, start_us + self._exposure_us]))
            np.add.at(net, (events.y[rows], events.x[rows]), events.p[rows] * np.float32(2) - 1)

    def add_frame(self, t_us: int, image: np.ndarray) -> None:
        moment = int(np.searchsorted(self._moments_us, t_us, side="right")) - 1
        if moment not in self.frames:
            self.frames[moment] = t_us, image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)

    def event_pictures(self) -> list[np.ndarray]:
        """Return a uint8 image (H, W) of ON minus OFF events for each moment, blurred so that it can be tracked."""
        blurred = [cv2.GaussianBlur(net, (0, 0), _BLUR_PX) for net in self._net]
        return [np.rint(128 + 127 * np.tanh(2 * net / _SATURATING_EVENTS)).astype(np.uint8) for net in blurred]


def measure_alignment(
    rectification: Rectification, cameras: dict[View, tuple[AlignmentSamples, Warp]]
) -> dict[str, Any]:
    """Track corners between neighbouring views (Lucas-Kanade), in simultaneous frames or else in events.

    Returns the median distance from the epipolar lines and the median disparity, each in the worst pair of views, or
    nothing if there is too little to track. A pair that cannot be matched does not hide the others' errors.
    """
    _, offsets_m = rectification.calibration()
    pairs = [((u, v), other) for u, v in cameras for other in ((u, v + 1), (u + 1, v)) if other in cameras]
    figures: dict[str, Any] = {}
    for source, pictures in (("frames", _frame_pairs), ("events", _event_pairs)):
        moves = []
        for first, second in pairs:
            (samples, warp), (other_samples, other_warp) = cameras[first], cameras[second]
            tracks = [_track(one, other, warp, other_warp) for one, other in pictures(samples, other_samples)]
            starts, ends = np.concatenate([np.empty((2, 0)), *tracks], axis=1)
            # Rotate each displacement so that its real part is the disparity and its imaginary part the epipolar error.
            x, y, z = offsets_m[second] - offsets_m[first]
            parallax = (starts - rectification.centre_px) * z - rectification.focal_px * complex(x, y)
            moves.append((ends - starts) * np.abs(parallax) / parallax)
        matched = [move for move in moves if len(move) >= _MIN_MATCHES]
        if matched and len(pairs) - len(matched) < figures.get("unmatched_pairs", len(pairs)):
            figures = {
                "error_px": max(float(np.median(np.abs(move.imag))) for move in matched),
                "least_disparity_px": min(float(np.median(move.real)) for move in matched),
                "matches": sum(map(len, matched)),
                "matched_in": source,
                "unmatched_pairs": len(pairs) - len(matched),
            }
        if len(matched) == len(pairs):
            break
    return figures


def require_aligned(figures: dict[str, Any], name: str) -> None:
    """Raise ``InputError`` if the figures of ``measure_alignment`` show that the calibration ``name`` is wrong."""
    if (error_px := figures.get("error_px", 0)) > _MAX_ERROR_PX:
        fault = f"points lie {error_px:.1f} px off their epipolar lines"
    elif (disparity_px := figures.get("least_disparity_px", 0)) < -_MAX_ERROR_PX:
        fault = f"their disparity is {disparity_px:.1f} px, which is beyond infinity"
    else:
        return
    raise InputError(
        f"{name}: the rectified views do not line up, since {fault}; check that the recordings are in its order and "
        "on one clock, and that no camera has moved, or give --allow-misaligned"
    )


def _frame_pairs(first: AlignmentSamples, second: AlignmentSamples) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for moment in sorted(first.frames.keys() & second.frames.keys()):
        (t_us, image), (other_us, other) = first.frames[moment], second.frames[moment]
        if abs(t_us - other_us) <= _SIMULTANEOUS_US:
            yield image, other


def _event_pairs(first: AlignmentSamples, second: AlignmentSamples) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return zip(first.event_pictures(), second.event_pictures(), strict=True)


def _track(first: np.ndarray, second: np.ndarray, warp: Warp, other_warp: Warp) -> np.ndarray:
    """Return where corners lie in the two images once they are rectified, as complex pixels (2, N)."""
    first, second, window = warp.image(first), other_warp.image(second), (_WINDOW_PX, _WINDOW_PX)
    inside, other_inside = (
        cv2.erode(w.valid.astype(np.uint8), np.ones(window), borderValue=0) for w in (warp, other_warp)
    )
    starts = cv2.goodFeaturesToTrack(first, _CORNERS, 0.05, _WINDOW_PX / 3, mask=inside, blockSize=7)
    if starts is None:
        return np.empty((2, 0))
    ends, *_ = cv2.calcOpticalFlowPyrLK(first, second, starts, starts.copy(), winSize=window)
    returns, *_ = cv2.calcOpticalFlowPyrLK(second, first, ends, ends.copy(), winSize=window)
    # Keep a track if it leads back to its start, stays in the valid area, and joins patches that look alike.
    tracks = []
    for start, end, back in zip(*(points.reshape(-1, 2).tolist() for points in (starts, ends, returns)), strict=True):
        if (
            abs(complex(*back) - complex(*start)) < _MAX_ROUND_TRIP_PX
            and cv2.getRectSubPix(other_inside, (1, 1), end).all()
        ):
            patches = cv2.getRectSubPix(first, window, start), cv2.getRectSubPix(second, window, end)
            if cv2.matchTemplate(*patches, cv2.TM_CCOEFF_NORMED).item() > _MIN_CORRELATION:
                tracks.append((complex(*start), complex(*end)))
    return np.array(tracks).reshape(-1, 2).T
