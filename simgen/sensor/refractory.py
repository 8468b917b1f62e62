"""The refractory period. A blocked event is lost and changes nothing else, so this is a filter on a step's events."""

import math

import numpy as np

from simgen.jit import kernel
from simgen.sensor.keys import offset_of, pixel_of


@kernel
def _keep_allowed(keys: np.ndarray, start_us: int, period_us: int, ready_us: np.ndarray) -> int:
    kept = 0
    for key in keys:
        t_us, pixel = start_us + offset_of(key), pixel_of(key)
        if t_us >= ready_us[pixel]:
            ready_us[pixel] = t_us + period_us
            keys[kept] = key
            kept += 1
    return kept


class Refractory:
    def __init__(self, period_s: float, pixel_count: int) -> None:
        self._period_us = math.ceil(round(period_s * 1e6, 6))  # Rounding first keeps 0.0005 s at 500 us.
        self._ready_us = np.zeros(pixel_count if self._period_us else 0, np.int64)

    def allowed(self, keys: np.ndarray, start_us: int) -> np.ndarray:
        """The keys that come a whole period or more after their pixel's last. Overwrites ``keys``."""
        if not self._period_us:
            return keys
        return keys[: _keep_allowed(keys, start_us, self._period_us, self._ready_us)]
