"""Checked, immutable parameters of the pixel models."""

from dataclasses import dataclass, replace
from numbers import Real

from pydantic import ValidationError

from simgen.errors import InputError
from simgen.scenario.sensor import MAX_THRESHOLD, MIN_THRESHOLD, Preset, SensorSettings


@dataclass(frozen=True)
class V2eParameters:
    """The values in force. The defaults are those of v2e's ``EventEmulator``, which has no hot pixels."""

    pos_thres: float = 0.2
    neg_thres: float = 0.2
    """A magnitude."""
    sigma_thres: float = 0.03
    cutoff_hz: float = 0.0
    leak_rate_hz: float = 0.1
    leak_jitter_fraction: float = 0.1
    noise_rate_cov_decades: float = 0.1
    shot_noise_rate_hz: float = 0.0
    refractory_period_s: float = 0.0
    hot_pixel_fraction: float = 0.0
    hot_pixel_rate_hz: float = 100.0


PRESETS: dict[Preset, V2eParameters] = {
    "clean": V2eParameters(sigma_thres=0.02, leak_rate_hz=0.0, leak_jitter_fraction=0.0, noise_rate_cov_decades=0.0),
    "noisy": V2eParameters(sigma_thres=0.05, cutoff_hz=30.0, shot_noise_rate_hz=5.0),
    # Fitted to a recording of the E-MLB data set (S. Ding et al.); docs/sensor.md has the method.
    "davis346": V2eParameters(
        leak_rate_hz=0.001, noise_rate_cov_decades=0.83, shot_noise_rate_hz=0.073, refractory_period_s=0.00087
    ),
}


def checked_settings(**values: object) -> SensorSettings:
    """Hold a sensor's arguments to the same limits as a scenario's keys."""
    try:
        return SensorSettings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{first['loc'][0]} is {first['input']!r}: {problem}" if first["loc"] else problem) from None


def checked_threshold(name: str, value: float) -> float:
    """The threshold's magnitude."""
    if isinstance(value, bool) or not isinstance(value, Real) or not MIN_THRESHOLD <= abs(value) <= MAX_THRESHOLD:
        raise InputError(f"{name} is {value!r}: its magnitude must be from {MIN_THRESHOLD:g} to {MAX_THRESHOLD:g}")
    return abs(float(value))


def resolve_v2e(pos_thres: float, neg_thres: float, **values: object) -> V2eParameters:
    """Lay the ``values`` that are not None over their preset."""
    settings = checked_settings(**values)
    return replace(
        PRESETS[settings.preset] if settings.preset else V2eParameters(),
        pos_thres=checked_threshold("pos_thres", pos_thres),
        neg_thres=checked_threshold("neg_thres", neg_thres),
        **settings.model_dump(include=set(V2eParameters.__dataclass_fields__), exclude_none=True),
    )
