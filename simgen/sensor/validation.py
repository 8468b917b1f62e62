"""Check the frames, slopes and times that a sensor is given. Each fault raises an ``InputError`` that names it."""

import numpy as np

from simgen.errors import InputError
from simgen.sensor.kernels.keys import MAX_STEP_US

MAX_SIDE_PX = 4096
MAX_TIME_US = 2**62

_INFINITY_BITS = np.float32(np.inf).view(np.uint32)
"""Read as unsigned integers, the floats from 0 up lie below this, and negative numbers and NaN above it."""


def checked_time(t_us: int, last_us: int | None) -> int:
    """A frame's time as a Python integer. ``last_us`` is the time of the frame before, or None for the first."""
    if not isinstance(t_us, int | np.integer) or abs(int(t_us)) > MAX_TIME_US:
        raise InputError(f"t_us must be an integer number of microseconds within ±2**62, not {t_us!r}")
    t_us = int(t_us)
    if last_us is not None:
        if t_us <= last_us:
            raise InputError(f"time must advance, but the frame at {t_us} us follows one at {last_us} us")
        if t_us - last_us > MAX_STEP_US:
            raise InputError(f"the frame at {t_us} us comes over an hour after the one at {last_us} us")
    return t_us


def checked_frame(frame: np.ndarray, t_us: int, shape: tuple[int, ...] | None) -> np.ndarray:
    """The frame as flat float32. ``shape`` is the first frame's, or None for the first. Values are not checked."""
    if shape is None:
        if frame.ndim != 2 or not all(1 <= side <= MAX_SIDE_PX for side in frame.shape):
            raise InputError(f"a frame must be (H, W), with 1 to {MAX_SIDE_PX} pixels a side, not {frame.shape}")
    elif frame.shape != shape:
        raise InputError(f"the frame at {t_us} us has shape {frame.shape}, but the first had {shape}")
    if frame.dtype == np.float32:
        return frame.ravel()
    if frame.dtype == np.uint8:
        return np.divide(frame, 255, dtype=np.float32, order="C").ravel()
    if frame.dtype.kind != "f":
        raise InputError(f"a frame must be uint8, or floating point with white at 1, not {frame.dtype}")
    with np.errstate(over="ignore"):  # What overflows becomes infinite, which ``check_values`` refuses.
        return np.ascontiguousarray(frame, np.float32).ravel()


def check_values(pixels: np.ndarray, frame: np.ndarray, t_us: int) -> None:
    """Brightness must be finite and at least 0. ``pixels`` is ``checked_frame`` of ``frame``."""
    # The first test is quick, but it also flags -0.0, which is valid.
    if pixels.view(np.uint32).max() >= _INFINITY_BITS and not (good := np.isfinite(pixels) & (pixels >= 0)).all():
        y, x = np.unravel_index(np.argmin(good), frame.shape)
        raise InputError(
            f"the frame at {t_us} us has {frame[y, x]:g} at x={x}, y={y}; brightness must be finite and at least 0"
        )


def check_slope(slope: np.ndarray | None, t_us: int) -> None:
    if slope is not None and not np.isfinite(slope).all():
        raise InputError(f"the slope at {t_us} us is not finite everywhere")


def check_slope_given(is_given: bool, was_given: bool, t_us: int) -> None:
    if is_given != was_given:
        raise InputError(f"give a slope with every frame or with none; the frame at {t_us} us differs from the first")
