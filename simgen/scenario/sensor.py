"""The ``sensor`` section of a scenario. The contrast thresholds are in ``settings.py``, since each clip draws them."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from simgen.luminance import Domain
from simgen.scenario.keys import Section

MIN_THRESHOLD = 0.01
MAX_THRESHOLD = 5.0
DEFAULT_LOG_EPS = 0.001
EIGHT_BIT_LOG_EPS: dict[Domain, float] = {"display": 0.03, "linear": 0.003}
"""``log_eps`` for 8-bit frames. With it the step from black to the darkest grey fires about one event, not 15."""

SensorModel = Literal["ideal", "v2e", "v2e-upstream", "carla-dvs"]
Preset = Literal["clean", "noisy", "davis346"]

_V2E_KEYS = (
    "preset",
    "sigma_thres",
    "cutoff_hz",
    "leak_rate_hz",
    "leak_jitter_fraction",
    "noise_rate_cov_decades",
    "shot_noise_rate_hz",
)
_HOT_PIXEL_KEYS = ("hot_pixel_fraction", "hot_pixel_rate_hz")
_IGNORED_KEYS: dict[SensorModel, tuple[str, ...]] = {
    "ideal": _V2E_KEYS + _HOT_PIXEL_KEYS,
    "v2e": ("log_eps",),
    "v2e-upstream": ("log_eps", *_HOT_PIXEL_KEYS),
    "carla-dvs": ("domain", *_V2E_KEYS, *_HOT_PIXEL_KEYS),
}


class SensorSettings(Section):
    """The pixel model's settings. A key left at None takes the preset's value, or else v2e's own default."""

    model: SensorModel = "ideal"
    """The pixel model. `ideal` has no noise, `v2e` is simgen's implementation of v2e's noisy pixel, `v2e-upstream` runs
    the v2e package itself, and `carla-dvs` is CARLA's own event camera.
    """
    preset: Preset | None = None
    """A set of values for the v2e keys. `clean` and `noisy` are v2e's own, and `davis346` has a real camera's noise."""
    domain: Domain = "display"
    """Whether the pixel sees gamma-coded (`display`) or `linear` brightness. CARLA allows only `display`."""
    log_eps: float = Field(default=DEFAULT_LOG_EPS, ge=1e-9, le=1)
    """Added to the brightness before its logarithm is taken, for `ideal` and `carla-dvs` only. In CARLA the default is
    0.04, because its frames have 8 bits and are dithered.
    """
    sigma_thres: float | None = Field(default=None, ge=0, le=1)
    """v2e: the standard deviation of the thresholds from pixel to pixel."""
    cutoff_hz: float | None = Field(default=None, ge=0, le=1e6)
    """v2e: the photoreceptor's bandwidth at full white. 0 is unlimited."""
    leak_rate_hz: float | None = Field(default=None, ge=0, le=1e3)
    """v2e: the rate of leak events in each pixel."""
    leak_jitter_fraction: float | None = Field(default=None, ge=0, le=1)
    """v2e: the random variation of the leak over time, as a fraction of its rate."""
    noise_rate_cov_decades: float | None = Field(default=None, ge=0, le=1)
    """v2e: the spread of the leak and shot noise rates from pixel to pixel, in decades."""
    shot_noise_rate_hz: float | None = Field(default=None, ge=0, le=1e3)
    """v2e: the rate of noise events in each pixel in the dark."""
    refractory_period_s: float | None = Field(default=None, ge=0, le=1)
    """The time after an event in which a pixel cannot fire again. If unset it is the preset's, or 0."""
    hot_pixel_fraction: float | None = Field(default=None, ge=0, le=1)
    """The fraction of pixels that are hot, for the model `v2e` only. If unset there are none."""
    hot_pixel_rate_hz: float | None = Field(default=None, gt=0, le=1e4)
    """The event rate of a hot pixel. If unset it is 100."""

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_bool(cls, value: object) -> object:
        if isinstance(value, bool):  # pydantic would take True as 1.0.
            raise ValueError("must be a number")
        return value

    @model_validator(mode="after")
    def _refuse_ignored_keys(self) -> Self:
        for key in _IGNORED_KEYS[self.model]:
            if getattr(self, key) != SensorSettings.model_fields[key].default:
                user = "ideal" if key in ("log_eps", "domain") else "v2e"
                raise ValueError(f"{key} has no effect on the model {self.model}; remove it or set sensor.model={user}")
        if self.hot_pixel_rate_hz is not None and self.hot_pixel_fraction is None:
            raise ValueError("hot_pixel_rate_hz has no effect without hot_pixel_fraction")
        return self
