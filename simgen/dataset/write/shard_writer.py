"""Write one clip to its shard while the clip is being made."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from simgen.dataset.format import layout, rules
from simgen.dataset.format.cameras import cameras_fault
from simgen.dataset.format.exposure import EXPOSURE_ARRAYS, Exposure
from simgen.dataset.format.header import Header
from simgen.dataset.format.imu import Imu
from simgen.dataset.format.layout import View
from simgen.dataset.read.hdf5 import open_file
from simgen.dataset.write import hdf5
from simgen.dataset.write.appendable_arrays import BYTE_PLANES, AppendableTable, ImageSeries
from simgen.dataset.write.compression_queue import CompressionQueue
from simgen.dataset.write.events_and_poses import SMALL_BUFFER_ROWS, TIMES, EventWriter, PoseWriter
from simgen.dataset.write.imu import ImuWriter
from simgen.dataset.write.labels import LabelWriter
from simgen.errors import InputError
from simgen.events import Events
from simgen.files.atomic import temporary_beside
from simgen.files.checksums import commit_with_checksum, refuse_existing

_LARGEST_BUFFER_EVENTS = 1 << 16
_BUFFERED_EVENTS = 10_000_000
"""The most events that are held, over all views: 130 MB."""
_USUAL_EVENT_BYTES = 3.0
"""An estimate of the stored size of an event, used until some events have been compressed."""
_MIXED_FRAMES = "a clip has key frames of the whole array or frames per view, not both"
OWN_ATTRIBUTES = {"format_version", "event_count", "event_bytes", *Header.model_fields}


class ShardWriter:
    """Writes a clip to a temporary file, which becomes the shard when the ``with`` block ends without an error.

    Only what is added is stored, except that each of ``event_views`` gets its group even if it stays silent. Arrays are
    copied as they are added, and compressed on ``threads`` other threads; the file's bytes do not depend on their
    number. Data that breaks the format raises ``InputError``, and a failed write ``OSError``, from that call, a later
    one or the end of the block. ``committing`` is called with the finished temporary file, and the file is renamed
    inside the context that it returns.
    """

    def __init__(
        self,
        path: Path,
        header: Header,
        attributes: Mapping[str, Any] | None = None,
        event_views: Iterable[View] = (),
        threads: int = 1,
        committing: Callable[[Path], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.path, self.header = path, header
        self.event_count = 0
        self._first_attributes = attributes or {}
        self._event_views = list(event_views)
        self._queue, self._threads = CompressionQueue(threads), threads
        self._committing = committing
        self._last_frame_us = -1
        self._poses: PoseWriter | None = None
        self._imu: ImuWriter | None = None
        self._exposures: AppendableTable | None = None
        self._frame_times: dict[str, AppendableTable] = {}
        self._images: dict[str, ImageSeries] = {}
        self._last_view_frame_us: dict[View, int] = {}
        self._rectified_views: set[View] = set()

    def __enter__(self) -> Self:
        self._refuse("events", rules.views_fault(self._event_views, self.header))
        refuse_existing(self.path)
        with hdf5.writing_hdf5(self.path):
            self._temporary = temporary_beside(self.path)
            try:
                self._file = hdf5.create_shard_file(self._temporary, len(self._event_views))
                version = {"format_version": layout.FORMAT_VERSION}
                hdf5.write_attributes(self._file, version | self.header.model_dump())
                self.set_attributes(self._first_attributes)
                self._events = self._open_event_writers()
                self._labels = LabelWriter(self._file, self._queue, self.header, self._refuse)
            except BaseException:
                self._discard()
                raise
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            with hdf5.writing_hdf5(self.path):
                if error:  # Raised here, so that a failed write inside the block is reported with the shard's name.
                    raise error
                self._finish()
                self._file.close()
                with self._committing(self._temporary):
                    commit_with_checksum(self._temporary, self.path)
        finally:
            self._discard()

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        """Add or replace attributes at any time: numbers, text, or dicts and lists, which are stored as JSON."""
        if taken := sorted(OWN_ATTRIBUTES & attributes.keys()):
            self._refuse("attributes", f"{', '.join(taken)} cannot be set")
        self._queue.drain()
        hdf5.write_attributes(self._file, attributes)

    def set_calibration(self, intrinsics: np.ndarray, offsets_m: np.ndarray) -> None:
        """Store camera matrices, float64 (rows, cols, 3, 3), and offsets from the centre, float64 (rows, cols, 3)."""
        grid = (self.header.rows, self.header.cols)
        self._queue.drain()
        for name, array, shape in (("K", intrinsics, (*grid, 3, 3)), ("offsets", offsets_m, (*grid, 3))):
            self._require(f"calibration/{name}", array, np.dtype("f8"), shape)
            self._refuse(f"calibration/{name}", None if np.isfinite(array).all() else "must be finite")
            hdf5.write_array(self._file, f"calibration/{name}", array)

    def set_cameras(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Store arrays of the group ``cameras``, each (rows, cols, ...)."""
        self._refuse("cameras", cameras_fault(arrays, self.header))
        self._queue.drain()
        for name, array in arrays.items():
            hdf5.write_array(self._file, f"cameras/{name}", array)

    def set_rectification(self, view: View, rectify_map: np.ndarray, source_map: np.ndarray, valid: np.ndarray) -> None:
        """Store the maps by which the reader warps a view's data. If one view has them, every view needs them.

        ``rectify_map`` is each sensor pixel's (x, y) in the view, and ``source_map`` each of the view's pixels' (x, y)
        on the sensor, both float32 (H, W, 2). ``valid`` is the view's area with data, bool (H, W).
        """
        header, size = self.header, (self.header.height, self.header.width)
        self._refuse("calibration", rules.views_fault([view], header))
        self._require("calibration/rectify_map", rectify_map, np.dtype("f4"), (*size, 2))
        self._require("calibration/source_map", source_map, np.dtype("f4"), (*size, 2))
        self._require("calibration/valid", valid, np.dtype(bool), size)
        self._refuse("calibration", rules.map_fault(rectify_map, source_map, valid))
        self._queue.drain()
        for name, image in (("rectify_map", rectify_map), ("source_map", source_map), ("valid", valid.astype("u1"))):
            hdf5.write_view_image(self._file, f"calibration/{name}", (header.rows, header.cols), view, image)
        self._rectified_views.add(view)

    def set_valid(self, valid: np.ndarray) -> None:
        """Store where views that need no warping have data, bool (rows, cols, H, W)."""
        header, grid = self.header, (self.header.rows, self.header.cols)
        self._require("calibration/valid", valid, np.dtype(bool), (*grid, header.height, header.width))
        self._queue.drain()
        for view in header.views:
            hdf5.write_view_image(self._file, "calibration/valid", grid, view, valid[view].astype("u1"))

    def copy_data(self, shard: Path) -> None:
        """Take the events, frames, labels, poses and IMU of a shard with the same rig and length, without decoding.

        Each chunk brings its checksum along, so damage in the source is still found when the copy is read.
        """
        self._queue.drain()
        with open_file(shard) as source:
            groups = [name for name in list(source) if name in ("events", "frames", "labels", "poses", "imu")]
            totals = {name: source.attrs[name] for name in list(source.attrs) if name in ("event_count", "event_bytes")}
            with hdf5.writing_hdf5(self.path):  # Otherwise a failed write would be reported as a damaged source.
                for name in groups:
                    hdf5.copy_stored(source[name], self._file)
        hdf5.write_attributes(self._file, totals)

    def add_events(self, view: View, events: Events) -> None:
        """Append events to one of ``event_views``. They may not be earlier than that view's last."""
        if view not in self._events:
            self._refuse(_event_group(view), "is not among the writer's event_views")
        self._events[view].append(events)
        self.event_count += len(events)

    def add_pose(self, t_us: int, world_from_rig: np.ndarray) -> None:
        """Append a pose, float64 (4, 4). If a clip has any, each key frame needs one at its time."""
        self._require("poses/world_from_rig", world_from_rig, np.dtype("f8"), (4, 4))
        self._poses = self._poses or PoseWriter(self._file, self._queue, self.header, self._refuse)
        self._poses.append(t_us, world_from_rig)

    def add_imu(self, imu: Imu) -> None:
        """Append an IMU's samples."""
        self._imu = self._imu or ImuWriter(self._file, self._queue, self.header, self._refuse)
        self._imu.append(imu)

    def add_key_frame(
        self,
        t_us: int,
        rgb: np.ndarray,
        labels: Mapping[str, np.ndarray] | None = None,
        label_views: np.ndarray | None = None,
        exposure: Exposure | None = None,
    ) -> None:
        """Append uint8 (rows, cols, H, W, 3), with labels (K, H, W[, 2]) for ``label_views`` (K, 2), by default all.

        Every key frame must have the same labels for the same views, and all or none have an ``exposure``.
        """
        header, labels = self.header, labels or {}
        views = header.views if label_views is None else [(int(u), int(v)) for u, v in label_views]
        self._refuse("frames", _MIXED_FRAMES if self._last_view_frame_us else None)
        self._refuse("frames", rules.time_fault(np.array([t_us]), header, self._last_frame_us))
        self._require("frames/rgb", rgb, np.dtype("u1"), (header.rows, header.cols, header.height, header.width, 3))
        if self._last_frame_us < 0:
            self._refuse("frames", rules.first_frame_fault(t_us, header))
        elif bool(exposure) != bool(self._exposures):
            self._refuse("frames", "every key frame must have an exposure, or none")
        if exposure:
            self._refuse("frames", exposure.fault(t_us))
            columns = {f"frames/{name}": (row, BYTE_PLANES) for name, row in EXPOSURE_ARRAYS.items()}
            self._exposures = self._exposures or AppendableTable(self._file, self._queue, columns, SMALL_BUFFER_ROWS)
            self._exposures.append(*exposure.rows())
        self._append_time("frames/t", t_us)
        self._append_images("frames/rgb", rgb, view_axes=2)
        self._labels.append(labels, views)
        self._last_frame_us = t_us

    def add_view_frame(self, view: View, t_us: int, image: np.ndarray) -> None:
        """Append a frame on one view's own clock: uint8 (H, W) or RGB (H, W, 3), like that view's earlier ones."""
        header, group = self.header, f"frames/{layout.view_name(view)}"
        self._refuse("frames", _MIXED_FRAMES if self._last_frame_us >= 0 else rules.views_fault([view], header))
        self._refuse(group, rules.time_fault(np.array([t_us]), header, self._last_view_frame_us.get(view, -1)))
        axes = len(self._images[f"{group}/image"].shape) if view in self._last_view_frame_us else max(image.ndim, 2)
        self._require(f"{group}/image", image, np.dtype("u1"), (header.height, header.width, 3)[:axes])
        self._append_time(f"{group}/t", t_us)
        self._append_images(f"{group}/image", image, view_axes=0)
        self._last_view_frame_us[view] = t_us

    def stored_bytes_each(self) -> tuple[float, float]:
        """Return the bytes that a key frame with its labels, and an event, have taken in the file so far."""
        self._queue.drain()
        file = self._file
        key_frame_bytes = sum(hdf5.stored_bytes(file[name]) for name in ("frames", "labels") if name in file)
        key_frames = len(file["frames/rgb"]) if "frames/rgb" in file else 1
        views = [view for view in file.get("events", {}).values() if "t" in view]
        events = sum(len(view["t"]) for view in views)  # Events that are still in a buffer do not count.
        event_bytes = sum(map(hdf5.stored_bytes, views)) / events if events else _USUAL_EVENT_BYTES
        return key_frame_bytes / key_frames, event_bytes

    def _open_event_writers(self) -> dict[View, EventWriter]:
        """Give each view enough buffers for all views together to keep the compressing threads busy."""
        views = max(len(self._event_views), 1)
        buffers = 1 + -(-self._threads // views)
        share = _BUFFERED_EVENTS // (2 * views)
        # A power of two, so that a buffer holds whole chunks.
        events = min(_LARGEST_BUFFER_EVENTS, 1 << (share.bit_length() - 1))
        writer = partial(EventWriter, self._file, self._queue, self.header, self._refuse)
        return {view: writer(_event_group(view), events, buffers) for view in self._event_views}

    def _append_time(self, name: str, t_us: int) -> None:
        if name not in self._frame_times:
            self._frame_times[name] = AppendableTable(self._file, self._queue, {name: TIMES}, SMALL_BUFFER_ROWS)
        self._frame_times[name].append(np.array([t_us]))

    def _append_images(self, name: str, images: np.ndarray, view_axes: int) -> None:
        if name not in self._images:
            self._images[name] = ImageSeries(self._file, self._queue, name, images, view_axes)
        self._images[name].append(images)

    def _finish(self) -> None:
        if 0 < len(self._rectified_views) < len(self.header.views):
            self._refuse("calibration", "every view needs its rectification")
        tables = [*self._frame_times.values(), self._exposures, *self._events.values(), self._poses, self._imu]
        for part in filter(None, tables):
            part.finish()
        self._labels.finish()
        self._queue.drain()
        if self._poses and "frames/t" in self._frame_times:
            self._refuse("poses", rules.unposed_fault(self._file["frames/t"][:], self._file["poses/t"][:]))
        if self._events:
            event_bytes = hdf5.stored_bytes(self._file["events"])
            hdf5.write_attributes(self._file, {"event_count": self.event_count, "event_bytes": event_bytes})

    def _discard(self) -> None:
        # Delete before closing, since closing a file after a failed write can crash HDF5.
        self._temporary.unlink(missing_ok=True)
        self._queue.close()
        if hasattr(self, "_file"):
            hdf5.close_failed(self._file)

    def _require(self, name: str, array: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self._refuse(name, rules.array_fault(array, dtype, shape))

    def _refuse(self, name: str, fault: str | None) -> None:
        if fault:
            raise InputError(f"{self.path}: {name}: {fault}")


def _event_group(view: View) -> str:
    return f"events/{layout.view_name(view)}"
