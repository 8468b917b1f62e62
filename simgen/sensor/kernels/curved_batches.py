"""Take all pixels along their cubics on the CPU, each cut into eight straight ramps, in one pass over memory.

Pixels are screened against their ``bands``. Candidates are fired in batches, while they are still in the cache. A
vector holds one ramp of eight candidates, so no branch depends on where in the step a pixel fires.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import load, prefetch, store
from simgen.compute.simd import WIDTH, Simd, floats, floor, from_double, ints, mask_bits, to_double, where
from simgen.sensor.kernels.bands import EMPTY_BAND, band_around, leaves_band
from simgen.sensor.kernels.candidates import BLOCK, MASKS, ZERO_COUNT, flag, list_flagged
from simgen.sensor.kernels.comparator import TIE_MARGIN, ComparatorState, Thresholds, thresholds_at
from simgen.sensor.kernels.keys import append, pack, timestamp
from simgen.sensor.kernels.response import response, surely_valid
from simgen.sensor.kernels.segment_end import keep_end
from simgen.sensor.spline import Ends, Segment, ends_at, value_at

RAMPS = WIDTH
_THIRD, _BLACK = np.float32(1 / 3), np.float32(0)
_BATCH = MASKS
"""How many candidates are fired together. Their ramps are flagged and listed as a block's pixels are."""
_AHEAD = 256  # How many pixels ahead screening prefetches.
_MOST_PER_RAMP = np.float32(2**20)  # No valid ramp has as many events. It keeps infinity and NaN out of the counts.

# Where each row of a batch's table begins. Up to _LEVELS, a row has a value for each candidate. From there on, it has
# one for each ramp of each candidate.
_POS, _NEG, _PER_POS, _PER_NEG, _EXCESS, _ONS, _OFFS, _BANDS, _LEVELS = range(0, 9 * _BATCH, _BATCH)
_COUNTS, _BEFORE, _TABLE_SIZE = (_LEVELS + (1 + n * RAMPS) * _BATCH for n in (1, 2, 3))


@subkernel
def control_points(ends: Ends) -> tuple[Simd, Simd]:
    """The cubic's two inner Bezier points. It crosses no level more often than the polygon through all four does."""
    first, first_rise, last, last_rise = ends
    return max(first + first_rise * _THIRD, _BLACK), max(last - last_rise * _THIRD, _BLACK)


@subkernel
def _net_change(nominal: Thresholds, mismatched: np.ndarray | None, table: np.ndarray, n: int) -> Simd:
    """How far their events move the references of eight candidates, in float64."""
    ons, offs = to_double(load(table, _ONS + n)), to_double(load(table, _OFFS + n))
    if mismatched is None:
        return ons * nominal[0] - offs * nominal[1]
    return ons * to_double(load(table, _POS + n)) - offs * to_double(load(table, _NEG + n))


@subkernel
def _screen(
    bands: np.ndarray, segment: Segment, step_us: np.float32, start: int, stop: int, masks: np.ndarray, end: np.ndarray
) -> bool:
    """Flag a block's pixels that have a Bezier control point outside their band, and copy the segment's ``end``.

    Returns whether that end is surely valid.
    """
    exponents = ints(0)
    for i in range(start, stop, WIDTH):
        prefetch(segment.first, i + _AHEAD)
        prefetch(segment.first_slope, i + _AHEAD)
        prefetch(segment.last, i + _AHEAD)
        prefetch(segment.last_slope, i + _AHEAD)
        prefetch(bands, i + _AHEAD)
        ends, slopes = ends_at(segment, step_us, i), load(segment.last_slope, i)
        (early, late), last = control_points(ends), ends[2]
        lowest, highest = min(min(early, late), last), max(max(early, late), last)
        flag(masks, i, mask_bits(leaves_band(load(bands, i), lowest, highest)))
        exponents = max(exponents, keep_end(end, i, last, slopes))
    return surely_valid(exponents)


@subkernel
def _fill_levels(
    state: ComparatorState, segment: Segment, step_us: np.float32, pixels: np.ndarray, table: np.ndarray
) -> None:
    """Start a batch's table, with the candidates' thresholds and their levels at the ends of all ramps."""
    for n in range(0, len(pixels), WIDTH):
        at = load(pixels, n)
        first, first_rise, last, last_rise = ends_at(segment, step_us, at)
        pos, neg = thresholds_at(state.nominal, state.mismatched, at)
        for row, values in ((_POS, pos), (_NEG, neg), (_PER_POS, 1 / pos), (_PER_NEG, -1 / neg), (_LEVELS, first)):
            store(table, row + n, values)
        for ramp in range(1, RAMPS):
            value = value_at(first, first_rise, last, last_rise, floats(ramp / RAMPS))
            store(table, _LEVELS + ramp * _BATCH + n, value)
        # The end is taken as it is, not from the cubic, so that the next step starts at exactly the same level.
        store(table, _LEVELS + RAMPS * _BATCH + n, last)
    for n in range(0, len(pixels), WIDTH):
        for at in range(_LEVELS + n, _COUNTS, _BATCH):
            store(table, at, response(load(table, at), state.log_eps))


