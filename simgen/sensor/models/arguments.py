"""Check the arguments of a sensor that is made in Python against the same limits as a scenario's keys."""

from numbers import Real

from pydantic import ValidationError

from simgen.errors import InputError
from simgen.scenario.sensor import MAX_THRESHOLD, MIN_THRESHOLD, SensorSettings


def checked_settings(**values: object) -> SensorSettings:
    try:
        return SensorSettings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{first['loc'][0]} is {first['input']!r}: {problem}" if first["loc"] else problem) from None


def checked_threshold(name: str, value: float) -> float:
    """Return the threshold's magnitude, since users write OFF thresholds with either sign."""
    if isinstance(value, bool) or not isinstance(value, Real) or not MIN_THRESHOLD <= abs(value) <= MAX_THRESHOLD:
        raise InputError(f"{name} is {value!r}: its magnitude must be from {MIN_THRESHOLD:g} to {MAX_THRESHOLD:g}")
    return abs(float(value))
