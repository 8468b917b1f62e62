"""The interface that a world implements: ``World`` lists maps and opens clips, and ``Drive`` steps through one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from simgen.dataset.format.exposure import Exposure
from simgen.events import Events
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script

Device = Literal["cpu", "cuda"]
PoseAt = Callable[[float], np.ndarray]
"""From a time in seconds to the rig's pose, as in ``Step.world_from_rig`` apart from a constant shift."""


@dataclass(frozen=True)
class MapInfo:
    """A map that a world offers, and the split (train, val or test) that its clips belong to."""

    name: str
    split: str
    description: str
    xodr: Path | None = None
    """The OpenDRIVE file, for a town built along one."""
    xodr_sha256: str | None = None
    roads_sha256: str | None = None
    """The fingerprint of that file's roads, however it was saved. A world leaves it to ``find_maps`` to fill in."""
    unused_keys: frozenset[str] = frozenset()
    """The scenario's keys that have no effect in this map. Its plans leave out the values drawn for them."""


@dataclass(frozen=True)
class KeyFrame:
    """The colour pictures of all views at one moment, with their labels."""

    rgb: np.ndarray
    """uint8 (rows, cols, H, W, 3), sRGB."""
    label_views: np.ndarray
    """(K, 2): the (u, v) of the views that have labels."""
    labels: dict[str, np.ndarray]
    """By the names of their arrays, in the types of the shard format: images (K, H, W[, C]), and boxes (B)."""
    exposure: Exposure | None = None
    """A world leaves this to the stream, which sets it if the scenario has ``frames.exposure_s``."""


@dataclass(frozen=True)
class Step:
    """What the rig sees at one moment. The world may reuse all of its arrays at the next step."""

    t_us: int
    """From the clip's start. It is negative in the lead-in, the steps before t = 0 that warm the sensors up."""
    world_from_rig: np.ndarray
    """float64 (4, 4), from the array's centre in camera axes to a right-handed world with z up."""
    motion_px: float
    """The furthest that any visible point moved in any view since the last step, or a close bound; 0 for none."""
    luminance: Any
    """float32 (rows, cols, H, W) in the clip's domain (display or linear); white is 1, highlights are more.

    It is a NumPy array, or on the device "cuda" one of numba-cuda's. It is None in a still, or with ``events``.
    """
    key_frame: KeyFrame | None
    events: Mapping[tuple[int, int], Events] = field(default_factory=dict)
    """By view, from a world with event cameras of its own, in place of luminance.

    Each view's events are in time order. They may be late by up to 100 steps or 16 key frames, whichever is less.
    """
    slope: Any = None
    """The derivative of ``luminance`` per microsecond, in the same shape. Give it at every step or at none.

    Without it, sensors on the CPU estimate slopes from neighbouring steps, and those on a GPU interpolate linearly.
    """
    white_cd_m2: float | None = None
    """The luminance in cd/m² that white stands for, if the world knows it. It is the same at every step of a clip.

    In the linear domain a pixel sees ``luminance`` times this. In the display domain, undo the sRGB curve first.
    """
    flicker: Any = None
    """The depth of mains flicker, from 0 to 1, in the shape of ``luminance``. Give it at every step or at none.

    ``luminance`` is the mean over the mains' cycle. A pixel's linear light is its mean times 1 + flicker * wave, where
    the wave runs between -1 and 1, and is the same for all lamps. The sensor applies it.
    """


class Stop(NamedTuple):
    """A time that a drive must land on, as the arguments of ``Drive.advance``."""

    t_us: int
    key_frame: bool


@dataclass(frozen=True)
class Ending:
    """What a drive adds after its last step."""

    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Attributes for the shard. It may be published, so they must never hold a path or an address."""
    events: Mapping[tuple[int, int], Events] = field(default_factory=dict)
    """Late events that no step has brought yet."""


class Drive(Protocol):
    """A clip that is being simulated. Its time only moves forward."""

    def advance(self, until_us: int, *, key_frame: bool) -> Step:
        """Take one step of the drive's own choosing, to ``until_us`` at most.

        With ``key_frame``, the step that lands on ``until_us`` carries one. The first call should return a
        step before t = 0: sensors that start with the clip fire too little at first. The poses
        and events of this lead-in are not stored.
        """

    def still(self, t_us: int) -> Step:
        """Jump to ``t_us`` and return a key frame, with no steps on the way and no luminance."""


@runtime_checkable
class SupportsCompilingAhead(Protocol):
    """A world that can compile its kernels for the CPU before it has built a map."""

    def compile_ahead(self) -> None:
        """Compile the slowest of the kernels that its clips need."""


@runtime_checkable
class SupportsLookahead(Protocol):
    """A drive that works ahead of its steps. Before the first, it is told where it will be asked to stop."""

    def expect(self, stops: Iterable[Stop]) -> None:
        """Take note of all the clip's stops, in order."""


@runtime_checkable
class SupportsLinearLight(Protocol):
    """A drive that can draw its light at any time, without a step."""

    def light_at(self, t_us: int, wave: float = 0.0) -> np.ndarray:
        """Return linear RGB, float32 (rows, cols, H, W, 3), with white at 1 and no upper limit.

        ``wave`` is the value of the mains' wave (see ``Step.flicker``), or its mean over an exposure.
        """

    def motion_px(self, from_us: int, to_us: int) -> float:
        """Return about how far the fastest visible point moves in any view between two times."""


@runtime_checkable
class SupportsRigPath(Protocol):
    """A drive that knows the rig's pose between its steps. An IMU follows from that."""

    def rig_path(self) -> PoseAt:
        """Return a function that is independent of the steps. It is asked for rising times, give or take 2 ms."""


@runtime_checkable
class SupportsFinish(Protocol):
    """A drive that has something to add after its last step or still."""

    def finish(self) -> Ending:
        """End the clip. This is not called if the clip is abandoned."""


@runtime_checkable
class SupportsClipCheck(Protocol):
    """A world that can tell, before a run writes anything, that it could not make a clip."""

    def check_clips(self, map_info: MapInfo, clips: Sequence[Clip]) -> None:
        """Raise ``InputError`` for the first such clip of a map."""


class World(Protocol):
    """A source of pictures, such as the built-in streets or a CARLA server. It must be picklable."""

    name: str
    revision: int
    """A number that is increased whenever the same settings would give different data."""

    def maps(self) -> list[MapInfo]:
        """Return the maps that ``--maps all`` stands for."""

    def find_map(self, name: str) -> MapInfo:
        """Return the map of this name, or the town of this ``.xodr`` path. Raises ``InputError``."""

    def open(
        self, map_info: MapInfo, clip: Clip, *, threads: int = 1, script: Script | None = None
    ) -> AbstractContextManager[Drive]:
        """Start a clip. The data does not depend on ``threads``. ``script`` is passed only when there is one.

        A world that can draw on a GPU also takes ``device``, which is passed only when it is not "cpu".
        """

    def outline(self, map_info: MapInfo) -> list[np.ndarray]:
        """Return the lanes' centre lines, each (N, 2) in world metres, for drawing a route on."""
