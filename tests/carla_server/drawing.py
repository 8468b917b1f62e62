"""A ray caster for boxes on a plane. A camera looks along its x axis, with y to the right and z up."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tests.carla_server.boxes import Boxes
from tests.carla_server.towns import CORNER_M, FIRST_STATIC_INSTANCE, KERB_M, LANE_M, PAVEMENT_M, Town

FAR_M, NEAR_M = 1000.0, 0.1
# Surfaces 0 to 4 are the sky, road lines, road, pavement and grass. The boxes follow.
_TAGS = [11, 24, 1, 2, 10]
_COLOURS = [(0.35, 0.48, 0.7), (0.55, 0.55, 0.5), (0.13, 0.13, 0.14), (0.3, 0.28, 0.25), (0.1, 0.2, 0.06)]
_BAND_M = 0.1
_BANDS = np.repeat(
    [1, 2, 1, 2, 3, 4],
    np.diff(np.round(np.array([0, 0.1, LANE_M - 0.1, LANE_M + 0.1, KERB_M, PAVEMENT_M, 11]) / _BAND_M)).astype(int),
)
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_EDGES = np.array([(a, b) for a in range(8) for b in range(a) if (a ^ b).bit_count() == 1]).T
_WAVES_RAD_M = np.float32([1.13, 2.71, 6.1, 14.3])[:, None, None, None]
_PAINT_AXES = np.array([[1, 1, 0], [0.2, -0.2, 1]])
_LAST_DRAWN = {}


class Scene(NamedTuple):
    town: Town | None  # None while no ground is loaded
    boxes: Boxes
    draw_distance_m: float = 0.0  # boxes beyond it are left out, unless it is 0


class Lens(NamedTuple):
    width: int
    height: int
    fov_deg: float

    @property
    def focal_px(self):
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    def rays(self):
        """(3, H, W): the direction through each pixel's middle, with x = 1, so that distance along it is depth."""
        rays = np.ones((3, self.height, self.width), np.float32)
        rays[1] = (np.arange(self.width) + 0.5 - self.width / 2) / self.focal_px
        rays[2] = (self.height / 2 - np.arange(self.height)[:, None] - 0.5) / self.focal_px
        return rays


class Hits(NamedTuple):
    depth_m: np.ndarray  # (H, W)
    surface: np.ndarray  # (H, W)
    paint_m: np.ndarray  # (2, H, W): texture coordinates, fixed to the surface


def _turn(rotation, rays):
    return (rotation.astype(np.float32) @ rays.reshape(3, -1)).reshape(-1, *rays.shape[1:])


def _ground(town, pose, rays):
    hits = Hits(np.full(rays.shape[1:], FAR_M, np.float32), np.zeros(rays.shape[1:], np.intp), np.zeros_like(rays[:2]))
    if town is None or (height_m := pose[2, 3] - town.altitude_m) <= 0:
        return hits
    directions = _turn(pose[:3, :3], rays)
    down = directions[2] < -height_m / FAR_M
    np.divide(np.float32(-height_m), directions[2], out=hits.depth_m, where=down)
    hits.paint_m[:] = (np.float32(pose[:2, 3] - town.centre)[:, None, None] + directions[:2] * hits.depth_m) * down
    beyond = np.maximum(abs(hits.paint_m) - np.float32(town.half_straights_m)[:, None, None], 0)
    off_centre_m = abs(np.sqrt(beyond[0] ** 2 + beyond[1] ** 2) - CORNER_M)
    hits.surface[:] = _BANDS.take((off_centre_m / _BAND_M).astype(np.intp), mode="clip") * down
    return hits


def _windows(seen, half_m, lens):
    """(N, 4): left, top, right and bottom of each box's picture, once it is cut at the near plane."""
    corners = (_CORNERS * half_m[:, None]) @ seen[:, :3, :3].transpose(0, 2, 1) + seen[:, None, :3, 3]
    start, end = corners[:, _EDGES[0]], corners[:, _EDGES[1]]
    share = (NEAR_M - start[..., :1]) / (end - start)[..., :1]
    points = np.concatenate([corners, start + share * (end - start)], axis=1)
    valid = np.concatenate([corners[..., :1] >= NEAR_M, (share > 0) & (share < 1)], axis=1)
    size = np.array([lens.width, lens.height])
    pixels = size / 2 + points[..., 1:] / points[..., :1] * [lens.focal_px, -lens.focal_px]
    low, high = np.where(valid, pixels, np.inf).min(axis=1), np.where(valid, pixels, -np.inf).max(axis=1)
    return np.hstack([low.clip(0, size), (high + 1).clip(0, size)]).astype(int)


