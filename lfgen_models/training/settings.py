"""The settings that every model shares, and how a preset and ``--set`` become a model's settings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from simgen import InputError
from simgen.toolkit import load_yaml, nearest

_NULLS = ("~", "null", "Null", "NULL")


class Section(BaseModel):
    """Checkpoints store every key. A key added later needs a default under which older checkpoints work as before."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Schedule(Section):
    """How one stage is optimised."""

    steps: PositiveInt
    batch: PositiveInt
    """Samples in one pass, shared out among the processes."""
    accumulate: PositiveInt = 1
    """Passes in one step."""
    rate: PositiveFloat
    warmup_steps: NonNegativeInt = 0
    decay: Literal["constant", "halving", "cosine"] = "constant"
    halve_every: PositiveInt = 100_000
    final_fraction: float = Field(default=0.01, ge=0, le=1)
    """The share of the rate at which the cosine ends."""
    optimiser: Literal["adam", "muon"] = "adam"
    beta2: float = Field(default=0.999, gt=0, lt=1)
    weight_decay: float = Field(default=0.0, ge=0)
    clip_norm: PositiveFloat | None = None
    average: float = Field(default=0.0, ge=0, lt=1)
    """The decay of a moving average of the weights, which is what is validated and saved. 0 is none."""

    def rate_at(self, step: int) -> float:
        """The rate of the step that follows ``step`` finished ones."""
        rate = self.rate * min(1.0, (step + 1) / (self.warmup_steps + 1))
        if self.decay == "halving":
            return rate * 0.5 ** (step // self.halve_every)
        if self.decay == "cosine":
            falling = (1 + math.cos(math.pi * min(1.0, step / self.steps))) / 2
            return rate * (self.final_fraction + (1 - self.final_fraction) * falling)
        return rate


class Loop(Section):
    """What leaves the weights as they are, and so may change when a run resumes. Intervals are in steps."""

    workers: NonNegativeInt = 0
    start_method: Literal["fork", "spawn", "forkserver"] | None = None
    log_every: PositiveInt = 10
    checkpoint_every: PositiveInt = 100
    validate_every: PositiveInt = 500
    follow_every: PositiveInt = 100


class RunSettings(Section):
    """A model's settings derive from this."""

    seed: NonNegativeInt = 0
    precision: Literal["no", "bf16", "fp16"] | None = None
    """Mixed precision. None leaves it to ``accelerate launch``, and is otherwise float32."""
    loop: Loop = Loop()


Settings = TypeVar("Settings", bound=RunSettings)


def changed(settings: Settings, changes: Sequence[str]) -> Settings:
    """``settings`` after each ``KEY=VALUE`` in turn."""
    values = settings.model_dump(mode="json")
    keys = list(flatten(values))
    for change in changes:
        for key, value in _assignments(change):
            if key not in keys:
                raise InputError(f"--set: unknown key {key!r}; did you mean {_nearest_key(key, keys)}?")
            *sections, name = key.split(".")
            section = values
            for part in sections:
                section = section[part]
            section[name] = value
    try:
        return type(settings).model_validate(values)
    except ValidationError as error:
        raise InputError(f"--set {first_fault(error)}") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dicts as one with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    return ": ".join(filter(None, (key, first["msg"].removeprefix("Value error, "))))


def _assignments(change: str) -> Iterator[tuple[str, Any]]:
    key, _, text = (part.strip() for part in change.partition("="))
    if not text:
        raise InputError(f"--set {change!r}: write KEY=VALUE, such as --set seed=1")
    value = load_yaml(text, f"--set {key}")
    for dotted, leaf in flatten({key: value}).items():
        yield dotted, _typed(leaf)


def _typed(value: Any) -> Any:
    if not isinstance(value, str):
        return [_typed(part) for part in value] if isinstance(value, list) else value
    if value.isascii() and value.isdigit():
        return int(value)
    return None if value in _NULLS else value


def _nearest_key(key: str, keys: list[str]) -> str:
    name = key.rpartition(".")[2]
    return nearest(key, [known for known in keys if known.rpartition(".")[2] == name] or keys)
