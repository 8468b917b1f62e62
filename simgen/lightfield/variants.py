"""A benchmark's variants: the scales, shears, blur and noise with which inputs and targets are made."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from simgen.errors import InputError
from simgen.lightfield.shearing import Fill, shear_margin

TaskKind = Literal["spatial", "angular"]

MAX_VIEWS = 17
MAX_SHEAR = 64
MAX_SHEARS = 257
_ANGULAR_VIEWS = 7
_BASICLFSR_MULTIPLE = 4


@dataclass(frozen=True)
class Variant:
    """One way to make an input and a target from a scene."""

    scale: int = 2
    """How many times smaller the input's views are. 1 is the angular task, whose input is the four corner views."""
    shear: float = 0.0
    """Added to the disparity, in input pixels per view step."""
    views: int = 5
    """The side of the target's grid."""
    crop_px: int | None = None
    """Target pixels cut from each side. None is the least that this shear needs; ``Recipe`` sets a common one."""
    fill: Fill = "crop"
    blur: float = 0.0
    """The Gaussian's sigma in target pixels, applied before reducing."""
    noise: float = 0.0
    """The sigma of Gaussian noise on the input's R, G and B, in 8-bit levels."""
    seed: int = 0

    @property
    def task(self) -> TaskKind:
        return "angular" if self.scale == 1 else "spatial"

    @property
    def shear_px(self) -> float:
        """The shear in target pixels."""
        return self.shear * self.scale

    @property
    def least_crop_px(self) -> int:
        """The crop that this shear needs, in whole input pixels so that cropping does not move the input's samples."""
        needed = 0 if self.fill == "black" else shear_margin(self.shear_px, self.views)
        return math.ceil(needed / self.scale) * self.scale

    @property
    def margin_px(self) -> int:
        """The crop that is applied: ``crop_px``, or else the least."""
        return self.least_crop_px if self.crop_px is None else self.crop_px

    @property
    def multiple(self) -> int:
        """The target's sides are cut to a multiple of this. BasicLFSR takes 4 at 2x too."""
        return _BASICLFSR_MULTIPLE if self.scale == 2 else self.scale

    @property
    def name(self) -> str:
        """A name that suits a folder, such as ``2x_shear+1`` or ``2x2-7x7_shear+0``."""
        task = f"2x2-{self.views}x{self.views}" if self.task == "angular" else f"{self.scale}x"
        return f"{task}_shear{self.shear + 0.0:+g}"


class Recipe(BaseModel):
    """A benchmark's variants: every scale at every shear."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    task: TaskKind = "spatial"
    views: int = Field(default=5, ge=1, le=MAX_VIEWS)
    scales: tuple[Literal[2, 3, 4], ...] = Field(default=(2, 4), min_length=1)
    """Not used by the angular task."""
    shears: tuple[Annotated[float, Field(ge=-MAX_SHEAR, le=MAX_SHEAR)], ...] = Field(
        default=(0.0,), min_length=1, max_length=MAX_SHEARS
    )
    shear_fill: Fill = "crop"
    blur: float = Field(default=0.0, ge=0, le=32)
    noise: float = Field(default=0.0, ge=0, le=255)
    seed: int = 0

    @field_validator("scales", "shears")
    @classmethod
    def _in_order(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted({value + 0 for value in values}))  # adding 0 turns -0.0 into 0.0

    @model_validator(mode="after")
    def _is_a_task(self) -> Self:
        if self.task == "angular" and self.views < 3:
            raise ValueError("the angular task needs --views 3 or more")
        if len({Variant(shear=shear).name for shear in self.shears}) < len(self.shears):
            raise ValueError("shears must differ within their first six digits")
        return self

    def variants(self) -> list[Variant]:
        """Return the variants by scale, then shear. A scale's shears share one crop, so that their scores compare."""
        return [
            self._variant(scale, shear, crop_px) for scale, crop_px in self.crops_px().items() for shear in self.shears
        ]

    def crops_px(self) -> dict[int, int]:
        """Return the common crop of each scale, in target pixels a side."""
        scales = (1,) if self.task == "angular" else self.scales
        return {scale: max(self._variant(scale, shear).least_crop_px for shear in self.shears) for scale in scales}

    def changed(self, *, scales: str | None = None, shears: str | None = None, **others: Any) -> "Recipe":
        """Return this recipe with a command's options, as they were typed. None leaves a value as it is."""
        changes = {name: value for name, value in others.items() if value is not None}
        if changes.get("task") == "angular" != self.task:
            changes.setdefault("views", _ANGULAR_VIEWS)
        if scales is not None:
            if changes.get("task", self.task) == "angular":
                raise InputError("the angular task keeps the views' size, so it takes no --scales")
            changes["scales"] = [int(n) if n % 1 == 0 else n for n in parse_numbers(scales, "--scales")]
        if shears is not None:
            changes["shears"] = parse_numbers(shears, "--shears")
        try:
            return Recipe(**self.model_dump() | changes)
        except ValidationError as error:
            fault = error.errors()[0]
            option = "".join(f"--{str(name).replace('_', '-')}: " for name in fault["loc"][:1])
            raise InputError(option + fault["msg"].removeprefix("Value error, ")) from None

    def _variant(self, scale: int, shear: float, crop_px: int | None = None) -> Variant:
        return Variant(scale, shear, self.views, crop_px, self.shear_fill, self.blur, self.noise, self.seed)


def parse_numbers(text: str, option: str) -> list[float]:
    """Parse numbers and ranges between commas: ``0,1.5``, ``-4..4`` or, with a step, ``-1..1:0.5``."""
    numbers: list[float] = []
    for item in text.replace("\N{MINUS SIGN}", "-").split(","):
        span, _, step_text = item.partition(":")
        first_text, dots, last_text = span.partition("..")
        try:
            first, last, step = map(_exact, (first_text, last_text if dots else first_text, step_text or "1"))
        except (ValueError, OverflowError):
            raise InputError(f"{option}: cannot read {item!r}; write such as 2,4 or -4..4 or -1..1:0.5") from None
        if step <= 0 or last < first or (last - first) % step:
            raise InputError(f"{option}: {item!r} must rise from its first number to its last in whole steps")
        if (last - first) / step >= MAX_SHEARS:
            raise InputError(f"{option}: {item!r} has more than {MAX_SHEARS} values")
        numbers += [float(first + step * index) for index in range((last - first) // step + 1)]
    return numbers


def _exact(text: str) -> Fraction:
    """Parse a number as a fraction, so that steps of 0.1 add up exactly."""
    return Fraction(float(text)).limit_denominator(10**9)