@np.errstate(divide="ignore", invalid="ignore")
def cast(scene, pose, lens):
    """What each pixel's middle shows."""
    rays, boxes = lens.rays(), scene.boxes
    hits = _ground(scene.town, pose, rays)
    seen = np.linalg.inv(pose) @ boxes.pose
    windows = _windows(seen, boxes.half_m, lens)
    shown = np.flatnonzero((windows[:, :2] < windows[:, 2:]).all(axis=1))
    nearest_m = seen[:, 0, 3] - (abs(seen[:, 0, :3]) * boxes.half_m).sum(axis=1)
    for index in shown[np.argsort(nearest_m[shown])]:
        left, top, right, bottom = windows[index]
        window = np.s_[..., top:bottom, left:right]
        if min(hits.depth_m[window].max(), scene.draw_distance_m or FAR_M) < nearest_m[index]:
            continue
        to_box = seen[index, :3, :3].T
        eye, half_m = -to_box @ seen[index, :3, 3], boxes.half_m[index]
        directions = _turn(np.vstack([to_box, _PAINT_AXES @ to_box]), rays[window])
        low, high = np.float32([-half_m - eye, half_m - eye])[..., None, None] / directions[:3]
        enters, leaves = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
        hit = (enters > NEAR_M) & (enters < np.minimum(leaves, hits.depth_m[window]))
        paint_m = np.float32(_PAINT_AXES @ eye + 20 * half_m[0])[:, None, None] + directions[3:] * enters
        np.copyto(hits.depth_m[window], enters, where=hit)
        np.copyto(hits.surface[window], len(_TAGS) + index, where=hit)
        np.copyto(hits.paint_m[window], paint_m, where=hit)
    return hits


def radiance(scene, pose, lens):
    """As `_radiance`, but drawn once for cameras that see the same, in one tick or in a scene that stands still."""
    boxes = scene.boxes
    key = scene.town, scene.draw_distance_m, lens, *(each.tobytes() for each in (pose, boxes.pose, boxes.colour))
    if key not in _LAST_DRAWN:
        _LAST_DRAWN.clear()
        _LAST_DRAWN[key] = _radiance(scene, pose, lens)
    return _LAST_DRAWN[key]


def _radiance(scene, pose, lens):
    """(H, W, 3) linear RGB, from four samples a pixel. Texture too fine for a pixel fades out."""
    hits = cast(scene, pose, Lens(2 * lens.width, 2 * lens.height, lens.fov_deg))
    quarters = [np.s_[..., row::2, column::2] for row in (0, 1) for column in (0, 1)]
    colours = np.float32(np.vstack([_COLOURS, scene.boxes.colour])) / 4
    colour = sum(colours.take(hits.surface[quarter], axis=0) for quarter in quarters)
    a, b, c, d = (hits.paint_m[quarter] for quarter in quarters)
    blur_m2 = (a - d) ** 2 + (b - c) ** 2
    waves = np.sin(_WAVES_RAD_M * ((a + b + c + d) / 4)) * np.exp(np.maximum(-(_WAVES_RAD_M**2) * blur_m2, -20))
    across, along = waves.sum(axis=0)
    return colour * np.exp(0.2 * (across + along) + 0.25 * (waves[:, 0] * waves[::-1, 1]).sum(axis=0))[..., None]


def tags(scene, hits):
    return np.concatenate([_TAGS, scene.boxes.tag]).astype(np.uint8)[hits.surface]


def instances(scene, hits):
    """As on a real server, the road and the buildings have numbers too. Only the sky has none."""
    ground = FIRST_STATIC_INSTANCE - np.arange(1, len(_TAGS))
    return np.concatenate([[0], ground, scene.boxes.instance]).astype(np.uint16)[hits.surface]


def screen_motion(scene, hits, pose, pose_before, lens):
    """(H, W, 2): how far each pixel's point has come since the last tick, right and up, in half picture sizes."""
    moves = np.concatenate([[np.eye(4)] * len(_TAGS), scene.boxes.pose_before @ np.linalg.inv(scene.boxes.pose)])
    back = (np.linalg.inv(pose_before) @ moves @ pose)[hits.surface, :3]
    rays = np.moveaxis(lens.rays(), 0, -1)
    before = np.einsum("hwij,hwj->hwi", back[..., :3], rays * hits.depth_m[..., None]) + back[..., 3]
    return (rays[..., 1:] - before[..., 1:] / before[..., :1]) * lens.focal_px * 2 / [lens.width, lens.height]
