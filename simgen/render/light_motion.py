"""Find the tiles that lamps change even where no surface moves: by their pools, halos, streaks and switches."""

import math
from typing import Any

import numpy as np

from simgen.compute.jit import kernel, subkernel
from simgen.render.box_motion import (
    Times,
    camera_of_grid,
    corner_motion_px,
    corner_of,
    is_behind,
    raise_tiles,
    raise_to_motion,
    store_in_rig,
    tiles_of,
    times_of,
)
from simgen.render.raster.records import NO_EMISSION, NO_SWITCH, SceneBuffers
from simgen.render.raster.tiles import tile_grid
from simgen.render.raster.vectors import Vector, add_scaled, column, dot, rotated, row, subtract, transformed, vector
from simgen.render.scene import ScenePoses
from simgen.rig import Rig

HALO_REACH_PX = 10.0
"""Beyond this, even the brightest halo changes slowly."""
POOL_EDGE_M = 0.5
"""The steepest part of a lamp's pool of light is about this wide."""
STREAK_LENGTH = 1.5
"""In the picture, a lamp's streak on the ground ends above the point this many of the lamp's distances under it."""

_BOX = np.dtype([("centre_m", "f8", 3), ("arms_m", "f8", (3, 3)), ("body", "i8"), ("switch", "i8"), ("kind", "i8")])
"""A box around one effect, in its body's axes. Its three ``arms_m`` run from its centre to the middles of its sides."""
_DISC, _POOL, _GLOWING_FACES = range(3)


class LightMotion:
    """Bounds each effect of a scene's lamps by a box, which counts even where something hides it."""

    def __init__(self, scene: SceneBuffers) -> None:
        self._has_streaks = bool(scene.clusters["mirrors"].any())
        emissions = scene.materials["emission"][scene.faces["material"]]
        emitting = np.flatnonzero(emissions != NO_EMISSION)
        pairs = np.column_stack([scene.faces["cluster"][emitting], scene.emissions["switch"][emissions[emitting]]])
        numbers, switches = np.unique(pairs[pairs[:, 1] != NO_SWITCH], axis=0).T
        clusters, lamps = scene.clusters[numbers], scene.spotlights
        discs, pools = lamps[lamps["radius_m"] > 0], lamps[lamps["reach_m"] > 0]
        # A pool's box holds the half sphere that its lamp lights.
        reach_m = (
            pools["axes"] / np.linalg.norm(pools["axes"], axis=-1, keepdims=True) * pools["reach_m"][:, None, None]
        )
        reach_m[:, 2] /= 2
        self._boxes = np.concatenate(
            [
                _boxes(
                    _DISC, discs["position_m"], discs["radius_m"][:, None, None] * np.eye(3), discs, discs["switch"]
                ),
                _boxes(_POOL, pools["position_m"] + reach_m[:, 2], reach_m, pools, pools["switch"]),
                _boxes(
                    _GLOWING_FACES, clusters["centre_m"], clusters["half_m"][..., None] * np.eye(3), clusters, switches
                ),
            ]
        )
        self._beams = np.ascontiguousarray(discs["axes"][:, 2], float)
        """The direction in which each disc shines. Discs are the first boxes."""

    def motion_px(self, rig: Rig, first: ScenePoses, last: ScenePoses, least_px: float) -> np.ndarray:
        """As ``shadow_motion_px``, for halos, and for the pools and streaks of lamps on moving bodies."""
        return self._table(rig, first, last, NO_SWITCH, float(least_px))

    def switched_tiles(self, rig: Rig, first: ScenePoses, last: ScenePoses, switch: int) -> np.ndarray:
        """1 for each tile that a switch may change between two poses, and else 0."""
        return self._table(rig, first, last, int(switch), 0.0)

    def _table(self, rig: Rig, first: ScenePoses, last: ScenePoses, switch: int, least_px: float) -> np.ndarray:
        table, is_on = np.zeros(tile_grid(rig), np.float32), np.maximum(first.switches, last.switches) > 0
        scene = self._boxes, self._beams, self._has_streaks, is_on
        _raise_to_lights(
            *scene, camera_of_grid(rig), times_of(first, last), switch, least_px, np.empty((2, 8, 3)), table
        )
        return table


