"""A ``TileHistory`` whose drawings stay on the GPU, with a thread for each pixel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simgen.compute.cuda.arrays import GrowingArray
from simgen.compute.cuda.device_functions import device_override, single_precision
from simgen.compute.cuda.runtime import DeviceArray, GpuKernel, empty
from simgen.compute.cuda.staging_buffer import StagingBuffer
from simgen.compute.gpu_batches import steps_in_batch
from simgen.compute.jit import subkernel
from simgen.render.raster.tiles import TILE_PX
from simgen.render.tile_history import (
    INTERVAL,
    NOT_STORED,
    StepPictures,
    TileHistory,
    drawn_value,
    fill_interval,
    on_line,
    on_spline,
)
from simgen.rig import Rig


@device_override(drawn_value)
def _drawn_value(drawings: DeviceArray, entry: int, at: int) -> np.float32:
    return drawings[entry, at]


@subkernel
def _locate(thread: int, frames: DeviceArray) -> Any:
    """Return a thread's index into ``frames`` (rows, cols, H, W), and its view, tile and place in that tile."""
    cols, height, width = int(frames.shape[1]), int(frames.shape[2]), int(frames.shape[3])
    view, y, x = thread // (height * width), thread // width % height, thread % width
    tile = y // TILE_PX * ((width + TILE_PX - 1) // TILE_PX) + x // TILE_PX
    return (view // cols, view % cols, y, x), view, tile, y % TILE_PX * TILE_PX + x % TILE_PX


@GpuKernel
@single_precision
def store_tiles(thread: int, picture: DeviceArray, entries: DeviceArray, first: int, drawings: DeviceArray) -> None:
    """The tiles' entries begin at index ``first``."""
    (row, col, y, x), view, tile, at = _locate(thread, picture)
    if entries[first + tile] != NOT_STORED:
        drawings[view, tile, entries[first + tile], at] = picture[row, col, y, x]


@GpuKernel
def fill_intervals(
    thread: int,
    times_us: DeviceArray,
    steepening: DeviceArray,
    counts: DeviceArray,
    at_us: DeviceArray,
    table: DeviceArray,
) -> None:
    step, tile = thread // len(counts), thread % len(counts)
    fill_interval(times_us[tile], steepening[tile], counts[tile], at_us[step], table[step, tile])


@GpuKernel
@single_precision
def interpolate_tiles(
    thread: int,
    table: DeviceArray,
    step: int,
    kept: tuple[DeviceArray, ...],
    with_flicker: bool,
    out: tuple[DeviceArray, ...],
) -> None:
    """Fill a pixel of the luminance, slope and flicker in ``out``, from the drawings and flickers that are ``kept``."""
    (row, col, y, x), view, tile, at = _locate(thread, out[0])
    out[0][row, col, y, x], out[1][row, col, y, x] = on_spline(kept[0][view, tile], table[step, tile], at)
    if with_flicker:
        out[2][row, col, y, x] = on_line(kept[1][view, tile], table[step, tile], at)


class CudaTileHistory(TileHistory):
    """It works out the intervals of all expected steps at once. Interpolating one then needs no copy and no wait."""

    def __init__(self, rig: Rig, *, with_flicker: bool = False) -> None:
        self.steps_at_once = steps_in_batch(rig.rows * rig.cols * rig.height * rig.width)
        super().__init__(rig, with_flicker=with_flicker)
        self._staging = StagingBuffer(
            times_us=(self._times_us.shape, np.float64),
            steepening=(self._times_us.shape, np.float64),
            counts=(self._counts.shape, np.int64),
            at_us=((self.steps_at_once,), np.float64),
        )
        self._entries, self._table = GrowingArray(np.int32), empty((self.steps_at_once, len(self._counts)), INTERVAL)

    def store(self, pictures: Sequence[tuple[Any, Any]], entries: np.ndarray) -> None:
        sent = self._entries.send(entries.ravel())
        for index, pair in enumerate(pictures):
            for picture, drawings in zip(pair, (self.drawings, self.flickers), strict=True):
                if picture is not None:
                    store_tiles(picture.size, picture, sent, index * entries.shape[1], drawings)

    def _pictures_kept(self) -> int:
        return 1

    def _prepare(self, times_us: Sequence[int]) -> None:
        self._staging.send(
            times_us=self._times_us, steepening=self._steepening, counts=self._counts, at_us=np.array(times_us)
        )
        fill_intervals(len(times_us) * len(self._counts), *self._staging.on_device.values(), self._table)

    def _pictures_at(self, index: int) -> StepPictures:
        luminance, slope, flicker = self._pictures[0]
        # A launch cannot pass None, so other arrays stand in for flicker.
        with_flicker = flicker is not None
        kept = self.drawings, self.flickers if with_flicker else self.drawings
        out = luminance, slope, flicker if with_flicker else slope
        interpolate_tiles(luminance.size, self._table, index, kept, with_flicker, out)
        return self._pictures[0]

    def _allocate(self, shape: tuple[int, ...]) -> DeviceArray:
        return empty(shape, np.float32)
