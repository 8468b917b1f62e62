"""The noise-free event camera."""

import numpy as np

from simgen.scenario.sensor import DEFAULT_LOG_EPS
from simgen.sensor.base import Begun, Sensor
from simgen.sensor.kernels.comparator import Comparators
from simgen.sensor.kernels.curved_comparator import begin_curve
from simgen.sensor.models.v2e.parameters import checked_settings, checked_threshold
from simgen.sensor.spline import Segment


class IdealSensor(Sensor):
    """ESIM's rule: ln(I + log_eps) moves in a straight line between frames, and fires at each threshold it crosses.

    A threshold's sign is ignored. A crossing within the refractory period is lost, but still moves the reference.
    """

    def __init__(
        self,
        *,
        threshold_pos: float,
        threshold_neg: float,
        log_eps: float = DEFAULT_LOG_EPS,
        refractory_period_s: float = 0.0,
    ) -> None:
        settings = checked_settings(log_eps=log_eps, refractory_period_s=refractory_period_s)
        super().__init__(settings.refractory_period_s or 0.0)
        self._log_eps = settings.log_eps
        self._thresholds = (
            checked_threshold("threshold_pos", threshold_pos),
            checked_threshold("threshold_neg", threshold_neg),
        )

    def _start(self, frame: np.ndarray) -> None:
        self.pixels = Comparators(frame.ravel(), self._log_eps, self._thresholds)

    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> Begun:
        return self.pixels.begin(pixels, start_us, step_us)

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> Begun:
        return begin_curve(self.pixels, segment, step_us)
