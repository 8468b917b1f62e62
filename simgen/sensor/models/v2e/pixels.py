"""Keep the state of an array of v2e pixels, and take it through a step."""

import math
from typing import Any

import numpy as np

from simgen.compute.memory import aligned_zeros
from simgen.compute.simd import WIDE
from simgen.sensor.kernels.keys import PendingStep, allocate_keys
from simgen.sensor.kernels.response import LIN_LOG
from simgen.sensor.models.v2e.firing import fire_pixels
from simgen.sensor.models.v2e.lowpass import BATCH, GENTLE_DECAY, TOLERANCE
from simgen.sensor.models.v2e.mismatch import draw_noise, draw_thresholds
from simgen.sensor.models.v2e.parameters import PhotometricParameters, V2eParameters
from simgen.sensor.models.v2e.screening import (
    DUE_US,
    LAG,
    LEAK_PER_US,
    LEVEL,
    NEG,
    NO_ROOM,
    PHOTORECEPTOR_ROWS,
    POS,
    PROPERTY_ROWS,
    ROUGH_REFERENCE,
    StepConstants,
    V2eState,
    screen_pixels,
)

_MIN_DECAY = 1e-20
_INSTANT_DECAY = 1e12  # A pixel without a filter is treated as having one so fast that it never lags.
_NOISE_DEVIATIONS = 12
"""The chance of more arrivals than this many standard deviations above their mean is below 1e-30."""


def step_constants(parameters: V2eParameters, start_us: int, step_us: int) -> StepConstants:
    cutoff_hz = parameters.cutoff_hz
    decay = max(2e-6 * math.pi * cutoff_hz * step_us, _MIN_DECAY) if cutoff_hz else _INSTANT_DECAY
    curves = float(LIN_LOG), 0.0, 0.0
    if isinstance(parameters, PhotometricParameters):
        white_lux, half_lux = parameters.white_lux, parameters.half_cutoff_lux
        curves = parameters.dark_lux / white_lux, half_lux / white_lux, half_lux / parameters.half_noise_lux
    return StepConstants(start_us, step_us, decay, decay <= GENTLE_DECAY, parameters.leak_jitter_fraction, *curves)


def most_noise_events(arrivals_per_us: Any, step_us: int) -> Any:
    """Return an upper bound on the noise arrivals in a step, for one mean rate or an array of them.

    The square root of a Poisson count has a standard deviation of about 1/2, whatever its mean.
    """
    return ((arrivals_per_us * step_us) ** 0.5 + _NOISE_DEVIATIONS / 2) ** 2


class V2ePixels:
    """Pixels with a filter or noise, which start as if they had long been looking at the flat ``frame``."""

    def __init__(self, frame: np.ndarray, parameters: V2eParameters, seed: int) -> None:
        self.parameters = parameters
        thresholds = draw_thresholds(len(frame), parameters, seed)
        noise, leaked = draw_noise(thresholds, parameters, seed)
        self.arrivals_per_us = float(np.sum(1 / noise["shot_interval_us"] + 1 / noise["cycle_interval_us"]))

        # The padding stays black, has no leak and is never due. Real pixels are due now, so that the first step makes
        # them all candidates, which fills in their due times and rough references.
        size = len(frame)
        properties = aligned_zeros((PROPERTY_ROWS, size + -size % WIDE), np.float32)
        properties[[POS, NEG], :size], properties[[POS, NEG], size:] = thresholds, 1
        properties[LEAK_PER_US, :size] = thresholds[POS] / noise["cycle_interval_us"]
        properties[DUE_US, size:] = np.inf
        self.state = V2eState(np.zeros(properties.shape[1]), properties, noise)
        self._fields = tuple(self.state)

        self._batch = aligned_zeros((TOLERANCE + 1, BATCH), np.float32)
        self._candidate_count = size
        # One screening from black gives the levels. With no lag, the filter has settled on them.
        self.photoreceptors = aligned_zeros((PHOTORECEPTOR_ROWS, properties.shape[1]), np.float32)
        self.photoreceptors = self._screen(frame, step_constants(self.parameters, 0, 1))[0]
        self.photoreceptors[LAG] = 0
        self.state.references[:] = properties[ROUGH_REFERENCE] = self.photoreceptors[LEVEL]
        self.state.references[:size] -= leaked * thresholds[POS]

    def begin(self, frame: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        step = step_constants(self.parameters, start_us, step_us)
        after, candidates, bound, is_valid = self._screen(frame, step)

        def finish() -> np.ndarray:
            keys = allocate_keys(math.ceil(bound + most_noise_events(self.arrivals_per_us, step_us)))
            count = fire_pixels(candidates, self._fields, tuple(step), self._batch, keys)
            self.photoreceptors = after
            return keys[:count]

        return finish, is_valid

    def _screen(self, frame: np.ndarray, step: StepConstants) -> tuple[np.ndarray, np.ndarray, float, bool]:
        # A candidate takes 64 bytes, and room for every pixel is seldom needed.
        for room in (min(2 * self._candidate_count, len(frame)), len(frame)):
            after, candidates, bound, is_valid = screen_pixels(
                frame, self.photoreceptors, self._fields, tuple(step), room
            )
            if bound != NO_ROOM:
                break
        self._candidate_count = len(candidates)
        return after, candidates, bound, is_valid
