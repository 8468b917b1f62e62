"""Settings that are a number, or a range from which each clip draws its own."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core import core_schema

Range = float | tuple[float, float]

_NUMBER = TypeAdapter(float, config={"allow_inf_nan": False})


def within(low: float, high: float, *, word: str | None = None, either_sign: bool = False) -> GetPydanticSchema:
    """Annotates a ``Range`` that lies from ``low`` to ``high``, or is ``word``.

    Spellings with one meaning give one value: a range is sorted, and one with equal ends becomes a number.
    """
    check = partial(_check, low=low, high=high, word=word, either_sign=either_sign)
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(check))


def draw(value_range: Range, rng: np.random.Generator) -> float:
    """A number as it is, or a uniform draw from a range."""
    if not isinstance(value_range, tuple):
        return value_range
    # Plain float arithmetic, since a compiler may fuse that of rng.uniform and a plan must be the same everywhere.
    return value_range[0] + (value_range[1] - value_range[0]) * rng.random()


def _check(value: Any, *, low: float, high: float, word: str | None, either_sign: bool) -> Range | str:
    if word is not None and value == word:
        return word
    ends = value if isinstance(value, list | tuple) and len(value) == 2 else [value]
    try:
        numbers = [_NUMBER.validate_python(end) for end in ends]
    except ValidationError:
        choices = f"a number, a range [low, high] or {word}" if word else "a number or a range [low, high]"
        raise ValueError(f"must be {choices}") from None
    numbers = sorted({abs(number) if either_sign else number for number in numbers})
    if numbers[0] < low or numbers[-1] > high:
        raise ValueError(f"must be from {low:g} to {high:g}{' in size' if either_sign else ''}")
    return numbers[0] if len(numbers) == 1 else (numbers[0], numbers[1])
