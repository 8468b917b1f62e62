"""Read one clip from its shard."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from pydantic import ValidationError

from simgen.calibration.pixels import pixel_grid
from simgen.dataset.format import layout
from simgen.dataset.format.added_labels import IMU
from simgen.dataset.format.cameras import CAMERA_ARRAYS
from simgen.dataset.format.exposure import EXPOSURE_ARRAYS, Exposure
from simgen.dataset.format.header import Header
from simgen.dataset.format.imu import IMU_ARRAYS, Imu
from simgen.dataset.format.labels import LABELS, arrays_of
from simgen.dataset.format.layout import View
from simgen.dataset.format.warp import WARP_NAMES, Warp
from simgen.dataset.read import hub, representations
from simgen.dataset.read.hdf5 import StoredEvents, load_warp, open_file, pieces, read_attributes
from simgen.dataset.read.label_series import LabelSeries, find_added, open_added
from simgen.errors import DamagedDataError, InputError
from simgen.events import Events
from simgen.files.checksums import sha256_of, stated_sha256
from simgen.files.parsing import load_json, validation_message

Views = Iterable[View] | None

_GROUPS = ("events", "frames", "labels", "calibration", "cameras", "poses", "imu")
_LARGE_PIECE_EVENTS = 1 << 18
"""Calls to HDF5 are costly, so a typical window should need one for each column."""
_JSON_ATTRIBUTES = {
    "settings", "plan", "sources", "imported_from", "parent", "made_with", "rectification", "assets", "generated",
}  # fmt: skip


class Calibration(NamedTuple):
    """The cameras of an array."""

    intrinsics: np.ndarray
    """Camera matrices, float64 (rows, cols, 3, 3)."""
    offsets_m: np.ndarray
    """Each camera's position from the array's centre, float64 (rows, cols, 3)."""


class Poses(NamedTuple):
    """The rig's trajectory: its poses through a clip."""

    t_us: np.ndarray
    """The times in microseconds, int64 (M)."""
    world_from_rig: np.ndarray
    """float64 (M, 4, 4), from the array's centre in camera axes to a right-handed world with z up."""


