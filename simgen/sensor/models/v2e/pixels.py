"""An array of v2e pixels. A survey filters them all, and only those that may fire are simulated."""

import math
from functools import partial
from typing import Any

import numpy as np

from simgen.compute.memory import aligned_zeros, padded
from simgen.sensor.base import Begun
from simgen.sensor.kernels.keys import refuse_flood
from simgen.sensor.models.v2e.firing import run_pixels
from simgen.sensor.models.v2e.lowpass import BATCH, GENTLE_DECAY, TOLERANCE
from simgen.sensor.models.v2e.mismatch import draw_noise, draw_thresholds
from simgen.sensor.models.v2e.parameters import V2eParameters
from simgen.sensor.models.v2e.screening import (
    DUE_US,
    LAG,
    LEAK_PER_US,
    LEVEL,
    LIGHT_ROWS,
    NEG,
    NO_ROOM,
    POS,
    TRAIT_ROWS,
    State,
    Step,
    survey,
)

_MIN_DECAY, _INSTANT_DECAY = 1e-20, 1e12
_NOISE_DEVIATIONS = 12
"""The chance of more arrivals than this many standard deviations above their mean is below 1e-30."""


def make_step(parameters: V2eParameters, start_us: int, step_us: int) -> Step:
    cutoff_hz = parameters.cutoff_hz
    decay = max(2e-6 * math.pi * cutoff_hz * step_us, _MIN_DECAY) if cutoff_hz else _INSTANT_DECAY
    return Step(start_us, step_us, decay, decay <= GENTLE_DECAY, parameters.leak_jitter_fraction)


def most_arrivals(arrivals_per_us: Any, step_us: int) -> Any:
    """A bound on the noise that arrives in a step, for one mean rate or an array of them."""
    return ((arrivals_per_us * step_us) ** 0.5 + _NOISE_DEVIATIONS / 2) ** 2


class AnalogPixels:
    """Pixels that have been looking at the flattened ``frame`` for a long time."""

    def __init__(self, frame: np.ndarray, parameters: V2eParameters, seed: int) -> None:
        self.parameters = parameters
        thresholds = draw_thresholds(len(frame), parameters, seed)
        noise, leaked = draw_noise(thresholds, parameters, seed)
        self.arrivals_per_us = float(np.sum(1 / noise["shot_interval_us"] + 1 / noise["cycle_interval_us"]))

        # The pixels that only fill up the last lanes stay black, have no leak and are never due. The rest are due now.
        traits = aligned_zeros((TRAIT_ROWS, len(padded(frame))), np.float32)
        traits[[POS, NEG]] = padded(thresholds, 1)
        traits[LEAK_PER_US] = padded(thresholds[POS] / noise["cycle_interval_us"])
        traits[DUE_US] = padded(np.zeros_like(frame), np.inf)
        self.state = State(np.zeros(traits.shape[1]), traits, noise)

        self._batch = aligned_zeros((TOLERANCE + 1) * BATCH, np.float32)
        self._listed = len(frame)
        self.light = aligned_zeros((LIGHT_ROWS, traits.shape[1]), np.float32)
        self.light = self._survey(frame, make_step(self.parameters, 0, 1))[0]
        self.light[LAG] = 0
        self.state.references[:] = self.light[LEVEL] - padded(leaked * thresholds[POS])

    def begin(self, frame: np.ndarray, start_us: int, step_us: int) -> Begun:
        """Survey a flattened frame, and change no state."""
        step = make_step(self.parameters, start_us, step_us)
        light, sheet, bound, sound = self._survey(frame, step)
        return partial(self._finish, step, light, sheet, bound), sound

    def _finish(self, step: Step, light: np.ndarray, sheet: np.ndarray, most_crossings: float) -> np.ndarray:
        bound = math.ceil(most_crossings + most_arrivals(self.arrivals_per_us, step.length_us))
        refuse_flood(bound)
        keys = np.empty(bound, np.int64)
        count = run_pixels(sheet, self.state, step, self._batch, keys)
        self.light = light
        return keys[:count]

    def _survey(self, frame: np.ndarray, step: Step) -> tuple[np.ndarray, np.ndarray, float, bool]:
        for room in (min(2 * self._listed, len(frame)), len(frame)):  # Room for every pixel is seldom needed.
            light, sheet, bound, sound = survey(padded(frame), self.light, self.state, step, room)
            if bound != NO_ROOM:
                break
        self._listed = len(sheet)
        return light, sheet, bound, sound