@subkernel
def _count_crossings(references: np.ndarray, size: int, table: np.ndarray, masks: np.ndarray) -> None:
    """Count each ramp's events, with OFF as negative, and note how far its first level lies above the reference.

    Each of the ``size`` candidates gets a bit in ``masks`` for each of its ramps that fires.
    """
    for n in range(0, size, WIDTH):
        store(table, _EXCESS + n, from_double(to_double(load(table, _LEVELS + n)) - load(references, n)))
        store(table, _ONS + n, floats(0))
        store(table, _OFFS + n, floats(0))
        store(masks, n, ints(0))
    for ramp in range(RAMPS):
        for n in range(0, size, WIDTH):
            at, before = ramp * _BATCH + n, load(table, _EXCESS + n)
            excess = before + (load(table, _LEVELS + _BATCH + at) - load(table, _LEVELS + at))
            ons = floor(min(max(excess * load(table, _PER_POS + n) + TIE_MARGIN, 0), _MOST_PER_RAMP))
            offs = floor(min(max(excess * load(table, _PER_NEG + n) + TIE_MARGIN, 0), _MOST_PER_RAMP))
            store(table, _EXCESS + n, excess - ons * load(table, _POS + n) + offs * load(table, _NEG + n))
            store(table, _ONS + n, load(table, _ONS + n) + ons)
            store(table, _OFFS + n, load(table, _OFFS + n) + offs)
            store(table, _COUNTS + at, ons - offs)
            store(table, _BEFORE + at, before)
            store(masks, n, load(masks, n) | where(ons == offs, 0, ints(1 << ramp)))


@subkernel
def _write_keys(
    pixels: np.ndarray, ramps: np.ndarray, table: np.ndarray, step_us: int, keys: np.ndarray, count: int
) -> int:
    """Append the events of the ``ramps`` that fire, each given as its candidate's place times ``RAMPS`` plus its own.

    Returns ``count`` plus those events. Those that find no room in ``keys`` are only counted.
    """
    ramp_us = step_us * (1 / RAMPS)
    for entry in ramps:
        n, ramp = np.int64(np.uint32(entry)) // RAMPS, np.int64(entry & (RAMPS - 1))
        at = ramp * _BATCH + n
        signed = int(table[_COUNTS + at])
        on, stop = signed > 0, count + abs(signed)
        if stop <= len(keys):
            stride = table[_NEG + (_POS - _NEG) * on + n] * (2 * on - 1)
            us_per_level = ramp_us / (table[_LEVELS + _BATCH + at] - table[_LEVELS + at])
            rise = stride - table[_BEFORE + at]
            while count < stop:
                offset_us = timestamp(ramp * ramp_us + rise * us_per_level, step_us)
                count = append(keys, count, pack(offset_us, pixels[n], on))
                rise += stride
        count = stop
    return count


@subkernel
def _move_references(
    state: ComparatorState, bands: np.ndarray, pixels: np.ndarray, table: np.ndarray, old: np.ndarray, new: np.ndarray
) -> None:
    """Give a batch's pixels their references and bands after the step. ``new`` is room for the references."""
    for n in range(0, len(pixels), WIDTH):
        moved = load(old, n) + _net_change(state.nominal, state.mismatched, table, n)
        store(new, n, moved)
        pos, neg = load(table, _POS + n), load(table, _NEG + n)
        store(table, _BANDS + n, band_around(from_double(moved), pos, neg, state.log_eps))
    for n in range(len(pixels)):
        pixel = np.uint32(pixels[n])
        state.references[pixel], bands[pixel] = new[n], table[_BANDS + n]


@kernel
def follow_curves(
    fields: tuple[Any, ...],
    bands: np.ndarray,
    arrays: tuple[Any, ...],
    step_us: int,
    keys: np.ndarray,
    is_checked: bool,
) -> tuple[int, bool, np.ndarray]:
    """Write the events of a step to ``keys``, and move the references and ``bands``.

    ``fields`` are those of a ``ComparatorState``, and ``arrays`` of a padded ``Segment``. Returns the number of events,
    whether the step was taken, and a copy (2, N) of the segment's last frame and slope. The step is undone if ``keys``
    is too short, or if those values may be invalid, unless ``is_checked``.
    """
    state, segment, size = ComparatorState(*fields), Segment(*arrays), len(bands)
    # This is most likely memory that the last view has just freed, so still in the cache.
    end = np.empty((2, size), np.float32)
    masks, pixels = np.empty(MASKS, np.int32), np.empty(size + WIDTH, np.int32)
    table, ramps = np.empty(_TABLE_SIZE, np.float32), np.empty(RAMPS * _BATCH + WIDTH, np.int32)
    old, new = np.empty(size + WIDTH), np.empty(_BATCH)
    listed = fired = count = ZERO_COUNT
    is_valid = True
    for start in range(0, size, BLOCK):
        stop, fetched = min(start + BLOCK, size), listed
        is_valid &= _screen(bands, segment, np.float32(step_us), start, stop, masks, end)
        listed = list_flagged(masks, start, stop, pixels, listed)
        store(pixels, listed, ints(0))  # The last vector of candidates is filled up with an index that is safe to read.
        for n in range(fetched, listed):
            prefetch(state.references, pixels[np.uint64(n)])
        while listed - fired >= (_BATCH if stop < size else 1):
            batch, references = pixels[fired : min(fired + _BATCH, listed)], old[fired:]
            _fill_levels(state, segment, np.float32(step_us), batch, table)
            for n in range(0, len(batch), WIDTH):
                store(references, n, load(state.references, load(batch, n)))
            _count_crossings(references, len(batch), table, masks)
            _move_references(state, bands, batch, table, references, new)
            firing = list_flagged(masks, ZERO_COUNT, len(batch) * RAMPS, ramps, ZERO_COUNT)
            count = _write_keys(batch, ramps[:firing], table, step_us, keys, count)
            fired += len(batch)
    if count <= len(keys) and (is_valid or is_checked):
        return count, True, end
    for n in range(listed):
        state.references[pixels[n]], bands[pixels[n]] = old[n], EMPTY_BAND
    return count, False, end
