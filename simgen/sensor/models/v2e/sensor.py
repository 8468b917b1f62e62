"""v2e's pixel model, in continuous time."""

import math
from numbers import Integral
from typing import ClassVar

import numpy as np

from simgen.errors import InputError
from simgen.scenario.sensor import Preset, SensorModel
from simgen.sensor.base import CURVE_RAMPS, Begun, Sensor
from simgen.sensor.kernels.comparator import Comparators
from simgen.sensor.kernels.curved_comparator import begin_curve
from simgen.sensor.models.v2e.mismatch import draw_thresholds
from simgen.sensor.models.v2e.parameters import V2eParameters, resolve_v2e
from simgen.sensor.models.v2e.pixels import AnalogPixels, make_step
from simgen.sensor.spline import Segment

_DECAY_A_RAMP = 0.5


class V2eFamily(Sensor):
    """A sensor that takes v2e's parameters.

    One left at None takes the preset's value, or without a preset the default in ``V2eParameters``. A threshold's sign
    is ignored. Give each camera its own ``seed``; 0 is a seed like any other.
    """

    _model: ClassVar[SensorModel]

    def __init__(
        self,
        *,
        preset: Preset | None = None,
        pos_thres: float = V2eParameters.pos_thres,
        neg_thres: float = V2eParameters.neg_thres,
        sigma_thres: float | None = None,
        cutoff_hz: float | None = None,
        leak_rate_hz: float | None = None,
        leak_jitter_fraction: float | None = None,
        noise_rate_cov_decades: float | None = None,
        shot_noise_rate_hz: float | None = None,
        refractory_period_s: float | None = None,
        hot_pixel_fraction: float | None = None,
        hot_pixel_rate_hz: float | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(seed, Integral):
            raise InputError(f"seed must be an integer, not {seed!r}")
        self._seed: int = int(seed)
        self._parameters: V2eParameters = resolve_v2e(
            pos_thres,
            neg_thres,
            model=self._model,
            preset=preset,
            sigma_thres=sigma_thres,
            cutoff_hz=cutoff_hz,
            leak_rate_hz=leak_rate_hz,
            leak_jitter_fraction=leak_jitter_fraction,
            noise_rate_cov_decades=noise_rate_cov_decades,
            shot_noise_rate_hz=shot_noise_rate_hz,
            refractory_period_s=refractory_period_s,
            hot_pixel_fraction=hot_pixel_fraction,
            hot_pixel_rate_hz=hot_pixel_rate_hz,
        )
        # The v2e package applies the refractory period itself, by another rule.
        super().__init__(self._parameters.refractory_period_s if self._model == "v2e" else 0.0)
        self._prepare()

    @property
    def parameters(self) -> V2eParameters:
        """The values in force."""
        return self._parameters

    def _prepare(self) -> None:
        """Do what needs the parameters but no frame."""


class V2eSensor(V2eFamily):
    """Threshold mismatch, bandwidth that depends on brightness, leak, shot noise, refractory period and hot pixels."""

    _model = "v2e"
    pixels: AnalogPixels | Comparators

    def count_ramps(self, step_us: int) -> int:
        """The photoreceptor's filter rounds off the corners between ramps that are much shorter than its lag."""
        return min(math.ceil(make_step(self.parameters, 0, step_us).decay_at_white / _DECAY_A_RAMP), CURVE_RAMPS)

    def _start(self, frame: np.ndarray) -> None:
        given = self.parameters
        if given.cutoff_hz or given.leak_rate_hz or given.shot_noise_rate_hz or given.hot_pixel_fraction:
            self.pixels = AnalogPixels(frame.ravel(), given, self._seed)
        else:
            mismatched = draw_thresholds(frame.size, given, self._seed) if given.sigma_thres else None
            self.pixels = Comparators(frame.ravel(), None, (given.pos_thres, given.neg_thres), mismatched)

    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> Begun:
        return self.pixels.begin(pixels, start_us, step_us)

    def _begin_curve(self, segment: Segment, start_us: int, step_us: int) -> Begun:
        if isinstance(self.pixels, Comparators):
            return begin_curve(self.pixels, segment, step_us)
        return super()._begin_curve(segment, start_us, step_us)
