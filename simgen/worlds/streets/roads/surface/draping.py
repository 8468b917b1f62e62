"""Drape lanes, road markings and parking bays on to the triangles of the finished road surface."""

from dataclasses import replace

import numpy as np
import shapely

from simgen.render.mesh import MeshBuilder, cross, unit
from simgen.worlds.modelling.polylines import headings, resample, rightward
from simgen.worlds.streets.roads.network import Lane
from simgen.worlds.streets.roads.plan import Band, Stripe
from simgen.worlds.streets.roads.surface import materials
from simgen.worlds.streets.roads.surface.zones import LevelSurface

_PAINT_LIFT_M = 0.01
_PIECE_M = 3.0  # The longest quad of paint.
_DASH_PERIOD = 3  # A dashed line paints one piece in this many.
_REACH_M = 1.0  # A surface further above or below a point than this is another road.
_CHECKS = np.array(
    [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [2, 1, 1, 2], [1, 2, 2, 1], [3, 3, 0, 0], [0, 0, 3, 3]]
)
"""Weights of a quad's corners that give the points at which it must clear the road. The corners come first."""
_CHECKS = _CHECKS / _CHECKS.sum(axis=1, keepdims=True)


def road_height_m(surfaces: list[LevelSurface], points_m: np.ndarray) -> np.ndarray:
    """Return the height (...) of the carriageway just above or below points (..., 3), or NaN where there is none."""
    found_m = np.full(points_m.shape[:-1], np.nan)
    for surface in surfaces:
        zone, height_m = surface.field.sample(points_m[..., :2])
        on_road = (zone == Band.ROAD) & (np.abs(height_m - points_m[..., 2]) < _REACH_M)
        found_m = np.fmax(found_m, np.where(on_road, height_m, np.nan))
    return found_m


def draped_lanes(surfaces: list[LevelSurface], lanes: list[Lane]) -> tuple[Lane, ...]:
    """Return the lanes moved up or down on to the carriageway, wherever there is one."""
    points_m = np.vstack([lane.centre_m for lane in lanes])
    height_m = road_height_m(surfaces, points_m)
    points_m[:, 2] = np.where(np.isnan(height_m), points_m[:, 2], height_m)
    parts_m = np.split(points_m, np.cumsum([len(lane.centre_m) for lane in lanes])[:-1])
    return tuple(replace(lane, centre_m=centre_m) for lane, centre_m in zip(lanes, parts_m, strict=True))


def parking_poses(surfaces: list[LevelSurface], bays_m: list[np.ndarray]) -> np.ndarray:
    """Return the world-from-vehicle poses (P, 4, 4) of the bays that lie wholly on the carriageway."""
    ends_m = np.reshape(bays_m, (-1, 2, 3))
    right = unit(rightward(ends_m[:, 1] - ends_m[:, 0]))
    corners_m = ends_m[:, :, None] + np.array([[-1.0], [1.0]]) * right[:, None, None]
    corners_m[..., 2] = road_height_m(surfaces, corners_m)
    corners_m = corners_m[~np.isnan(corners_m).any(axis=(1, 2, 3))]
    ahead = unit((corners_m[:, 1] - corners_m[:, 0]).sum(axis=1))
    up = unit(cross(ahead, (corners_m[:, :, 0] - corners_m[:, :, 1]).sum(axis=1)))
    poses = np.tile(np.eye(4), (len(ahead), 1, 1))
    poses[:, :3] = np.stack([ahead, cross(up, ahead), up, corners_m.mean(axis=(1, 2))], axis=2)
    return poses


def add_paint(builder: MeshBuilder, surfaces: list[LevelSurface], stripes: list[Stripe]) -> None:
    """Add flat quads just above the road. Pieces that leave the road or overlap an earlier one are left out."""
    if not stripes:
        return
    pieces_m = [_quads(stripe) for stripe in stripes]
    yellow = np.repeat([stripe.yellow for stripe in stripes], [len(each) for each in pieces_m])
    checks_m = _CHECKS @ np.concatenate(pieces_m)
    checks_m[..., 2] = road_height_m(surfaces, checks_m)
    on_road = ~np.isnan(checks_m).any(axis=(1, 2))
    quads_m, yellow = _flat_above(checks_m[on_road]), yellow[on_road]
    clear = ~_overlapping(quads_m)
    builder.add(quads_m[clear & ~yellow], materials.WHITE_PAINT)
    builder.add(quads_m[clear & yellow], materials.YELLOW_PAINT)


def _quads(stripe: Stripe) -> np.ndarray:
    line_m = resample(stripe.line_m, step_m=_PIECE_M)
    widths_m = np.linspace(stripe.width_m, stripe.end_width_m or stripe.width_m, len(line_m))
    half_m = rightward(headings(line_m)) * widths_m[:, None] / 2
    right_m, left_m = line_m + half_m, line_m - half_m
    quads_m = np.stack([right_m[:-1], right_m[1:], left_m[1:], left_m[:-1]], axis=1)
    return quads_m[1::_DASH_PERIOD] if stripe.dashed else quads_m


def _flat_above(checks_m: np.ndarray) -> np.ndarray:
    """Return flat quads (Q, 4, 3) whose planes pass just above all their check points (Q, C, 3)."""
    normal = cross(checks_m[:, 2] - checks_m[:, 0], checks_m[:, 3] - checks_m[:, 1])
    gradient = -normal[:, None, :2] / np.maximum(normal[:, None, 2:], 1e-9)
    plane_m = ((checks_m - checks_m[:, :1])[..., :2] * gradient).sum(axis=-1)
    height_m = plane_m + (checks_m[..., 2] - plane_m).max(axis=1, keepdims=True) + _PAINT_LIFT_M
    return np.concatenate([checks_m[:, :4, :2], height_m[:, :4, None]], axis=-1)


def _overlapping(quads_m: np.ndarray) -> np.ndarray:
    """Return which quads (Q,) overlap an earlier one. The renderer would count the paint there twice."""
    middles_m = quads_m.mean(axis=1, keepdims=True)
    # Shrink the quads, so that neighbouring pieces of one line do not count as overlapping.
    shrunk = shapely.polygons((middles_m + 0.98 * (quads_m - middles_m))[..., :2])
    later, earlier = shapely.STRtree(shrunk).query(shrunk, "intersects")
    clash = (later > earlier) & (np.abs(middles_m[later, 0, 2] - middles_m[earlier, 0, 2]) < _REACH_M)
    return np.isin(np.arange(len(quads_m)), later[clash])
