"""Every key of a scenario, with its limits. The defaults are those of ``lfe-syn``; docs/scenarios.md explains them."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from simgen.errors import InputError
from simgen.scenario import carla
from simgen.scenario.carla import CarlaSettings
from simgen.scenario.clip import Mount, Sampling
from simgen.scenario.ranges import Range, within
from simgen.scenario.sensor import MAX_THRESHOLD, MIN_THRESHOLD, SensorSettings
from simgen.scenario.splits import Split, town_of

Label = Literal["depth", "semantic", "instance", "flow"]
WorldName = Literal["builtin", "carla"]

_MOST_VIEWS_A_SIDE = 17
_MOST_PIXELS_A_SIDE = 4096
_LONGEST_CLIP_S = 3600
_HIGHEST_RATE_HZ = 100_000
_WIDEST_ARRAY_M = 2.4
_HEADROOM_M = 4.2
_DIP_M = 0.09
"""The most that the body's lean lowers a camera, at ``mount.shake`` 1."""

_Threshold = Annotated[Range, within(MIN_THRESHOLD, MAX_THRESHOLD, either_sign=True)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    replaced_by: ClassVar[dict[str, str]] = {}
    """Keys that are None once their alternative is given."""

    @model_validator(mode="before")
    @classmethod
    def _choose_alternatives(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key, alternative in cls.replaced_by.items():
            if given.get(alternative) is not None:
                if given.get(key) is not None:
                    raise ValueError(f"{key} and {alternative} are alternatives; keep one")
                given = {**given, key: None}
            elif key in given and given[key] is None:
                raise ValueError(f"{key} needs a value unless {alternative} has one")
        return given


class RigSettings(_Section):
    replaced_by: ClassVar[dict[str, str]] = {"baseline_m": "aperture_m"}

    rows: int = Field(default=5, ge=1, le=_MOST_VIEWS_A_SIDE)
    cols: int = Field(default=5, ge=1, le=_MOST_VIEWS_A_SIDE)
    width: int = Field(default=346, ge=8, le=_MOST_PIXELS_A_SIDE)
    height: int = Field(default=260, ge=8, le=_MOST_PIXELS_A_SIDE)
    fov_deg: float = Field(default=70.0, ge=5, le=150)
    baseline_m: Annotated[Range, within(0.0001, 2)] | None = (0.03, 0.09)
    aperture_m: Annotated[Range, within(0.001, 4)] | None = None

    @model_validator(mode="after")
    def _need_corners(self) -> Self:
        if self.aperture_m is not None and self.rows == self.cols == 1:
            raise ValueError("a single view has no aperture_m; give baseline_m")
        return self

    @property
    def widest_baseline_m(self) -> float:
        value_range = self.baseline_m or self.aperture_m or 0.0
        steps = 1 if self.baseline_m else max(self.rows, self.cols) - 1
        return _ends(value_range)[-1] / steps


class ClipSensorSettings(SensorSettings):
    threshold_pos: _Threshold = (0.10, 0.15)
    threshold_neg: _Threshold = (0.10, 0.15)


class SamplingSettings(_Section):
    replaced_by: ClassVar[dict[str, str]] = {"max_motion_px": "rate_hz", "max_rate_hz": "rate_hz"}

    max_motion_px: float | None = Field(default=Sampling.max_motion_px, ge=0.01, le=100)
    max_rate_hz: float | None = Field(default=Sampling.max_rate_hz, ge=1, le=_HIGHEST_RATE_HZ)
    rate_hz: float | None = Field(default=None, ge=1, le=_HIGHEST_RATE_HZ)


class FrameSettings(_Section):
    rate_hz: float = Field(default=2.0, ge=0.0001, le=10_000)
    labels: tuple[Label, ...] = ("depth", "semantic")

    @field_validator("labels", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return _names(given)

    @field_validator("labels")
    @classmethod
    def _ordered(cls, labels: tuple[Label, ...]) -> tuple[Label, ...]:
        return tuple(label for label in get_args(Label) if label in labels)


class MountSettings(_Section):
    forward_m: Annotated[Range, within(-2.5, 2.5)] = Mount.forward_m
    height_m: Annotated[Range, within(0.2, 4)] = Mount.height_m
    pitch_deg: Annotated[Range, within(-90, 90)] = Mount.pitch_deg
    yaw_deg: Annotated[Range, within(-180, 180)] = Mount.yaw_deg
    shake: Annotated[Range, within(0, 5)] = Mount.shake


class WeatherSettings(_Section):
    time_of_day_h: Annotated[Range, within(6, 18)] = (8.0, 16.5)
    cloudiness: Annotated[Range, within(0, 1)] = (0.0, 0.7)
    visibility_m: Annotated[Range | Literal["mixed"], within(20, 100_000, word="mixed")] = "mixed"
    wetness: Annotated[Range | Literal["mixed"], within(0, 1, word="mixed")] = "mixed"


class TrafficSettings(_Section):
    vehicles: Annotated[Range, within(0, 4)] = (0.6, 1.4)
    walkers: Annotated[Range, within(0, 4)] = (0.6, 1.4)
    speed_m_s: Annotated[Range, within(0, 40)] | None = None


class Settings(_Section):
    world: WorldName = "builtin"
    seed: int = Field(default=0, ge=0, le=2**63 - 1)
    maps: tuple[str, ...] = Field(default=("all",), exclude=True)
    preview: bool = Field(default=False, exclude=True)
    regions: int = Field(default=9, ge=1, le=1000)
    duration_s: float = Field(default=60.0, ge=0.001, le=_LONGEST_CLIP_S)
    events: bool = True
    splits: dict[str, Split] = {}
    rig: RigSettings = RigSettings()
    sensor: ClipSensorSettings = ClipSensorSettings()
    sampling: SamplingSettings = SamplingSettings()
    frames: FrameSettings = FrameSettings()
    mount: MountSettings = MountSettings()
    weather: WeatherSettings = WeatherSettings()
    traffic: TrafficSettings = TrafficSettings()
    carla: CarlaSettings = CarlaSettings()
    script_sha256: str | None = None
    """Of the scenario's Python file. It is no key: loading a script sets it."""

    def stored(self) -> dict[str, Any]:
        """What decides a clip's data, as plain JSON values. All runs on one folder must agree on it."""
        return self.model_dump(mode="json", exclude_none=True, exclude=None if self.world == "carla" else {"carla"})

    def in_world(self, world: WorldName) -> "Settings":
        """These settings in another world, with its defaults for the keys not given. Raises ``InputError``."""
        try:
            return Settings.model_validate(
                {key: getattr(self, key) for key in self.model_fields_set} | {"world": world}
            )
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    @model_validator(mode="before")
    @classmethod
    def _take_the_worlds_defaults(cls, given: Any) -> Any:
        return carla.with_defaults(given) if isinstance(given, dict) and given.get("world") == "carla" else given

    @model_validator(mode="after")
    def _suit_the_world(self) -> Self:
        if self.world == "carla":
            carla.check_scene(self.frames.labels, self.mount.shake, self.frames.rate_hz)
            if self.events:
                carla.check_clock(self.sampling.rate_hz, self.frames.rate_hz, self.duration_s)
            if self.carla.interpolate_px and self.sensor.model == "carla-dvs":
                raise ValueError("carla.interpolate_px needs frames, which sensor.model carla-dvs does not give")
        elif self.sensor.model == "carla-dvs":
            raise ValueError("sensor.model carla-dvs needs a CARLA server; add --carla HOST:PORT")
        elif changed := list(self.carla.model_dump(exclude_defaults=True)):
            raise ValueError(f"carla.{changed[0]} has no effect in the built-in world; add --carla HOST:PORT")
        return self

    @field_validator("maps", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not (names := _names(given)):
            raise ValueError("must name a map, or be all")
        return names

    @field_validator("splits")
    @classmethod
    def _one_split_a_town(cls, splits: dict[str, Split]) -> dict[str, Split]:
        first: dict[str, str] = {}
        for name, split in splits.items():
            if splits[twin := first.setdefault(town_of(name), name)] != split:
                raise ValueError(f"{twin} and {name} are one town and must share a split")
        return splits

    @model_validator(mode="after")
    def _fit_the_lane(self) -> Self:
        """No camera may pass through the road, or through what stands beside or above it."""
        rig, heights_m = self.rig, _ends(self.mount.height_m)
        spacing = "rig.baseline_m" if rig.baseline_m else "rig.aperture_m"
        width_m, half_height_m = rig.widest_baseline_m * (rig.cols - 1), rig.widest_baseline_m * (rig.rows - 1) / 2
        if (needed_m := half_height_m + _DIP_M * _ends(self.mount.shake)[-1]) >= heights_m[0]:
            raise ValueError(
                f"cameras could go under the road; reduce {spacing} or raise mount.height_m over {needed_m:g}"
            )
        if width_m > _WIDEST_ARRAY_M:
            raise ValueError(
                f"the array would be {width_m:g} m wide and a lane fits {_WIDEST_ARRAY_M}; reduce {spacing}"
            )
        if (top_m := heights_m[-1] + half_height_m) > _HEADROOM_M:
            raise ValueError(
                f"the top cameras would be {top_m:g} m up and lanes are clear to {_HEADROOM_M}; "
                f"reduce mount.height_m or {spacing}"
            )
        return self


def _ends(value_range: Range) -> tuple[float, ...]:
    return value_range if isinstance(value_range, tuple) else (value_range,)


def _names(given: Any) -> list[str]:
    """A list, or one text with commas, as a list of names."""
    if isinstance(given, list | tuple):
        return [str(name) for name in given]
    return [] if given is None else [name.strip() for name in str(given).split(",") if name.strip()]


_MODELS: dict[str, Any] = {
    name: type(field.default) for name, field in Settings.model_fields.items() if isinstance(field.default, BaseModel)
}
SECTIONS = (*_MODELS, "splits")


def _keys() -> Iterator[tuple[str, FieldInfo]]:
    for name, field in Settings.model_fields.items():
        if name in _MODELS:
            yield from ((f"{name}.{key}", inner) for key, inner in _MODELS[name].model_fields.items())
        elif name not in (*SECTIONS, "script_sha256"):
            yield name, field


KEYS = dict(_keys())
"""Every dotted key, apart from the towns under ``splits``."""
ALTERNATIVES = [
    (f"{name}.{key}", f"{name}.{alternative}")
    for name, model in _MODELS.items()
    for key, alternative in getattr(model, "replaced_by", {}).items()
]
"""Pairs of keys of which only one can have a value."""
