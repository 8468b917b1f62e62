"""An array of v2e pixels. A survey filters them all, and only those that may fire are simulated."""

import math
from functools import partial

import numpy as np

from simgen.lanes import WIDTH
from simgen.sensor.base import Begun
from simgen.sensor.circuit import run_pixels
from simgen.sensor.keys import refuse_flood
from simgen.sensor.lowpass import BATCH, GENTLE_DECAY, TOLERANCE
from simgen.sensor.mismatch import draw_noise, draw_thresholds
from simgen.sensor.parameters import V2eParameters
from simgen.sensor.rows import new_table, padded
from simgen.sensor.survey import BLOCK, DUE_US, LAG, LEAK_PER_US, LEVEL, NEG, NO_ROOM, PIXEL, POS, State, Step, survey

_MIN_DECAY, _INSTANT_DECAY = 1e-20, 1e12
_NOISE_DEVIATIONS = 12
"""The chance of more arrivals than this many standard deviations above their mean is below 1e-30."""


class AnalogPixels:
    """Pixels that have been looking at the flattened ``frame`` for a long time."""

    def __init__(self, frame: np.ndarray, parameters: V2eParameters, seed: int) -> None:
        self._parameters = parameters
        thresholds = draw_thresholds(len(frame), parameters, seed)
        noise, leaked = draw_noise(thresholds, parameters, seed)
        self._arrivals_per_us = float(np.sum(1 / noise["shot_interval_us"] + 1 / noise["cycle_interval_us"]))

        # The pixels that only fill up the last lanes stay black, have no leak and are never due. The rest are due now.
        traits = new_table(5, len(padded(frame)))
        traits[[POS, NEG]] = padded(thresholds, 1)
        traits[LEAK_PER_US] = padded(thresholds[POS] / noise["cycle_interval_us"])
        traits[DUE_US] = padded(np.zeros_like(frame), np.inf)
        self._state = State(np.zeros(traits.shape[1]), traits, noise)

        self._light, self._next_light = (new_table(3, traits.shape[1]) for _ in range(2))
        self._batch = new_table(TOLERANCE + 1, BATCH).ravel()
        self._masks = np.empty(BLOCK // WIDTH, np.int64)
        self._listed = len(frame)
        self._survey(frame, self._step(0, 1))
        self._light, self._next_light = self._next_light, self._light
        self._light[LAG] = 0
        self._state.references[:] = self._light[LEVEL] - padded(leaked * thresholds[POS])

    def begin(self, frame: np.ndarray, start_us: int, step_us: int) -> Begun:
        """Survey a flattened frame, and change no state."""
        step = self._step(start_us, step_us)
        sheet, bound, sound = self._survey(frame, step)
        return partial(self._finish, step, sheet, bound), sound

    def _finish(self, step: Step, sheet: np.ndarray, most_crossings: float) -> np.ndarray:
        most_arrivals = (math.sqrt(self._arrivals_per_us * step.length_us) + _NOISE_DEVIATIONS / 2) ** 2
        bound = math.ceil(most_crossings + most_arrivals)
        refuse_flood(bound)
        keys = np.empty(bound, np.int64)
        count = run_pixels(sheet, self._state, step, self._batch, keys)
        self._light, self._next_light = self._next_light, self._light
        return keys[:count]

    def _survey(self, frame: np.ndarray, step: Step) -> tuple[np.ndarray, float, bool]:
        """Fill in the next light. Returns as ``survey`` does, with the sheet in place of its length."""
        lights, whole = (self._light, self._next_light), padded(frame)
        for room in (min(2 * self._listed, len(frame)), len(frame)):  # Room for every pixel is seldom needed.
            pixels = np.empty(room + BLOCK + WIDTH, np.int32)
            sheet = np.empty(len(pixels), PIXEL)
            listed, bound, sound = survey(whole, *lights, self._state, step, self._masks, pixels, sheet)
            if listed != NO_ROOM:
                break
        self._listed = listed
        return sheet[:listed], bound, sound

    def _step(self, start_us: int, step_us: int) -> Step:
        cutoff_hz = self._parameters.cutoff_hz
        decay = max(2e-6 * math.pi * cutoff_hz * step_us, _MIN_DECAY) if cutoff_hz else _INSTANT_DECAY
        return Step(start_us, step_us, decay, decay <= GENTLE_DECAY, self._parameters.leak_jitter_fraction)
