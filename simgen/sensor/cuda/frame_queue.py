"""Keep a batch of steps' frames on the GPU, and list the pictures that pixels follow through them.

A step has one *picture*, at its end. Under flicker it also has one at each knot, as ``sensor/flicker.py`` describes.
"""

from typing import Any, NamedTuple

import numpy as np

from simgen.compute.cuda import runtime
from simgen.compute.cuda.arrays import GrowingArray
from simgen.compute.cuda.device_functions import single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel
from simgen.sensor.flicker import Moment, flickering, moments_between
from simgen.sensor.mains import Mains
from simgen.sensor.spline import Segment

VALUE, SLOPE, DEPTH = range(3)
"""The rows of a queued step. Those that the frames come without are left out."""
PICTURE = np.dtype(
    [("start_us", "i8"), ("length_us", "i8"), ("slot", "i4"), ("slot_before", "i4")]
    + [(name, "f4") for name in Moment._fields[:-1]],
    align=True,  # Otherwise numba reads each field byte by byte.
)
"""The time since the picture before, counted from the first frame; the places in the ring of its step's two ends; and
its ``Moment``."""
_INFINITY = np.float32(np.inf)


class Pictures(NamedTuple):
    """What kernels see of a ``FrameQueue``. Picture 0 is the last one of the batch before."""

    ring: DeviceArray
    """float32 (slots, rows, pixels), with the pixels numbered through all views."""
    table: DeviceArray
    total: int
    is_display: bool
    is_bad: DeviceArray
    """One flag, which is set if any queued value is invalid. No pixel may then be fired."""


@GpuKernel
@single_precision
def keep_frames(pixel: int, given: tuple[DeviceArray, ...], ring: DeviceArray, slot: int, is_bad: DeviceArray) -> None:
    """Copy a pixel of three arrays (rows, cols, H, W) to the ring, as far as that has rows, and test its values."""
    cols, height, width = int(given[0].shape[1]), int(given[0].shape[2]), int(given[0].shape[3])
    view, y, x = pixel // (height * width), pixel // width % height, pixel % width
    for row in range(3):
        if row < ring.shape[1]:
            ring[slot, row, pixel] = value = given[row][view // cols, view % cols, y, x]
            if not (abs(value) < _INFINITY and (row != VALUE or value >= 0)):
                is_bad[0] = 1


@single_precision
def picture_at(pictures: Pictures, index: int, pixel: int) -> Any:
    """Return a pixel's brightness in a picture, and its slope. That is meaningless if the frames have none."""
    picture = pictures.table[index]
    first, last = pictures.ring[picture.slot_before], pictures.ring[picture.slot]
    if len(last) <= DEPTH:
        return last[VALUE, pixel], last[len(last) - 1, pixel]
    segment = Segment(first[VALUE], first[SLOPE], last[VALUE], last[SLOPE])
    moment = Moment(picture.step_us, picture.share, picture.wave, picture.wave_per_us, pictures.is_display)
    return flickering(segment, (first[DEPTH], last[DEPTH]), moment, pixel)


@single_precision
def ends_between(first: Any, last: Any, length_us: int) -> Any:
    """Return a pixel's cubic as ``Ends``, from two results of ``picture_at``."""
    return first[0], first[1] * float(length_us), last[0], last[1] * float(length_us)


class FrameQueue:
    """A ring of ``steps`` frames, and of the one before them. ``given`` and ``t_us`` are the first frame's."""

    def __init__(self, given: list[DeviceArray], t_us: int, steps: int, mains: Mains | None, is_display: bool) -> None:
        self._ring = runtime.empty((steps + 1, len(given), given[0].size), np.float32)
        self._is_bad, self._table = runtime.zeros(1, np.int32), GrowingArray(PICTURE)
        self._mains, self._is_display, self._first_us = mains if len(given) > DEPTH else None, is_display, t_us
        self._t_us, self._slot = t_us - 1, 0
        self.rows: list[tuple[Any, ...]] = []
        """The fields of each ``PICTURE``."""
        self.steps: list[tuple[int, int]] = []
        """The time and the slot of each queued step."""
        self.add(given, t_us)
        self.clear()

    @property
    def has_slopes(self) -> bool:
        return self._ring.shape[1] > SLOPE

    @property
    def is_full(self) -> bool:
        return len(self.steps) == self._ring.shape[0] - 1

    def add(self, given: list[DeviceArray], t_us: int) -> None:
        """Queue a step's brightness, and its slope and depth of flicker if the first step had them."""
        before, self._slot = self._slot, (self._slot + 1) % self._ring.shape[0]
        keep_frames(given[0].size, (*given, given[0], given[0])[:3], self._ring, self._slot, self._is_bad)
        self.steps.append((t_us, self._slot))
        for now_us, *moment in moments_between(self._mains, self._t_us, t_us):
            self.rows.append((self._t_us - self._first_us, now_us - self._t_us, self._slot, before, *moment))
            self._t_us = now_us

    def send(self) -> Pictures:
        table = self._table.send(np.array(self.rows, PICTURE))
        return Pictures(self._ring, table, len(self.rows), self._is_display, self._is_bad)

    def is_bad(self) -> bool:
        """Wait for the GPU, and return whether any value so far was invalid."""
        return bool(runtime.download(self._is_bad)[0])

    def on_host(self, slot: int) -> np.ndarray:
        return runtime.download(self._ring[slot])

    def clear(self) -> None:
        self.rows, self.steps = self.rows[-1:], []
