"""Apply the refractory period. A blocked event is lost and changes nothing else, so a filter on events will do."""

import math

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.compute.memory import prefetch
from simgen.sensor.kernels.candidates import LOOK_AHEAD
from simgen.sensor.kernels.keys import offset_of, pixel_of


def whole_us(period_s: float) -> int:
    return math.ceil(round(period_s * 1e6, 6))  # Rounding first keeps 0.0005 s at 500 us.


@subkernel
def passes(key: int, start_us: int, period_us: int, ready_us: np.ndarray) -> bool:
    """Whether an event comes after its pixel's refractory period. If so, the period starts again."""
    t_us, pixel = start_us + offset_of(key), pixel_of(key)
    if t_us < ready_us[pixel]:
        return False
    ready_us[pixel] = t_us + period_us
    return True


@kernel
def _keep_allowed(keys: np.ndarray, start_us: int, period_us: int, ready_us: np.ndarray) -> int:
    kept = 0
    for n in range(len(keys)):
        prefetch(ready_us, pixel_of(keys[min(n + LOOK_AHEAD, len(keys) - 1)]))
        if passes(keys[n], start_us, period_us, ready_us):
            keys[kept] = keys[n]
            kept += 1
    return kept


class RefractoryFilter:
    """Remembers when each pixel may fire again, in 8 bytes a pixel."""

    def __init__(self, period_s: float, pixel_count: int) -> None:
        self._period_us = whole_us(period_s)
        self._ready_us = np.zeros(pixel_count if self._period_us else 0, np.int64)

    def apply(self, keys: np.ndarray, start_us: int) -> np.ndarray:
        """Return the keys that come a whole period or more after their pixel's last. Overwrites ``keys``."""
        if not self._period_us:
            return keys
        return keys[: _keep_allowed(keys, start_us, self._period_us, self._ready_us)]
