"""The sensor with v2e's pixel model."""

import math
from numbers import Integral
from typing import ClassVar, Self

import numpy as np

from simgen.errors import InputError
from simgen.scenario.sensor import Preset, SensorModel, SensorSettings
from simgen.sensor.base import CURVE_RAMPS, Sensor
from simgen.sensor.kernels.keys import PendingCurve, PendingStep
from simgen.sensor.models.ideal import IdealPixels
from simgen.sensor.models.v2e.mismatch import draw_thresholds
from simgen.sensor.models.v2e.parameters import PARAMETER_KEYS, V2eParameters, resolve_v2e
from simgen.sensor.models.v2e.pixels import V2ePixels, step_constants
from simgen.sensor.spline import Segment

_DECAY_PER_RAMP = 0.5
"""The longest ramp, in time constants of the filter at white, unless a step would need over ``CURVE_RAMPS``."""


class V2eBase(Sensor):
    """A sensor that takes v2e's parameters. ``V2eSensor`` describes the arguments."""

    _model: ClassVar[SensorModel]
    _keys: ClassVar[set[str]] = PARAMETER_KEYS
    parameters: V2eParameters
    """The values in force."""

    def __init__(
        self,
        *,
        preset: Preset | None = None,
        pos_thres: float = V2eParameters.pos_thres,
        neg_thres: float = V2eParameters.neg_thres,
        seed: int = 0,
        **parameters: float | None,
    ) -> None:
        if not isinstance(seed, Integral):
            raise InputError(f"seed must be an integer, not {seed!r}")
        if unknown := parameters.keys() - self._keys:
            choices = ", ".join(["pos_thres", "neg_thres", *sorted(self._keys)])
            raise InputError(f"{min(unknown)} is no parameter of {self._model}; the choices are {choices}")
        self._seed: int = int(seed)
        self.parameters = resolve_v2e(pos_thres, neg_thres, model=self._model, preset=preset, **parameters)
        super().__init__(self.parameters.refractory_period_s)

    @classmethod
    def from_settings(cls, settings: SensorSettings, threshold_pos: float, threshold_neg: float, seed: int) -> Self:
        """Make the sensor that a scenario's settings describe."""
        own = settings.model_dump(include={"preset", *cls._keys})
        return cls(pos_thres=threshold_pos, neg_thres=threshold_neg, seed=seed, **own)


class V2eSensor(V2eBase):
    """An event camera with v2e's threshold mismatch, bandwidth, leak, shot noise and refractory period, and hot pixels.

    It takes each field of ``V2eParameters`` as a keyword. One that is left out or None has the ``preset``'s value, or
    without a preset its default. A threshold's sign is ignored. Give each camera its own ``seed``; 0 is a seed like any
    other. The sensor keeps up to 20 bytes a pixel, or 80 with a filter or noise, and up to 12 more with slopes.
    """

    _model: ClassVar[SensorModel] = "v2e"
    pixels: V2ePixels | IdealPixels

    def count_ramps(self, step_us: int) -> int:
        """The photoreceptor's filter rounds off the corners between ramps, so a slow filter needs fewer of them."""
        return min(math.ceil(step_constants(self.parameters, 0, step_us).decay_at_white / _DECAY_PER_RAMP), CURVE_RAMPS)

    def _start(self, frame: np.ndarray) -> None:
        given = self.parameters
        if given.cutoff_hz or given.leak_rate_hz or given.shot_noise_rate_hz or given.hot_pixel_fraction:
            self.pixels = V2ePixels(frame.ravel(), given, self._seed)
        else:  # With mismatch alone, the ideal model's faster kernels will do.
            mismatched = draw_thresholds(frame.size, given, self._seed) if given.sigma_thres else None
            log_eps = step_constants(given, 0, 1).log_eps
            self.pixels = IdealPixels(frame.ravel(), log_eps, (given.pos_thres, given.neg_thres), mismatched)

    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        return self.pixels.begin(pixels, start_us, step_us)

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> PendingCurve:
        if isinstance(self.pixels, IdealPixels):
            return self.pixels.begin_curve(segment, step_us)
        return super()._begin_curve(segment, start_us, step_us)
