"""The cubic between two frames, one pixel to a thread."""

import numpy as np

from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.sensor.kernels.curved_comparator import pixel_ends
from simgen.sensor.spline import Segment, value_at

_UNSOUND, _INFINITY = np.float32(-1), np.float32(np.inf)


@subkernel
def last_if_sound(segment: Segment, pixel: int) -> np.float32:
    """The last frame's brightness, or one that will be refused if its slope is not finite."""
    return segment.last[pixel] if abs(segment.last_slope[pixel]) < _INFINITY else _UNSOUND


@GpuKernel
@single_precision
def sample_curves(pixel: int, segment: Segment, step_us: np.float32, share: np.float32, out: DeviceArray) -> None:
    """A bad value in the last frame is passed on at once, so that it is refused before any part of the step fires."""
    value = last_if_sound(segment, pixel)
    if share < 1 and value >= 0 and value < _INFINITY:
        first, first_rise, last, last_rise = pixel_ends(segment, step_us, pixel)
        value = value_at(first, first_rise, last, last_rise, share)
    out[pixel] = value


@GpuKernel
def keep_last(pixel: int, segment: Segment) -> None:
    """Make the segment's end the start of the next."""
    segment.first[pixel], segment.first_slope[pixel] = segment.last[pixel], segment.last_slope[pixel]
