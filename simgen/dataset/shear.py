"""Shear a clip by whole pixels, which adds the same disparity at every depth.

The events and images are copied as they are. The shear is stored as rectification maps, which the reader applies.
"""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simgen.calibration.pixels import on_sensor, pixel_grid
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View
from simgen.dataset.read.hdf5 import open_file
from simgen.dataset.read.regularity import require_grid
from simgen.dataset.read.shard import Shard
from simgen.dataset.write.collection import add_clip, derived_attributes
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError
from simgen.formatting import rig_text


class Area(NamedTuple):
    """The pixels ``image[top:bottom, left:right]``."""

    left: int
    top: int
    right: int
    bottom: int


def view_shift_px(header: Header, view: View, shear_px: int) -> tuple[int, int]:
    """Return how far a shear moves a view's picture, as (x, y). View (rows // 2, cols // 2) stays where it is."""
    return -shear_px * (view[1] - header.cols // 2), -shear_px * (view[0] - header.rows // 2)


def common_area(header: Header, shears_px: Iterable[int]) -> Area:
    """Return the area that every view of an unsheared clip still fills at each of these shears.

    Pass it to ``shear_shard`` as ``area`` to compare several shears on the same pixels.
    """
    shears_px = list(shears_px)
    shifts = np.array([view_shift_px(header, view, shear) for shear in (0, *shears_px) for view in header.views])
    area = Area(*shifts.max(axis=0).tolist(), *(shifts.min(axis=0) + np.array([header.width, header.height])).tolist())
    if area.left >= area.right or area.top >= area.bottom:
        size = rig_text(header.model_dump())
        raise InputError(f"{header.clip}: a shear of {max(shears_px, key=abs)} px leaves its {size} no common area")
    return area


def shear_shard(source: Shard, root: Path, shear_px: int, *, clip: str | None = None, area: Area | None = None) -> Path:
    """Add a ``derived`` clip to the folder ``root``, with ``shear_px`` more disparity than ``source``.

    The size stays the same. Only ``area`` is valid, by default the area that all views fill. The name defaults to the
    source's with ``_shear+N``. Returns the new shard's path.
    """
    if not isinstance(shear_px, Integral):
        raise InputError(f"a shard can be sheared by whole pixels only, not by {shear_px!r}")
    require_grid(source, "a shear")
    shear_px = int(shear_px)
    total_px = source.shear_px + shear_px
    area = area or common_area(source.header, [total_px])
    if not (0 <= area.left < area.right <= source.header.width and 0 <= area.top < area.bottom <= source.header.height):
        raise InputError(f"{source.path}: {area} is not an area of its views")
    clip = clip or f"{source.header.clip}_shear{shear_px:+d}"
    header = source.header.model_copy(update={"kind": "derived", "clip": clip})
    with add_clip(root, header, derived_attributes(source) | {"shear_px": total_px}) as writer:
        writer.copy_data(source.path)
        writer.set_cameras(source.cameras())
        if "K" in source.groups.get("calibration", []):
            intrinsics, offsets_m = source.calibration()
            for view in header.views:
                intrinsics[view][:2, 2] += view_shift_px(header, view, shear_px)
            writer.set_calibration(intrinsics, offsets_m)
        for view in header.views:
            _write_maps(writer, source, view, view_shift_px(header, view, shear_px), area)
    return writer.path


def _write_maps(writer: ShardWriter, source: Shard, view: View, shift_px: tuple[int, int], area: Area) -> None:
    grid, shift = pixel_grid(source.header.height, source.header.width), np.array(shift_px, np.float32)
    rectify_map = source.rectify_map(view)
    moves = rectify_map - grid
    # A pure translation extends beyond the frame, so a second shear can bring back pixels that the first pushed out.
    if (moves == moves[0, 0]).all():
        source_map = grid - moves[0, 0] - shift
    else:
        with open_file(source.path) as file:
            source_map = _shifted(file["calibration/source_map"][view], shift_px, np.nan)
    valid = np.zeros(grid.shape[:2], bool)
    valid[area.top : area.bottom, area.left : area.right] = True
    # The new area replaces an earlier shear's, but other masks stay. Generated views have no events outside theirs.
    if "shear_px" not in source.attributes or source.is_generated:
        valid &= _shifted(source.valid([view])[0], shift_px, False)
    writer.set_rectification(view, rectify_map + shift, source_map, valid & on_sensor(source_map))


def _shifted(image: np.ndarray, shift_px: tuple[int, int], fill: float) -> np.ndarray:
    (x, y), (height, width) = shift_px, image.shape[:2]
    moved = np.full_like(image, fill)
    if abs(x) < width and abs(y) < height:
        kept = image[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
        moved[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)] = kept
    return moved
