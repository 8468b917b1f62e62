"""What can be chosen when frames become events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.recording import MAX_SIDE_PX
from simgen.scenario.loading import load_scenario
from simgen.scenario.settings import PARSER, Settings

_KEYS = ("sensor.", "sampling.", "frames.rate_hz", "seed")
_DEFAULTS = {"sensor.threshold_pos": 0.2, "sensor.threshold_neg": 0.2}
"""Higher than a scenario's, since real frames bring noise of their own."""


@dataclass(frozen=True)
class VideoOptions:
    """The options of ``simgen import`` for videos, which docs/video.md describes."""

    clip: str | None = None
    split: str | None = None
    licence: str | None = None
    grid: tuple[int, int] | None = None
    fps: float | None = None
    timestamps: Sequence[Path] = ()
    """One file for all sources, or one for each."""
    time_unit: str | None = None
    slow_motion: float | None = None
    """How many times too slowly the frames play. None goes by a video's tags."""
    time_shifts_s: Sequence[float] = ()
    start_s: float = 0.0
    duration_s: float | None = None
    crop: tuple[int, ...] = (0, 0, 0, 0)
    """Pixels to take off the left, right, top and bottom."""
    size: Size | None = None
    white: float | None = None
    interpolate: bool = True
    frames: bool = True
    changes: Sequence[str] = ()
    """As ``--set`` takes them."""

    def __post_init__(self) -> None:
        positive = {"--fps": self.fps, "--slow-motion": self.slow_motion, "--duration": self.duration_s}
        for name, value in (positive | {"--white": self.white}).items():
            if value is not None and not 1e-6 <= value <= 1e6:
                raise InputError(f"{name} must be a number from 0.000001 to 1000000, not {value:g}")
        if not 0 <= self.start_s < math.inf:
            raise InputError(f"--start must be 0 or more seconds after the first frame, not {self.start_s:g}")
        if self.fps and self.timestamps:
            raise InputError("give only one of --fps and --timestamps")
        if len(self.crop) != 4 or min(self.crop) < 0:
            raise InputError("--crop takes the pixels to remove as LEFT,RIGHT,TOP,BOTTOM, such as 160,160,0,0")
        if self.size and not 0 < min(self.size) <= max(self.size) <= MAX_SIDE_PX:
            raise InputError(f"--size {self.size} is outside the limit of 1 to {MAX_SIDE_PX} pixels a side")

    def settings(self) -> Settings:
        """A scenario's settings with ``changes``, of which only the sensor, sampling, key frames and seed apply."""
        keys = [entry.key for change in self.changes for entry in PARSER.read_assignment(change)]
        for key in keys:
            if not key.startswith(_KEYS):
                raise InputError(f"--set {key} has no effect on videos; their keys start with {', '.join(_KEYS)}")
            if key.startswith("sampling.") and not self.interpolate:
                raise InputError(f"--set {key} has no effect with --no-interpolation")
        defaults = [f"{key}={value}" for key, value in _DEFAULTS.items() if key not in keys]
        return load_scenario(changes=[*defaults, *self.changes]).settings
