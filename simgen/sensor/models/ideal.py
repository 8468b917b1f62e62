"""The ideal event camera, whose pixels have no noise and no bandwidth limit."""

from functools import cached_property, partial
from typing import Self

import numpy as np

from simgen.compute.memory import aligned_zeros, padded
from simgen.scenario.sensor import DEFAULT_LOG_EPS, SensorSettings
from simgen.sensor.base import Sensor
from simgen.sensor.kernels.bands import EMPTY_BAND
from simgen.sensor.kernels.comparator import ComparatorState, Thresholds, fire_lines, screen_lines
from simgen.sensor.kernels.curved_batches import follow_curves
from simgen.sensor.kernels.keys import MAX_EVENTS_PER_STEP, PendingCurve, PendingStep, allocate_keys
from simgen.sensor.models.arguments import checked_settings, checked_threshold
from simgen.sensor.spline import Segment


class IdealSensor(Sensor):
    """An event camera that follows ESIM's rule, with no noise and no bandwidth limit.

    A pixel's level is ln(I + ``log_eps``). Each time it gets one contrast threshold away from the pixel's reference,
    the pixel fires and the reference moves by that threshold. A threshold's sign is ignored. An event within the
    refractory period is lost, but still moves the reference. The sensor keeps 12 bytes a pixel, or 24 with slopes.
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

    @classmethod
    def from_settings(cls, settings: SensorSettings, threshold_pos: float, threshold_neg: float, seed: int) -> Self:
        """Make the sensor that a scenario's settings describe. It has no use for the seed."""
        own = settings.model_dump(include={"log_eps", "refractory_period_s"})
        return cls(threshold_pos=threshold_pos, threshold_neg=threshold_neg, **own)

    def _start(self, frame: np.ndarray) -> None:
        self.pixels = IdealPixels(frame.ravel(), self._log_eps, self._thresholds)

    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        return self.pixels.begin(pixels, start_us, step_us)

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> PendingCurve:
        return self.pixels.begin_curve(segment, step_us)


class IdealPixels:
    """The state of an array of ideal pixels, whose references start at the levels of the flat ``frame``.

    A ``log_eps`` of ``LIN_LOG`` selects v2e's lin-log response. ``mismatched`` is float32 (2, N): each pixel's own ON
    and OFF threshold, in place of the ``nominal`` ones.
    """

    def __init__(
        self, frame: np.ndarray, log_eps: float, nominal: Thresholds, mismatched: np.ndarray | None = None
    ) -> None:
        self.state = ComparatorState(
            references=aligned_zeros(len(padded(frame)), np.float64),
            log_eps=np.float32(log_eps),
            nominal=nominal,
            mismatched=None if mismatched is None else padded(mismatched, 1),
        )
        self._fields = tuple(self.state)  # numba is several microseconds slower to take a named tuple.
        self.state.references[:] = self.levels = screen_lines(self._fields, padded(frame))[0]
        self._last_count = 0

    def begin(self, frame: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        levels, candidates, count, is_valid = screen_lines(self._fields, padded(frame))

        def finish() -> np.ndarray:
            keys = allocate_keys(count)
            fire_lines(self._fields, candidates, self.levels, levels, step_us, keys)
            self.levels = levels
            return keys

        return finish, is_valid

    def begin_curve(self, segment: Segment, step_us: int) -> PendingCurve:
        """Take the whole step at once, unless its values are in doubt or it has far more events than the last."""
        follow = partial(follow_curves, self._fields, self._bands, tuple(segment), step_us)
        keys = allocate_keys(min(max(2 * self._last_count, len(self._bands)), MAX_EVENTS_PER_STEP))
        count, is_taken, end = follow(keys, False)

        def finish() -> np.ndarray:
            if not is_taken:
                follow(room := allocate_keys(count), True)
            self._last_count = count
            return keys[:count] if is_taken else room

        return finish, is_taken, end

    @cached_property
    def _bands(self) -> np.ndarray:
        bands = aligned_zeros(len(self.levels), np.float32)
        bands[:] = EMPTY_BAND
        return bands
