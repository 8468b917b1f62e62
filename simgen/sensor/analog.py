"""An array of v2e pixels. Vectorised passes filter them all, and only those that may fire are simulated."""

import math

import numpy as np

from simgen.jit import kernel, subkernel
from simgen.sensor.circuit import (
    BRIGHTNESS,
    DUE_US,
    LAG,
    LEAK_PER_US,
    LEVEL,
    NEG,
    POS,
    State,
    Step,
    filter_decay,
    run_pixels,
)
from simgen.sensor.comparator import FLAG_MARGIN
from simgen.sensor.flags import flagged, new_flags
from simgen.sensor.keys import refuse_flood
from simgen.sensor.levels import KNEE_GREY, WHITE_GREY, lin_log_levels
from simgen.sensor.lowpass import BATCH, GENTLE_DECAY, TOLERANCE, next_lag
from simgen.sensor.mismatch import draw_noise, draw_thresholds
from simgen.sensor.parameters import V2eParameters

_BRIGHTNESS_AT_BLACK = np.float32(KNEE_GREY / (WHITE_GREY + KNEE_GREY))
_ZERO, _ONE = np.float32(0), np.float32(1)
_MIN_DECAY, _INSTANT_DECAY = 1e-20, 1e12
_BLOCK = 1024
_PART_CYCLES = 2
"""A pixel starts no more than this many leak cycles in a step beyond its mean rate, on average."""
_NOISE_DEVIATIONS = 12
"""The chance of more arrivals than this many standard deviations above their mean is below 1e-30."""


@subkernel
def _filter_all(frame: np.ndarray, before: np.ndarray, after: np.ndarray, step: Step, gentle: bool) -> None:
    for i in range(len(frame)):
        brightness = _BRIGHTNESS_AT_BLACK + (_ONE - _BRIGHTNESS_AT_BLACK) * min(frame[i], _ONE)
        decay = filter_decay(before[BRIGHTNESS, i], brightness, step)
        after[LAG, i] = next_lag(before[LAG, i], after[LEVEL, i] - before[LEVEL, i], decay, gentle)
        after[BRIGHTNESS, i] = brightness


@kernel
def _filter(frame: np.ndarray, before: np.ndarray, after: np.ndarray, step: Step) -> None:
    """Fill in the lag and the brightness of ``after``. Each branch is compiled to a loop of its own."""
    if step.gentle:
        _filter_all(frame, before, after, step, True)
    else:
        _filter_all(frame, before, after, step, False)


@subkernel
def _reach(i: np.uint64, before: np.ndarray, after: np.ndarray, step: Step) -> tuple[np.float32, ...]:
    """How far the filter's output rises in the step, and bounds above and below on where it goes meanwhile."""
    lag, last_lag = before[LAG, i], after[LAG, i]
    rise = (after[LEVEL, i] - before[LEVEL, i]) + (lag - last_lag)
    # The output turns round where its lag changes sign, and no further out than this.
    turn = lag * np.float32(min(step.decay_at_white, 1.0)) if lag * last_lag <= 0 else _ZERO
    return rise, max(rise, turn, _ZERO), min(rise, turn, _ZERO)


@kernel
def _flag(before: np.ndarray, after: np.ndarray, state: State, step: Step, flags: np.ndarray) -> None:
    """Flag the pixels that may fire."""
    references, traits, _ = state
    length_us, end_us = np.float32(step.length_us), np.float32(step.start_us + step.length_us)
    # Blocks keep 64-bit numbers out of the long loop, where they would halve the width of its vectors.
    excesses = np.empty(_BLOCK, np.float32)
    for start in range(0, len(references), _BLOCK):
        first, size = np.uint64(start), np.uint64(min(_BLOCK, len(references) - start))
        for n in range(size):
            i = first + np.uint64(n)
            excesses[n] = before[LEVEL, i] - references[i] + traits[LEAK_PER_US, i] * np.float64(step.start_us)
        for n in range(size):
            i = first + np.uint64(n)
            excess = excesses[n] - before[LAG, i]
            _rise, top, bottom = _reach(i, before, after, step)
            flags[i] = (
                ((excess + top + traits[LEAK_PER_US, i] * length_us) * FLAG_MARGIN >= traits[POS, i])
                | ((excess + bottom) * -FLAG_MARGIN >= traits[NEG, i])
                | (traits[DUE_US, i] <= end_us)
            )


@kernel
def _most_events(indices: np.ndarray, before: np.ndarray, after: np.ndarray, traits: np.ndarray, step: Step) -> int:
    """A bound on the events of these pixels, but for those of noise yet to arrive."""
    total = 0
    for i in indices:
        rise, top, bottom = _reach(i, before, after, step)
        up = max(top, rise - bottom) + min(traits[LEAK_PER_US, i] * np.float32(step.length_us), traits[POS, i])
        down = max(-bottom, top - rise)
        due = traits[DUE_US, i] <= np.float32(step.start_us + step.length_us)
        total += 1 + int((up / traits[POS, i] + down / traits[NEG, i]) * FLAG_MARGIN) + _PART_CYCLES * due
    return total


class AnalogPixels:
    """Pixels that have been looking at the flattened ``frame`` for a long time."""

    def __init__(self, frame: np.ndarray, parameters: V2eParameters, seed: int) -> None:
        self._parameters = parameters
        settled = np.ones((3, len(frame)), np.float32)
        lin_log_levels(frame, out=settled[LEVEL])
        settled[LAG] = 0
        self._light = _next_light(frame, settled, self._step(0, 1))

        traits = np.zeros((4, len(frame)), np.float32)  # All are due at once.
        traits[[POS, NEG]] = draw_thresholds(len(frame), parameters, seed)
        noise, leaked = draw_noise(traits[[POS, NEG]], parameters, seed)
        traits[LEAK_PER_US] = traits[POS] / noise["cycle_interval_us"]
        self._state = State(settled[LEVEL] - leaked * traits[POS], traits, noise)
        self._arrivals_per_us = float(np.sum(1 / noise["shot_interval_us"] + 1 / noise["cycle_interval_us"]))

    def advance(self, frame: np.ndarray, start_us: int, step_us: int) -> np.ndarray:
        """Move to a flattened frame and return the event keys in pixel order."""
        step, flags = self._step(start_us, step_us), new_flags(len(frame))
        light = _next_light(frame, self._light, step)
        _flag(self._light, light, self._state, step, flags)
        indices = flagged(flags)
        most_arrivals = (math.sqrt(self._arrivals_per_us * step_us) + _NOISE_DEVIATIONS / 2) ** 2
        bound = _most_events(indices, self._light, light, self._state.traits, step) + math.ceil(most_arrivals)
        refuse_flood(bound)
        keys, batch = np.empty(bound, np.int64), np.empty((TOLERANCE + 1) * BATCH, np.float32)
        count = run_pixels(indices, self._light, light, self._state, step, batch, keys)
        self._light = light
        return keys[:count]

    def _step(self, start_us: int, step_us: int) -> Step:
        cutoff_hz = self._parameters.cutoff_hz
        decay = max(2e-6 * math.pi * cutoff_hz * step_us, _MIN_DECAY) if cutoff_hz else _INSTANT_DECAY
        return Step(start_us, step_us, decay, decay <= GENTLE_DECAY, self._parameters.leak_jitter_fraction)


def _next_light(frame: np.ndarray, before: np.ndarray, step: Step) -> np.ndarray:
    after = np.empty_like(before)
    lin_log_levels(frame, out=after[LEVEL])
    _filter(frame, before, after, step)
    return after
