"""Pack each event of a step into one int64 key, and sort the keys into ``Events``.

From its high bits to its low, a key holds 32 bits of microseconds since the step began, 30 of pixel index and one of
polarity. Models write their keys in the order of the pixels, so a stable sort by time alone leaves ties ordered by row
and column.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.errors import InputError
from simgen.events import Events

PendingStep: TypeAlias = tuple[Callable[[], np.ndarray], bool]
"""The result of a step's first half: a function that does the second half and returns the keys in pixel order, and
whether the frame's values are known to be valid. If they are not, ``Sensor`` checks them before it calls the function.
The first half may change state only if the values are valid and the second half cannot fail.
"""
PendingCurve: TypeAlias = tuple[Callable[[], np.ndarray], bool, np.ndarray]
"""A ``PendingStep`` along cubics, with a copy (2, N) of the last frame and its slope, where the next step starts."""

MAX_STEP_US = 3_600_000_000  # An hour fits into a key's 32 bits.
MAX_PIXELS = 2**30
MAX_EVENTS_PER_STEP = 50_000_000
"""This many events take about 1 GB while they are sorted."""

_TIME_SHIFT = 31
_PIXEL_MASK = MAX_PIXELS - 1
_DIGIT_BITS = 13  # So a step of up to 8 ms is sorted in one pass, with counters that fit the fastest cache.


def check_event_count(count: int) -> None:
    """Refuse a step that would exhaust the memory. Call this before the step changes any state."""
    if count > MAX_EVENTS_PER_STEP:
        raise InputError(
            f"one step could make over {MAX_EVENTS_PER_STEP:,} events; use shorter steps or higher thresholds"
        )


def allocate_keys(count: int) -> np.ndarray:
    check_event_count(count)
    return np.empty(count, np.int64)


@subkernel
def timestamp(offset_us: float, step_us: int) -> int:
    """Round a crossing's time down to a whole microsecond. The result is always inside the step, even for NaN."""
    offset_us = offset_us if offset_us > 0.0 else 0.0
    return int(offset_us if offset_us < step_us - 1.0 else step_us - 1.0)


@subkernel
def pack(offset_us: int, pixel: int, on: bool) -> int:
    return (offset_us << _TIME_SHIFT) | (np.int64(pixel) << 1) | on  # type: ignore[return-value]


@subkernel
def offset_of(key: int) -> int:
    return key >> _TIME_SHIFT


@subkernel
def pixel_of(key: int) -> int:
    return (key >> 1) & _PIXEL_MASK


@subkernel
def append(keys: np.ndarray, count: int, key: int) -> int:
    """Write the next key, and return the new count. On a GPU, ``event_buffer.emit`` takes its place."""
    keys[np.uint64(count)] = key
    return count + 1


def pack_all(offsets_us: np.ndarray, pixels: np.ndarray, on: np.ndarray) -> np.ndarray:
    """``pack`` for NumPy arrays."""
    return (offsets_us << _TIME_SHIFT) | (pixels << 1) | on


def delayed(keys: np.ndarray, delay_us: int) -> np.ndarray:
    return keys + (delay_us << _TIME_SHIFT)


@subkernel
def _sort_by_digit(keys: np.ndarray, shift: int, mask: int, starts: np.ndarray, result: np.ndarray) -> None:
    """One pass of a radix sort. ``starts`` has a place for each digit that can occur."""
    for digit in range(len(starts)):
        starts[digit] = 0
    for n in range(len(keys)):
        starts[np.uint64((keys[n] >> shift) & mask)] += 1
    first = 0
    for digit in range(len(starts)):
        starts[digit], first = first, first + starts[digit]
    for n in range(len(keys)):
        key = keys[n]
        place = np.uint64((key >> shift) & mask)
        index = starts[place]
        result[index], starts[place] = key, index + 1


@subkernel
def _unpack(keys: np.ndarray, start_us: int, width: int, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
    """Unpack the keys into ``x``, ``y`` and ``p``, and overwrite each key with its time in microseconds."""
    rows_per_pixel = 1.0 / width
    for i in range(len(keys)):
        pixel = np.int32(pixel_of(keys[i]))
        # Multiplying is faster than an integer division, and the half keeps rounding from reaching the wrong row.
        row = np.int32((pixel + 0.5) * rows_per_pixel)
        x[i] = pixel - row * width
        y[i] = row
        p[i] = keys[i] & 1
        keys[i] = start_us + offset_of(keys[i])


@kernel
def _sorted_columns(keys: np.ndarray, start_us: int, last_us: int, bits: int, width: int) -> tuple[np.ndarray, ...]:
    """Return x, y, t and p. The keys' times go up to ``last_us``, and are sorted by digits of ``bits``."""
    shift, mask = 0, (1 << bits) - 1
    while shift == 0 or last_us >> shift:
        starts, result = np.empty(min(last_us >> shift, mask) + 1, np.uint32), np.empty(len(keys), np.int64)
        _sort_by_digit(keys, _TIME_SHIFT + shift, mask, starts, result)
        keys, shift = result, shift + bits
    x, y, p = np.empty(len(keys), np.uint16), np.empty(len(keys), np.uint16), np.empty(len(keys), np.uint8)
    _unpack(keys, start_us, width, x, y, p)
    return x, y, keys, p


def sorted_events(keys: np.ndarray, start_us: int, step_us: int, width: int) -> Events:
    """Sort one view's keys by time, keeping the order of ties."""
    bits = max((step_us - 1).bit_length(), 1)
    passes = -(-bits // _DIGIT_BITS)
    return Events(*_sorted_columns(keys, start_us, step_us - 1, -(-bits // passes), width))
