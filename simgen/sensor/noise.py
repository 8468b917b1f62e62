"""A pixel's random happenings. Each is drawn ahead as a time, so a quiet pixel costs nothing in between."""

import math
from typing import Any, TypeAlias

import numpy as np

from simgen.jit import subkernel
from simgen.sensor.levels import ln

NOISE = np.dtype(
    [
        ("random", np.uint64),
        ("shot_us", np.float64),  # The next possible shot event.
        ("cycle_us", np.float64),  # When one more ON threshold will have leaked away.
        ("shot_interval_us", np.float32),  # The mean, before thinning by brightness.
        ("shot_on_share", np.float32),
        ("cycle_interval_us", np.float32),  # The mean, before jitter.
    ],
    align=True,
)
Noise: TypeAlias = Any
"""One record of ``NOISE``."""

_SHOT_FALL_AT_WHITE = 0.75
_MAX_JITTER = 0.95


@subkernel
def _uniform(noise: Noise) -> float:
    """A draw from [0, 1) by SplitMix64. A stream for each pixel makes its noise independent of all others."""
    noise.random += np.uint64(0x9E3779B97F4A7C15)
    bits = noise.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@subkernel
def next_leak_cycle(noise: Noise, jitter: float) -> float:
    """Start a leak cycle and return its length. The spread is symmetric, so jitter leaves the mean rate alone."""
    unit_spread = math.sqrt(6.0) * (_uniform(noise) - _uniform(noise))
    length_us = noise.cycle_interval_us * (1.0 + min(max(jitter * unit_spread, -_MAX_JITTER), _MAX_JITTER))
    noise.cycle_us += length_us
    return length_us


@subkernel
def take_shot(noise: Noise, brightness: float) -> int:
    """Thin one Poisson arrival by the brightness, and draw the next. Returns +1 for ON, -1 for OFF or 0."""
    noise.shot_us -= noise.shot_interval_us * ln(np.float32(1.0 - _uniform(noise)))
    kept, draw = 1.0 - _SHOT_FALL_AT_WHITE * brightness, _uniform(noise)
    if draw >= kept:
        return 0
    return 1 if draw < kept * noise.shot_on_share else -1
