"""Reading one clip."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from pydantic import ValidationError

from simgen.dataset import layout, tensors
from simgen.dataset.access import StoredEvents, open_file, read_attributes
from simgen.dataset.header import Header
from simgen.dataset.layout import View
from simgen.dataset.manifest import first_fault
from simgen.errors import DamagedDataError, InputError

Views = Iterable[View] | None

_GROUPS = ("events", "frames", "labels", "calibration", "poses")


class Calibration(NamedTuple):
    intrinsics: np.ndarray
    """Camera matrices, float64 (rows, cols, 3, 3)."""
    offsets_m: np.ndarray
    """Each camera's position from the array's centre, float64 (rows, cols, 3)."""


class Poses(NamedTuple):
    t_us: np.ndarray
    """int64 (M)."""
    world_from_rig: np.ndarray
    """float64 (M, 4, 4), from the array's centre in camera axes to a right-handed world with z up."""


class Shard:
    """One clip's file. It holds no open handle, so it needs no closing and can go to forked or spawned workers.

    Windows are half-open, in whole microseconds from the clip's start; ``end_us=None`` is the clip's end. ``views``
    is a list of (u, v), and None means all that have the data, row by row. A wrong argument, or asking for what was
    not recorded, raises ``InputError``; damage raises ``DamagedDataError``.
    """

    path: Path
    header: Header
    attributes: dict[str, Any]
    """All of them, with ``settings`` and ``plan`` decoded from JSON."""
    groups: dict[str, list[str]]
    """The format's groups that are present, each with the names in it."""
    event_views: list[View]
    """The views whose events were recorded, silent ones included."""
    frame_times_us: np.ndarray
    """int64 (N): the key frames' times."""
    label_names: list[str]
    label_views: list[View]

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        if not self.path.is_file():
            reason = "a folder, not a shard; use open_dataset" if self.path.is_dir() else "no such file or folder"
            raise InputError(f"{path}: {reason}")
        if self.path.suffix != ".h5" and not h5py.is_hdf5(self.path):
            raise InputError(f"{path}: not a shard (an .h5 file) or a data set's folder")
        with self._open() as file:
            self.attributes = read_attributes(file)
            self.header = self._parse_header()
            for name in self.attributes.keys() & {"settings", "plan"}:
                self.attributes[name] = json.loads(self.attributes[name])
            self.groups = {name: list(file[name]) for name in list(file) if name in _GROUPS}
            self.event_views = sorted(filter(None, map(layout.parse_view_name, self.groups.get("events", []))))
            self.frame_times_us = file["frames/t"][:] if self._has("frames", "rgb") else np.empty(0, np.int64)
            self.label_names = [name for name in layout.LABEL_DTYPES if self._has("labels", name)]
            self.label_views = [(u, v) for u, v in file["labels/views"][:].tolist()] if self.label_names else []

    def __repr__(self) -> str:
        return f"Shard({str(self.path)!r})"

    def events(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> dict[View, np.ndarray]:
        """Each view's events as tonic has them: a structured array of x, y (int16), t (int64) and p (bool)."""
        window, chosen = self._window(start_us, end_us), self._event_choice(views)
        with self._open() as file:
            arrays = [stored.read(stored.rows(*window)).to_tonic() for stored in _stored_events(file, chosen)]
        return dict(zip(chosen, arrays, strict=True))

    def event_counts(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> np.ndarray:
        """How many events each view has, int64 (K), found from the index."""
        window, chosen = self._window(start_us, end_us), self._event_choice(views)
        with self._open() as file:
            runs = [stored.rows(*window) for stored in _stored_events(file, chosen)]
        return np.array([rows.stop - rows.start for rows in runs], np.int64)

    def count_maps(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> np.ndarray:
        """Events per pixel, int32 (K, 2, H, W), with OFF in channel 0 and ON in channel 1."""
        window, chosen = self._window(start_us, end_us), self._event_choice(views)
        size = (self.header.height, self.header.width)
        with self._open() as file:
            return np.stack([tensors.count_map(stored, *window, *size) for stored in _stored_events(file, chosen)])

    def count_map_series(self, view: View, windows_us: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
        """One view's count map (2, H, W) for each (start, end). Nearby windows share chunks, so this is quicker."""
        windows, chosen = [self._window(*window) for window in windows_us], self._event_choice([view])
        with self._open() as file:
            (stored,) = _stored_events(file, chosen)
            for window in windows:
                yield tensors.count_map(stored, *window, self.header.height, self.header.width)

    def voxel_grids(
        self, start_us: int = 0, end_us: int | None = None, views: Views = None, *, bins: int = 5
    ) -> np.ndarray:
        """float32 (K, bins, H, W). An event adds ``sign * max(0, 1 - |b - position|)`` to bin b of its pixel.

        ``sign`` is +1 for ON and -1 for OFF; ``position = (bins - 1) * (t - start_us) / (end_us - start_us)``.
        """
        if not isinstance(bins, Integral) or bins < 1:
            raise InputError(f"bins must be a whole number from 1, not {bins!r}")
        window, chosen = self._window(start_us, end_us), self._event_choice(views)
        size = (int(bins), self.header.height, self.header.width)
        with self._open() as file:
            return np.stack([tensors.voxel_grid(stored, *window, *size) for stored in _stored_events(file, chosen)])

    def rgb(self, frame: int, views: Views = None) -> np.ndarray:
        """A key frame, uint8 (K, H, W, 3)."""
        frame, chosen = self._frame(frame), self._choose(views, self.header.views, "key frames")
        with self._open() as file:
            stored = file["frames/rgb"]
            return np.stack([stored[frame, u, v] for u, v in chosen])

    def light_field(self, frame: int) -> np.ndarray:
        """A key frame of the whole array, uint8 (rows, cols, H, W, 3)."""
        images = self.rgb(frame)
        return images.reshape(self.header.rows, self.header.cols, *images.shape[1:])

    def labels(self, name: str, frame: int, views: Views = None) -> np.ndarray:
        """A key frame's depth, semantic or instance (K, H, W), or flow (K, H, W, 2)."""
        if name not in self.label_names:
            raise InputError(f"{self.path}: has no label {name!r}; it has {', '.join(self.label_names) or 'none'}")
        frame, chosen = self._frame(frame), self._choose(views, self.label_views, "labels")
        with self._open() as file:
            stored = file["labels"][name]
            return np.stack([stored[frame, self.label_views.index(view)] for view in chosen])

    def calibration(self) -> Calibration:
        return Calibration(*self._read_whole("calibration", "K", "offsets"))

    def poses(self) -> Poses:
        """Every pose. A simulated clip has one for each rendering step."""
        return Poses(*self._read_whole("poses", "t", "world_from_rig"))

    def frame_pose(self, frame: int) -> np.ndarray:
        """``world_from_rig`` at a key frame, float64 (4, 4)."""
        t_us = self.frame_times_us[self._frame(frame)]
        (times_us,) = self._read_whole("poses", "t")
        with self._open() as file:
            return file["poses/world_from_rig"][np.flatnonzero(times_us == t_us)[0]]

    def _open(self) -> AbstractContextManager[h5py.File]:
        return open_file(self.path)

    def _has(self, group: str, name: str) -> bool:
        return name in self.groups.get(group, [])

    def _parse_header(self) -> Header:
        if "format_version" not in self.attributes:
            raise InputError(f"{self.path}: an HDF5 file but not a shard, since it has no format_version")
        layout.check_version(self.attributes["format_version"], self.path)
        try:
            return Header.model_validate({"kind": None, **self.attributes})
        except ValidationError as error:
            raise DamagedDataError(f"{self.path}: damaged (attribute {first_fault(error)})") from error

    def _read_whole(self, group: str, *names: str) -> list[np.ndarray]:
        if group not in self.groups:
            raise InputError(f"{self.path}: has no {group}")
        with self._open() as file:
            return [file[group][name][:] for name in names]

    def _window(self, start_us: int, end_us: int | None) -> tuple[int, int]:
        duration_us = self.header.duration_us
        end_us = duration_us if end_us is None else end_us
        if not (isinstance(start_us, Integral) and isinstance(end_us, Integral)):
            raise InputError(f"a window is in whole microseconds (int), not [{start_us!r}, {end_us!r})")
        if not 0 <= start_us <= end_us <= duration_us:
            raise InputError(f"{self.path}: [{start_us}, {end_us}) is not a window in the clip's [0, {duration_us}) us")
        return int(start_us), int(end_us)

    def _frame(self, frame: int) -> int:
        count = len(self.frame_times_us)
        if not isinstance(frame, Integral) or not -count <= frame < count:
            raise InputError(f"{self.path}: has no key frame {frame!r}; it has {count}, numbered from 0")
        return int(frame) % count

    def _event_choice(self, views: Views) -> list[View]:
        return self._choose(views, self.event_views, "events")

    def _choose(self, views: Views, present: list[View], what: str) -> list[View]:
        if self._has("calibration", "rectify_map") or self._has("calibration", "valid"):
            raise InputError(f"{self.path}: needs rectifying or masking, which this version of simgen cannot do")
        if not present:
            raise InputError(f"{self.path}: has no {what}")
        if views is None:
            return present
        asked = list(views) if isinstance(views, Iterable) else []
        if not asked or any(np.shape(view) != (2,) for view in asked):
            raise InputError(f"views must be a list of one or more (u, v), such as [(0, 0)], not {views!r}")
        for u, v in asked:
            if (u, v) not in present:
                span = f"{len(present)} views from {present[0]} to {present[-1]}"
                raise InputError(f"{self.path}: has no {what} for view ({u}, {v}); it has them for {span}")
        return [(int(u), int(v)) for u, v in asked]


def _stored_events(file: h5py.File, views: list[View]) -> Iterator[StoredEvents]:
    """One view at a time, so that only one view's chunks are cached."""
    return (StoredEvents(file["events"][layout.view_name(view)]) for view in views)
