"""Sample the cubics between two frames on a GPU, for the models that follow them in straight ramps."""

import numpy as np

from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.compute.jit import subkernel
from simgen.sensor.kernels.curved_comparator import pixel_ends
from simgen.sensor.spline import Segment, value_at

_INVALID, _INFINITY = np.float32(-1), np.float32(np.inf)


@subkernel
def last_if_valid(segment: Segment, pixel: int) -> np.float32:
    """The pixel's brightness at the segment's end. A slope that is not finite makes it negative, so it is refused."""
    return segment.last[pixel] if abs(segment.last_slope[pixel]) < _INFINITY else _INVALID


@GpuKernel
@single_precision
def sample_curves(pixel: int, segment: Segment, step_us: np.float32, share: np.float32, out: DeviceArray) -> None:
    """Write the brightness at ``share`` of the step. A bad end is passed on, so it is refused before any ramp fires."""
    value = last_if_valid(segment, pixel)
    if share < 1 and value >= 0 and value < _INFINITY:
        first, first_rise, last, last_rise = pixel_ends(segment, step_us, pixel)
        value = value_at(first, first_rise, last, last_rise, share)
    out[pixel] = value


@GpuKernel
def keep_last(pixel: int, segment: Segment) -> None:
    """Make the segment's end the start of the next."""
    segment.first[pixel], segment.first_slope[pixel] = segment.last[pixel], segment.last_slope[pixel]
