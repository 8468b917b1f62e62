"""Add a level's surface to the mesh: its zones, and the kerbs and retaining walls where it steps."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from simgen.render.materials import Material
from simgen.render.mesh import MeshBuilder, unit
from simgen.worlds.modelling.polylines import headings, rightward, stations_m
from simgen.worlds.streets.roads.plan import KERB_HEIGHT_M, Band
from simgen.worlds.streets.roads.surface import materials
from simgen.worlds.streets.roads.surface.height_field import NOWHERE, HeightField, vertex_directions
from simgen.worlds.streets.roads.surface.textures import SKEW_RAD
from simgen.worlds.streets.roads.surface.zones import LevelSurface

KERB_WIDTH_M = 0.16
_KERB_BATTER_M = 0.025  # How far a kerb's face leans back.
_KERB_FOOTING_M = 0.04  # How far a kerb reaches into the road, so that no crack shows.
_SMALLEST_STEP_M = 1e-4
_SKEW = np.array([[np.cos(SKEW_RAD), np.sin(SKEW_RAD)], [np.sin(SKEW_RAD), -np.cos(SKEW_RAD)]])


def add_triangles(
    builder: MeshBuilder, field: HeightField, chosen: np.ndarray, material: Material, plan_m: np.ndarray | None = None
) -> None:
    """Add the triangles that a mask (T,) selects. ``plan_m`` (C, 3, 2) is their texture coordinates in metres."""
    corners_m = field.corners_m[chosen]
    uv = (corners_m[..., :2] @ _SKEW if plan_m is None else plan_m) / material.tile_m
    # Whole repeats of the texture are taken off, to keep the coordinates precise in float32.
    builder.add(corners_m, material, uv - np.floor(uv[:, :1]), field.smooth_normals(chosen))


def add_surface(builder: MeshBuilder, surface: LevelSurface, kerbs_m: list[np.ndarray]) -> None:
    """Add all of a surface. Paving slabs are laid along the nearest of the lines ``kerbs_m``."""
    field = surface.field
    for zone, material in enumerate(surface.materials):
        chosen = field.zone == zone
        if chosen.any():
            plan_m = _along_kerbs(field.corners_m[chosen, :, :2], kerbs_m) if zone == Band.PAVEMENT else None
            add_triangles(builder, field, chosen, material, plan_m)
    zones, vertices, ends_m = field.borders()
    rise_m = ends_m[:, 0, :, 2] - ends_m[:, 1, :, 2]
    steps = (zones != NOWHERE).all(axis=1) & (rise_m.max(axis=1) > _SMALLEST_STEP_M)
    kerbs = steps & (zones[:, 1] == Band.ROAD) & np.isclose(rise_m, KERB_HEIGHT_M).all(axis=1)
    _add_kerbs(builder, vertices[kerbs], ends_m[kerbs, 0])
    walls_m = ends_m[steps & ~kerbs]
    concrete = replace(materials.RETAINING_WALL, surface=materials.KERB.surface)
    builder.add(np.concatenate([walls_m[:, 1], walls_m[:, 0, ::-1]], axis=1), concrete)


def _along_kerbs(corners_m: np.ndarray, kerbs_m: list[np.ndarray]) -> np.ndarray:
    """Return each corner's distance along and from the nearest kerb (T, 3, 2), for triangles (T, 3, 2)."""
    points_m = np.vstack(kerbs_m)[:, :2]
    along_m = np.concatenate([stations_m(kerb_m) for kerb_m in kerbs_m])
    heading = np.vstack([headings(kerb_m) for kerb_m in kerbs_m])[:, :2]
    tree = KDTree(points_m)

    def measured_from(nearest: np.ndarray) -> np.ndarray:
        offsets_m = corners_m - points_m[nearest]
        ahead_m, right_m = ((offsets_m * axis).sum(axis=-1) for axis in (heading[nearest], rightward(heading[nearest])))
        return np.stack([along_m[nearest] + ahead_m, right_m], axis=-1)

    bent_m = measured_from(tree.query(corners_m)[1])
    rigid_m = measured_from(tree.query(corners_m.mean(axis=1, keepdims=True))[1])
    # Where corners belong to different kerbs, or to both ends of a ring, bending would smear the texture.
    torn = np.abs(bent_m - rigid_m).max(axis=(1, 2), keepdims=True) > 1.5
    return np.where(torn, rigid_m, bent_m)


def _add_kerbs(builder: MeshBuilder, vertices: np.ndarray, tops_m: np.ndarray) -> None:
    """Add kerbstones on the road, flush with the upper edges (E, 2, 3) of a step that has the road on its right."""
    along_m = tops_m[:, 1] - tops_m[:, 0]
    outward = vertex_directions(vertices, unit(rightward(along_m)))
    nose_m = tops_m + (KERB_WIDTH_M - _KERB_BATTER_M) * outward
    foot_m = tops_m + KERB_WIDTH_M * outward - [0, 0, KERB_HEIGHT_M + _KERB_FOOTING_M]
    # Each edge gets a whole number of stones, so that joints fall at its ends. The texture is eight stones long.
    stones = np.maximum(np.rint(np.linalg.norm(along_m, axis=1)), 0.5)
    u = (vertices[:, :1] % 8 + stones[:, None] * [0, 1, 1, 0]) / 8
    for lower_m, upper_m, v in ((nose_m, tops_m, 0.04), (foot_m, nose_m, 0.06)):
        uv = np.stack([u, vertices[:, :1] % 7 / 8 + [v, v, v - 0.02, v - 0.02]], axis=-1)
        quads_m = np.concatenate([lower_m, upper_m[:, ::-1]], axis=1)
        builder.add(quads_m, materials.KERB, uv)
