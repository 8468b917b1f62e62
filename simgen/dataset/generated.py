"""The shard of a clip whose views were generated from the four corners of another: its geometry, clock and origin."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from simgen.dataset.format import layout
from simgen.dataset.format.layout import View
from simgen.dataset.read.regularity import require_grid
from simgen.dataset.read.shard import Poses, Shard
from simgen.dataset.write.collection import add_clip, check_can_add, derived_attributes
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError

_OF_THE_WHOLE_SOURCE = (
    "steps", "steps_at_max_rate", "max_motion_px", "script_actions", "script_unmet", "script_finished",
)  # fmt: skip
"""Attributes that are not true of a part of the source, or of views that it never had."""


class GeneratedClip:
    """A ``derived`` clip of ``side`` x ``side`` views that is about to be added to the folder ``root``.

    It shares its corners with ``source``, and covers that clip's ``span_us``. ``generated`` says what makes its views,
    and becomes the attribute of that name. Whatever stands in the way raises ``InputError`` here.
    """

    def __init__(
        self, source: Shard, root: Path, side: int, span_us: tuple[int, int], generated: Mapping[str, Any]
    ) -> None:
        require_grid(source, "generating views")
        self.source, self._root, self._span_us = source, root, span_us
        start_us, end_us = span_us
        changes = {"kind": "derived", "clip": f"{source.header.clip}_generated", "duration_us": end_us - start_us}
        self.header = source.header.model_copy(update=changes | {"rows": side, "cols": side})
        self.corners: dict[View, View] = {
            (u * (side - 1), v * (side - 1)): (u * (source.header.rows - 1), v * (source.header.cols - 1))
            for u, v in np.ndindex(2, 2)
        }
        """Each corner's view in the source, row by row."""
        self._attributes = self._inherited() | {"generated": dict(generated)}
        self.path = layout.shard_path(
            root, self.header.split, source.attributes.get("map", "derived"), self.header.clip
        )
        if not self.is_written():
            check_can_add(root, self.header.clip)

    def is_written(self) -> bool:
        """Return whether the folder has this very clip already."""
        if not self.path.is_file():
            return False
        found = Shard(self.path)
        return (
            found.header == self.header
            and found.attributes.get("parent", {}).get("sha256") == self.source.sha256
            and all(found.attributes.get(name) == self._attributes[name] for name in ("generated", "t_offset_us"))
        )

    def valid(self) -> np.ndarray:
        """Return where the views have data, bool (side, side, H, W). A new view has it where all four corners do."""
        corners = self.source.valid(self.corners.values())
        valid = np.tile(corners.all(axis=0), (self.header.rows, self.header.cols, 1, 1))
        valid[tuple(np.transpose(list(self.corners)))] = corners
        return valid

    @contextmanager
    def open(self) -> Iterator[ShardWriter]:
        """Yield a writer that lacks only the events. They must be rectified already, and on the new clip's clock."""
        source, (start_us, end_us) = self.source, self._span_us
        with add_clip(self._root, self.header, self._attributes, self.header.views) as writer:
            if source.is_calibrated:
                writer.set_calibration(*(_between_corners(array, self.header.rows) for array in source.calibration()))
            if not (valid := self.valid()).all():
                writer.set_valid(valid)
            if "poses" in source.groups:
                for t_us, pose in zip(*_poses_within(source.poses(), start_us, end_us), strict=True):
                    writer.add_pose(t_us - start_us, pose)
            if "imu" in source.groups and len((imu := source.imu().between(start_us, end_us)).t_us):
                writer.add_imu(imu._replace(t_us=imu.t_us - start_us))
            yield writer

    def _inherited(self) -> dict[str, Any]:
        source, start_us = self.source, self._span_us[0]
        kept = derived_attributes(source)
        kept["parent"] |= {name: kept.pop(name) for name in ("rectification", "made_with") if name in kept}
        kept = {name: value for name, value in kept.items() if name not in _OF_THE_WHOLE_SOURCE}
        kept["t_offset_us"] = source.t_offset_us + start_us
        if "flicker_peak_us" in kept:
            kept["flicker_peak_us"] -= start_us
        steps = {(count - 1) / (self.header.cols - 1) for count in (source.header.rows, source.header.cols)}
        if "baseline_m" in kept:
            kept["baseline_m"] *= max(steps)
        if source.shear_px:
            kept["shear_px"] = round(shear_px := source.shear_px * max(steps))
            if len(steps) > 1 or not math.isclose(shear_px, kept["shear_px"]):
                raise InputError(
                    f"{source.path}: its shear is no whole number of pixels between {self.header.rows}x"
                    f"{self.header.cols} views; generate them from the unsheared clip, and shear the result"
                )
        return kept


def _between_corners(array: np.ndarray, side: int) -> np.ndarray:
    """Interpolate an array (rows, cols, ...) bilinearly from its corners to (side, side, ...)."""
    top, bottom = np.linspace(array[[0, -1], 0], array[[0, -1], -1], side, axis=1)
    return np.linspace(top, bottom, side)


def _poses_within(poses: Poses, start_us: int, end_us: int) -> Poses:
    """Cut a trajectory. An end that falls between two poses is interpolated, so that every event lies between two."""
    known_us, known = poses
    inside = (start_us <= known_us) & (known_us <= end_us)
    by_time = dict(zip(known_us[inside].tolist(), known[inside], strict=True))
    for t_us in {start_us, end_us} - by_time.keys():
        if 0 < (after := int(np.searchsorted(known_us, t_us))) < len(known_us):
            pair_us, pair = known_us[after - 1 : after + 1], known[after - 1 : after + 1]
            by_time[t_us] = pose = pair[0] + (pair[1] - pair[0]) * (t_us - pair_us[0]) / (pair_us[1] - pair_us[0])
            pose[:3, :3] = Slerp(pair_us, Rotation.from_matrix(pair[:, :3, :3]))(t_us).as_matrix()
    return Poses(np.array(sorted(by_time), np.int64), np.array([by_time[t_us] for t_us in sorted(by_time)]))
