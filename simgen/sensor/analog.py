"""An array of v2e pixels.

A vectorised pass filters every pixel and compares it with its watch: a band of levels in which it cannot fire, and a
time until which that holds. Only the pixels that leave their watch are simulated.
"""

import math

import numpy as np

from simgen.jit import kernel, subkernel
from simgen.sensor import keys as event_keys
from simgen.sensor.circuit import Pixel, Step, run_pixel
from simgen.sensor.flags import flagged, new_flags
from simgen.sensor.levels import KNEE_GREY, WHITE_GREY, lin_log_levels
from simgen.sensor.lowpass import Curve, next_lag
from simgen.sensor.parameters import V2eParameters, whole_microseconds

Light = tuple[np.ndarray, np.ndarray, np.ndarray]
"""float32 (N,) each, at one frame: the lin-log level, that level less the filter's output, and the brightness factor."""
Watch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""float32 (N,) each: the lowest level, the highest level and the time in microseconds."""

_BRIGHTNESS_AT_BLACK = np.float32(KNEE_GREY / (WHITE_GREY + KNEE_GREY))
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_MIN_DECAY = 1e-20
_WATCHED_LEAK = 1 / 32
"""The fraction of a threshold that may leak away before the pixel's watch is renewed."""
_LEVEL_MARGIN = 2e-4
_TIME_MARGIN = 1 - 2.0**-22
"""These two keep a watch on the safe side of float32 rounding and of ties."""
_EVENTS_PER_PIXEL_GUESS = 4


@kernel
def _fill_brightness(pixels: np.ndarray, brightness: np.ndarray) -> None:
    for i in range(len(pixels)):
        brightness[i] = _BRIGHTNESS_AT_BLACK + (_ONE - _BRIGHTNESS_AT_BLACK) * min(pixels[i], _ONE)


def _unfiltered_light(pixels: np.ndarray) -> Light:
    brightness = np.empty_like(pixels)
    _fill_brightness(pixels, brightness)
    return lin_log_levels(pixels), np.zeros_like(pixels), brightness


@subkernel
def _decay(before: Light, after: Light, i: int, step: Step) -> np.float32:
    return np.float32(step.decay_at_white) * _HALF * (before[2][i] + after[2][i])


@kernel
def _filter(before: Light, after: Light, step: Step) -> None:
    for i in range(len(after[0])):
        after[1][i] = next_lag(before[1][i], after[0][i] - before[0][i], _decay(before, after, i, step))


@kernel
def _flag(before: Light, after: Light, watch: Watch, step: Step, flags: np.ndarray) -> None:
    lowest, highest, until_us = watch
    end_us = np.float32(step.start_us + step.length_us)
    max_catch_up = np.float32(min(step.decay_at_white, 1.0))
    for i in range(len(lowest)):
        lag = before[1][i]
        first, last = before[0][i] - lag, after[0][i] - after[1][i]
        # The output turns round where its lag changes sign, and no further out than this.
        turn = first + (lag * max_catch_up if lag * after[1][i] <= 0 else _ZERO)
        flags[i] = (
            (min(first, last, turn) <= lowest[i]) | (max(first, last, turn) >= highest[i]) | (until_us[i] <= end_us)
        )


@kernel
def _simulate(
    indices: np.ndarray, pixels: np.ndarray, before: Light, after: Light, step: Step, keys: np.ndarray
) -> int:
    """Run ``pixels``, the records at ``indices``. Returns the number of events, or more than fit in ``keys``."""
    count = 0
    for n in range(len(indices)):
        i = indices[n]
        level, lag, decay = (
            np.float64(before[0][i]),
            np.float64(before[1][i]),
            np.float64(_decay(before, after, i, step)),
        )
        ramp = after[0][i] - level
        signal = Curve(level - lag, ramp, decay * lag - ramp if decay > 0 else 0.0, decay)
        count = run_pixel(pixels[n], i, signal, (before[2][i], after[2][i]), step, keys, count)
        if count > len(keys):
            break
    return count


@subkernel
def _renew_watch(pixel: Pixel, i: int, watch: Watch) -> None:
    leak = _WATCHED_LEAK * pixel.threshold_pos if pixel.leak_per_us > 0 else 0.0
    leaked_us = pixel.updated_us + leak / pixel.leak_per_us if leak else math.inf
    watch[0][i] = pixel.reference - pixel.threshold_neg + _LEVEL_MARGIN
    watch[1][i] = pixel.reference + pixel.threshold_pos - leak - _LEVEL_MARGIN
    watch[2][i] = min(pixel.shot_us, leaked_us) * _TIME_MARGIN


@kernel
def _store(indices: np.ndarray, changed: np.ndarray, pixels: np.ndarray, watch: Watch) -> None:
    for n in range(len(indices)):
        pixels[indices[n]] = changed[n]
        _renew_watch(changed[n], indices[n], watch)


class AnalogPixels:
    """Takes over ``pixels``, records of ``circuit.PIXEL``, and the flattened first frame that they have settled on."""

    def __init__(self, frame: np.ndarray, pixels: np.ndarray, parameters: V2eParameters) -> None:
        self._pixels = pixels
        self._parameters = parameters
        self._light = _unfiltered_light(frame)
        self._watch = np.zeros_like(frame), np.zeros_like(frame), np.zeros_like(frame)  # All run out at once.

    def advance(self, frame: np.ndarray, start_us: int, step_us: int) -> np.ndarray:
        """Move to a flattened frame and return the event keys in pixel order."""
        step, light, flags = self._step(start_us, step_us), _unfiltered_light(frame), new_flags(len(frame))
        if step.decay_at_white:
            _filter(self._light, light, step)
        _flag(self._light, light, self._watch, step, flags)
        indices = flagged(flags)
        limit = event_keys.MAX_EVENTS_PER_STEP
        room = _EVENTS_PER_PIXEL_GUESS * len(indices)
        while True:  # Works on copies, so a try that runs out of room changes nothing.
            changed, keys = self._pixels.take(indices), np.empty(min(room, limit), np.int64)
            count = _simulate(indices, changed, self._light, light, step, keys)
            event_keys.refuse_flood(count)
            if count <= len(keys):
                break
            room *= _EVENTS_PER_PIXEL_GUESS
        _store(indices, changed, self._pixels, self._watch)
        self._light = light
        return keys[:count]

    def _step(self, start_us: int, step_us: int) -> Step:
        cutoff_hz = self._parameters.cutoff_hz
        return Step(
            start_us=start_us,
            length_us=step_us,
            decay_at_white=max(2e-6 * math.pi * cutoff_hz * step_us, _MIN_DECAY) if cutoff_hz else 0.0,
            refractory_us=whole_microseconds(self._parameters.refractory_period_s),
            leak_jitter=self._parameters.leak_jitter_fraction,
        )