class Shard:
    """One clip's file. It holds no open handle, so it needs no closing and can go to forked or spawned workers.

    Windows are half-open, in whole microseconds from the clip's start; ``end_us=None`` is the clip's end. ``views`` is
    a list of (u, v), and None means all views that have the data, row by row. K is the number of views. A wrong
    argument, or asking for what was not recorded, raises ``InputError``; damage raises ``DamagedDataError``.

    A rectified or sheared clip returns all data after that warp. ``raw()`` gives the data as the sensors saw it.
    """

    path: Path
    header: Header
    """The clip's name, split, size and duration."""
    attributes: dict[str, Any]
    """All of the file's attributes. Those stored as JSON, such as ``settings``, are decoded."""
    groups: dict[str, list[str]]
    """The format's groups that are present, each with the names in it."""
    event_views: list[View]
    """The views whose events were recorded, silent ones included."""
    frame_times_us: np.ndarray
    """int64 (N): the key frames' times. Where views have their own clocks, the times that all of them share."""
    frame_views: list[View]
    """The views that have frames."""
    label_names: list[str]
    """The labels in the shard itself, at its key frames. ``all_label_series`` also lists those added later."""
    label_views: list[View]
    """The views that have the labels in ``label_names``."""
    is_warped: bool
    """Whether the data that this object returns is rectified, sheared or masked."""

    def __init__(self, path: str | Path) -> None:
        self.path = hub.fetched(hub.local_path(path).absolute())
        if not self.path.is_file():
            reason = "a folder, not a shard; use open_dataset" if self.path.is_dir() else "no such file or folder"
            raise InputError(f"{path}: {reason}")
        if self.path.suffix != ".h5" and not h5py.is_hdf5(self.path):
            raise InputError(f"{path}: not a shard (an .h5 file) or a data set's folder")
        with open_file(self.path) as file:
            self.attributes = read_attributes(file)
            self.header = self._parse_header()
            for name in self.attributes.keys() & _JSON_ATTRIBUTES:
                self.attributes[name] = load_json(self.attributes[name])
            self.groups = {name: list(file[name]) for name in list(file) if name in _GROUPS}
            self.event_views = self._views_in("events")
            if self._has("frames", "rgb"):
                self.frame_views, self.frame_times_us = self.header.views, file["frames/t"][:]
            else:  # Each view has its own clock, as real cameras may.
                self.frame_views = self._views_in("frames")
                clocks = [file["frames"][layout.view_name(view)]["t"][:] for view in self.frame_views]
                self.frame_times_us = reduce(np.intersect1d, clocks) if clocks else np.empty(0, np.int64)
            self.label_names = [name for name in LABELS if self._has("labels", name)]
            self.label_views = [(u, v) for u, v in file["labels/views"][:].tolist()] if self.label_names else []
        self.is_warped = any(self._has("calibration", name) for name in WARP_NAMES)

    def __repr__(self) -> str:
        return f"Shard({str(self.path)!r})"

    @property
    def is_calibrated(self) -> bool:
        """Whether ``calibration()`` knows the cameras of the views that this object returns."""
        return self._has("calibration", "K") and (self.is_warped or not self._has("calibration", "rectify_map"))

    @property
    def is_generated(self) -> bool:
        """Whether a network or baseline made some of its views, which are then no truth to train on or score by."""
        return "generated" in self.attributes

    @property
    def shear_px(self) -> int:
        """The pixels per view step that shearing has added to every disparity."""
        return self.attributes.get("shear_px", 0)

    @cached_property
    def disparity_at_infinity_px(self) -> float:
        """The disparity of a point at infinity. At depth z it is ``f * baseline / z`` more.

        It is ``shear_px - f * baseline / focus_m``, read from the principal points, or without them ``shear_px``.
        """
        if not self._has("calibration", "K") or len(self.header.views) == 1:
            return float(self.shear_px)
        (intrinsics,) = self._read_whole("calibration", "K")
        steps_px = np.diff(intrinsics[..., 0, 2] if self.header.cols > 1 else intrinsics[..., 1, 2].T)
        # Rounding keeps a shear of whole pixels whole, and adding 0 turns -0 into 0.
        return round(-float(steps_px.mean()), 9) + 0.0

    @property
    def focus_px(self) -> float:
        """The pixels per view step that the rig's focus has taken from every disparity: ``f * baseline / focus_m``."""
        return self.shear_px - self.disparity_at_infinity_px

    @property
    def t_offset_us(self) -> int:
        """The clip's start on the clock of the recording that it came from."""
        return self.attributes.get("t_offset_us", 0)

    @property
    def plan(self) -> dict[str, Any]:
        """The values that were drawn for the clip, or for the one that it was sheared from. A recording has none."""
        return self.attributes.get("plan") or self.attributes.get("parent", {}).get("plan", {})

    @cached_property
    def sha256(self) -> str:
        """The file's SHA-256, from its checksum file or else computed."""
        return stated_sha256(self.path) or sha256_of(self.path)

    def raw(self) -> "Shard":
        """Return the same clip as its sensors saw it: not rectified, sheared or masked."""
        raw = copy.copy(self)
        raw.is_warped = False
        return raw

    def events(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> dict[View, np.ndarray]:
        """Return each view's events in tonic's layout: a structured array of x, y (int16), t (int64) and p (bool)."""
        chosen = self._choose_events(views)
        columns = self.event_columns(start_us, end_us, chosen)
        return {view: events.to_tonic() for view, events in zip(chosen, columns, strict=True)}

    def event_columns(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> Iterator[Events]:
        """Yield each view's events in turn, as four columns."""
        window, chosen = self._window(start_us, end_us), self._choose_events(views)
        with open_file(self.path) as file:
            for view, stored in zip(chosen, _stored_events(file, chosen), strict=True):
                yield self._read_events(stored, stored.rows(*window), view)

    def event_pieces(self, view: View, start_us: int = 0, end_us: int | None = None) -> Iterator[Events]:
        """Yield one view's events in order, in pieces of about a megabyte. A piece may be empty."""
        window, chosen = self._window(start_us, end_us), self._choose_events([view])
        with open_file(self.path) as file:
            (stored,) = _stored_events(file, chosen)
            for rows in pieces(stored.rows(*window)):
                yield self._read_events(stored, rows, chosen[0])

    def events_by_piece(
        self, start_us: int = 0, end_us: int | None = None, views: Views = None, *, times: bool = True
    ) -> Iterator[tuple[int, Events]]:
        """Yield each view's events in turn, in pieces of a few megabytes, each with its view's place among ``views``.

        Times are the slowest column to read. Without ``times``, every event has that of the window's start.
        """
        window, chosen = self._window(start_us, end_us), self._choose_events(views)
        with open_file(self.path) as file:
            for number, stored in enumerate(_stored_events(file, chosen)):
                rows = stored.rows(*window)
                for first in range(rows.start, rows.stop, _LARGE_PIECE_EVENTS):
                    piece = slice(first, min(first + _LARGE_PIECE_EVENTS, rows.stop))
                    yield number, self._read_events(stored, piece, chosen[number], None if times else window[0])

    def event_counts(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> np.ndarray:
        """Count each view's events, int64 (K). Only the index is read, unless the clip is warped."""
        window, chosen = self._window(start_us, end_us), self._choose_events(views)
        if self.is_warped:
            return np.array([self.count_maps(*window, [view]).sum() for view in chosen], np.int64)
        with open_file(self.path) as file:
            runs = [stored.rows(*window) for stored in _stored_events(file, chosen)]
        return np.array([rows.stop - rows.start for rows in runs], np.int64)

    def count_maps(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> np.ndarray:
        """Return event frames: each pixel's count, int32 (K, 2, H, W), with OFF in channel 0 and ON in channel 1."""
        window, chosen = self._window(start_us, end_us), self._choose_events(views)
        with open_file(self.path) as file:
            return self._count(_stored_events(file, chosen), chosen, window)

    def subpixel_count_maps(self, start_us: int = 0, end_us: int | None = None, views: Views = None) -> np.ndarray:
        """Return ``count_maps`` as float32, rectified bilinearly so that each event keeps its exact place."""
        chosen = self._choose_events(views)
        counts = self.raw().count_maps(start_us, end_us, chosen).astype(np.float32)
        for polarity in range(2):
            self._warped(counts[:, polarity], chosen, Warp.image)
        return counts

    def count_map_series(self, view: View, windows_us: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
        """Yield a view's count map (2, H, W) for each (start, end), faster than ``count_maps`` for nearby windows."""
        windows, chosen = [self._window(*window) for window in windows_us], self._choose_events([view])
        with open_file(self.path) as file:
            stored = list(_stored_events(file, chosen))
            for window in windows:
                yield self._count(stored, chosen, window)[0]

    def voxel_grids(
        self, start_us: int = 0, end_us: int | None = None, views: Views = None, *, bins: int = 5
    ) -> np.ndarray:
        """Return each view's voxel grid, float32 (K, bins, H, W).

        An event adds ``sign * max(0, 1 - |b - position|)`` to bin b of its pixel. ``sign`` is +1 for ON and -1 for OFF,
        and ``position = (bins - 1) * (t - start_us) / (end_us - start_us)``.
        """
        if not isinstance(bins, Integral) or bins < 1:
            raise InputError(f"bins must be a whole number from 1, not {bins!r}")
        window, chosen = self._window(start_us, end_us), self._choose_events(views)
        size = (int(bins), self.header.height, self.header.width)
        with open_file(self.path) as file:
            grids = np.stack(
                [representations.voxel_grid(stored, *window, *size) for stored in _stored_events(file, chosen)]
            )
        return self._warped(grids, chosen, Warp.planes)

    def rgb(self, frame: int, views: Views = None) -> np.ndarray:
        """Return key frame number ``frame``, uint8 (K, H, W, 3). Negative numbers count from the end.

        Grey frames come with three equal channels.
        """
        t_us = self.frame_times_us[self._frame(frame)]
        return self.nearest_rgb(t_us, views)

    def nearest_rgb(self, t_us: int, views: Views = None) -> np.ndarray:
        """Return each view's frame nearest to a time, uint8 (K, H, W, 3). Grey frames have three equal channels."""
        chosen = self.choose_views(views, self.frame_views, "key frames")
        images = np.empty((len(chosen), self.header.height, self.header.width, 3), np.uint8)
        with open_file(self.path) as file:
            whole = file["frames/rgb"] if self._has("frames", "rgb") else None
            for image, view in zip(images, chosen, strict=True):
                if whole is None:
                    own = file["frames"][layout.view_name(view)]
                    image[:] = np.atleast_3d(own["image"][np.abs(own["t"][:] - t_us).argmin()])
                else:
                    image[:] = whole[np.abs(self.frame_times_us - t_us).argmin(), *view]
        return self._warped(images, chosen, Warp.image)

    def view_frame_times_us(self, view: View) -> np.ndarray:
        """Return the times of all of one view's frames, int64 (N)."""
        (view,) = self.choose_views([view], self.frame_views, "key frames")
        if self._has("frames", "rgb"):
            return self.frame_times_us
        return self._read_whole("frames", f"{layout.view_name(view)}/t")[0]

    def light_field(self, frame: int) -> np.ndarray:
        """Return a key frame of the whole array, uint8 (rows, cols, H, W, 3)."""
        images = self.rgb(frame, self.header.views)
        return images.reshape(self.header.rows, self.header.cols, *images.shape[1:])

    def labels(self, name: str, frame: int, views: Views = None) -> np.ndarray:
        """Return a key frame's label, as ``LabelSeries.at`` does: (K, H, W) for ``depth``, (K, H, W, 2) for ``flow``.

        It is the shard's own label if that has the views, or else the slowest added one that has the key frame's time.
        """
        listed = self._series_with(name, views := _listed(views))
        t_us = self.frame_times_us[self._frame(frame)]
        for series in sorted(listed, key=lambda series: (series.path != self.path, len(series), -len(series.views))):
            if t_us in series.t_us:
                return series.at(series.nearest(t_us), views)
        raise InputError(f"{self.path}: has no {name} at the time of key frame {frame}; use label_series")

    def label_series(self, name: str, rate_hz: float | None = None, views: Views = None) -> LabelSeries:
        """Return a label with its times and views, whether ``run`` stored it or ``simgen label`` added it.

        Of the series that have the ``views``, this is the one at ``rate_hz``, or by default the one with most times.
        """
        listed = self._series_with(name, _listed(views))
        if not (fitting := [series for series in listed if rate_hz in (None, series.rate_hz)]):
            rates = " or ".join(sorted({f"{series.rate_hz:g} Hz" for series in listed if series.rate_hz}))
            raise InputError(f"{self.path}: has no {name} at {rate_hz!r} Hz, only at {rates or 'its key frames'}")
        return max(fitting, key=lambda series: (len(series), len(series.views)))

    def all_label_series(self) -> list[LabelSeries]:
        """Return every label that the clip has, at each of its rates: first the shard's own, then the added ones."""
        own = self.frame_times_us, self.label_views, self._own_rate_hz("frames"), self.path
        found = [LabelSeries(name, *own, self) for name in self.label_names]
        for path, added in find_added(self.path).items():
            held = added.times_us(self.header), added.views_in(self.header), added.rate_hz, path
            found += [LabelSeries(name, *held, self) for name in arrays_of([added.label]) if name in LABELS]
        return found

    def exposure(self, frame: int) -> Exposure | None:
        """Return how a key frame was exposed, or None if the clip does not say, as when its frames show instants."""
        frame = self._frame(frame)
        if not self._has("frames", "exposure_us"):
            return None
        with open_file(self.path) as file:
            return Exposure.from_rows(*(file["frames"][name][frame] for name in EXPOSURE_ARRAYS))

    def valid(self, views: Views = None) -> np.ndarray:
        """Return where views have data, bool (K, H, W). That is everywhere unless the clip is rectified or sheared."""
        chosen = self.choose_views(views, self.header.views, "pixels")
        if self.is_warped:
            return np.stack([load_warp(self.path, view).valid for view in chosen])
        return np.ones((len(chosen), self.header.height, self.header.width), bool)

    def rectify_map(self, view: View) -> np.ndarray:
        """Return each sensor pixel's position (x, y) in the rectified view, float32 (H, W, 2)."""
        (view,) = self.choose_views([view], self.header.views, "pixels")
        if not self._has("calibration", "rectify_map"):
            return pixel_grid(self.header.height, self.header.width)
        with open_file(self.path) as file:
            return file["calibration/rectify_map"][view]

    def calibration(self) -> Calibration:
        """Return the cameras of the views as this shard gives them, so after any rectification and shear."""
        if not self._has("calibration", "K"):
            raise InputError(f"{self.path}: has no calibration")
        if self._has("calibration", "rectify_map") and not self.is_warped:
            raise InputError(f"{self.path}: its calibration is that of the rectified or sheared views, not of raw()")
        return Calibration(*(array.copy() for array in self._calibration))

    @cached_property
    def _calibration(self) -> list[np.ndarray]:
        """Loaders ask for it with every sample, and reading it takes as long as reading 70,000 events."""
        return self._read_whole("calibration", "K", "offsets")

    def cameras(self) -> dict[str, np.ndarray]:
        """Return the true lenses, poses, thresholds and clocks of simulated real cameras, each (rows, cols, ...).

        These describe ``raw()``. The dict has only what differs from an ideal grid, so it is usually empty.
        """
        names = [name for name in CAMERA_ARRAYS if self._has("cameras", name)]
        return dict(zip(names, self._read_whole("cameras", *names), strict=True)) if names else {}

    def poses(self) -> Poses:
        """Return the rig's poses with their times. A simulated clip has one for each rendering step."""
        return Poses(*self._read_whole("poses", "t", "world_from_rig"))

    def imu(self, rate_hz: float | None = None) -> Imu:
        """Return an IMU's samples, from the run or from ``simgen label``: those at ``rate_hz``, or else the fastest."""
        paths = {added.rate_hz: path for path, added in find_added(self.path).items() if added.label == IMU}
        paths |= {self._own_rate_hz("imu") or 0.0: self.path} if "imu" in self.groups else {}
        if not paths:
            raise InputError(f"{self.path}: has no IMU; `simgen label --labels imu` adds one")
        if (path := paths.get(max(paths) if rate_hz is None else rate_hz)) is None:
            rates = " or ".join(f"{each:g} Hz" for each in sorted(paths))
            raise InputError(f"{self.path}: has no IMU at {rate_hz!r} Hz, only at {rates}")
        with open_file(path) if path == self.path else open_added(self, path) as file:
            return Imu(*(file["imu"][name][:] for name in IMU_ARRAYS))

    def frame_pose(self, frame: int) -> np.ndarray:
        """Return ``world_from_rig`` at a key frame, float64 (4, 4)."""
        t_us = self.frame_times_us[self._frame(frame)]
        (times_us,) = self._read_whole("poses", "t")
        with open_file(self.path) as file:
            return file["poses/world_from_rig"][np.flatnonzero(times_us == t_us)[0]]

    def _has(self, group: str, name: str) -> bool:
        return name in self.groups.get(group, [])

    def _own_rate_hz(self, section: str) -> float | None:
        return self.attributes.get("parent", self.attributes).get("settings", {}).get(section, {}).get("rate_hz")

    def _series_with(self, name: str, views: Views) -> list[LabelSeries]:
        """Return the series of one label that have these views, or raise ``InputError`` if there is none."""
        every = self.all_label_series()
        if not (named := [series for series in every if series.name == name]):
            names = ", ".join(dict.fromkeys(series.name for series in every))
            raise InputError(f"{self.path}: has no label {name!r}; it has {names or 'none'}")
        chosen = self.choose_views(views, max((series.views for series in named), key=len), "labels")
        return named if views is None else [series for series in named if set(chosen) <= set(series.views)]

    def _views_in(self, group: str) -> list[View]:
        return sorted(filter(None, map(layout.parse_view_name, self.groups.get(group, []))))

    def _warped(self, arrays: np.ndarray, views: list[View], move: Callable[..., np.ndarray]) -> np.ndarray:
        """Apply a method of ``Warp`` to each view's array, in place."""
        if self.is_warped:
            for array, view in zip(arrays, views, strict=True):
                array[:] = move(load_warp(self.path, view), array)
        return arrays

    def _read_events(self, stored: StoredEvents, rows: slice, view: View, all_at_us: int | None = None) -> Events:
        events = stored.read(rows, all_at_us)
        return load_warp(self.path, view).events(events) if self.is_warped else events

    def _count(self, stored: Iterable[StoredEvents], views: list[View], window: tuple[int, int]) -> np.ndarray:
        counts = np.empty((len(views), 2, self.header.height, self.header.width), np.int32)
        for view_counts, events in zip(counts, stored, strict=True):
            representations.fill_counts(view_counts, events, *window)
        return self._warped(counts, views, Warp.planes)

    def _parse_header(self) -> Header:
        if "format_version" not in self.attributes:
            raise InputError(f"{self.path}: an HDF5 file but not a shard, since it has no format_version")
        layout.check_version(self.attributes["format_version"], self.path)
        try:
            return Header.model_validate({"kind": None, **self.attributes})  # A stored shard has no default kind.
        except ValidationError as error:
            raise DamagedDataError(f"{self.path}: damaged (attribute {validation_message(error)})") from error

    def _read_whole(self, group: str, *names: str) -> list[np.ndarray]:
        if group not in self.groups:
            raise InputError(f"{self.path}: has no {group}")
        with open_file(self.path) as file:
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

    def _choose_events(self, views: Views) -> list[View]:
        return self.choose_views(views, self.event_views, "events")

    def choose_views(self, views: Views, present: list[View], what: str) -> list[View]:
        """Check a ``views`` argument against those ``present``, and return it as a list. Messages name ``what``."""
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


def _listed(views: Views) -> Views:
    """Make views that can be gone through twice."""
    return list(views) if isinstance(views, Iterator) else views


def _stored_events(file: h5py.File, views: list[View]) -> Iterator[StoredEvents]:
    """Open one view at a time, so that only one view's chunks are cached."""
    return (StoredEvents(file, view) for view in views)