def _boxes(
    kind: int, centres_m: np.ndarray, arms_m: np.ndarray, owners: np.ndarray, switches: np.ndarray
) -> np.ndarray:
    boxes = np.empty(len(owners), _BOX)
    for name, values in zip(_BOX.names or (), (centres_m, arms_m, owners["body"], switches, kind), strict=True):
        boxes[name] = values
    return boxes


@subkernel
def _faces_rig(disc: Any, beam: Vector, time: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether a lamp is before the cameras, and shines their way."""
    world_from_rig, pose = time[0], time[1][disc.body]
    lamp_m = subtract(transformed(pose, vector(disc.centre_m)), column(world_from_rig, 3))
    return dot(lamp_m, column(world_from_rig, 2)) > 0 and dot(rotated(pose, beam), lamp_m) < 0


@subkernel
def _place(box: Any, times: Times, ends_m: np.ndarray) -> None:
    for end in range(2):
        for corner in range(8):
            x, y, z = corner_of((1.0, 1.0, 1.0), corner)
            point_m = add_scaled(add_scaled(vector(box.centre_m), row(box.arms_m, 0), x), row(box.arms_m, 1), y)
            point_m = transformed(times[end][1][box.body], add_scaled(point_m, row(box.arms_m, 2), z))
            store_in_rig(times[end][0], point_m, ends_m[end, corner])


@subkernel
def _stretch_over_streak(ends_m: np.ndarray, world_from_rig: np.ndarray) -> None:
    """Move the lower corners of a disc's box downwards, over its reflection."""
    for end in range(2):
        for corner in range(0, 8, 2):
            point_m = vector(ends_m[end, corner])
            for axis in range(3):
                ends_m[end, corner, axis] -= STREAK_LENGTH * math.sqrt(dot(point_m, point_m)) * world_from_rig[2, axis]


@kernel
def _raise_to_lights(
    boxes: np.ndarray,
    beams: np.ndarray,
    has_streaks: bool,
    is_on: np.ndarray,
    cameras: np.ndarray,
    times: Times,
    switch: int,
    least_px: float,
    ends_m: np.ndarray,
    table: np.ndarray,
) -> None:
    """Mark the tiles of the boxes of a ``switch``, or with ``NO_SWITCH`` the motion of all that shine."""
    camera, is_switching = cameras[0], switch != NO_SWITCH
    for index in range(len(boxes)):
        box = boxes[index]
        is_disc = box.kind == _DISC
        if is_switching:
            counts = box.switch == switch
        else:
            counts = (is_disc or (box.kind == _POOL and box.body > 0)) and (
                box.switch == NO_SWITCH or is_on[box.switch]
            )
        if counts and is_disc and not (is_switching and has_streaks):
            beam = row(beams, index)
            counts = _faces_rig(box, beam, times[1]) or (not is_switching and _faces_rig(box, beam, times[0]))
        if counts and not is_disc:
            x_m, y_m, z_m = row(box.arms_m, 0), row(box.arms_m, 1), row(box.arms_m, 2)
            radius_m = math.sqrt(dot(x_m, x_m) + dot(y_m, y_m) + dot(z_m, z_m))
            counts = not is_behind(times, box.body, vector(box.centre_m), radius_m)
        if not counts:
            continue
        _place(box, times, ends_m)
        if not (is_disc or is_switching):
            raise_to_motion(table, camera, ends_m, POOL_EDGE_M, least_px)
            continue
        value = 1.0 if is_switching else corner_motion_px(camera, ends_m, 1, 0.0)
        if value >= least_px:
            if is_disc and has_streaks and (is_switching or box.body > 0):
                _stretch_over_streak(ends_m, times[1][0])
            raise_tiles(table, tiles_of(camera, ends_m, HALO_REACH_PX * (3 if is_switching else 1)), value)
