"""Measures a finished mesh by casting rays at its faces, without the help of the code that built it."""

from itertools import pairwise

import numpy as np
import shapely

from simgen.render.mesh import area_vectors_m2
from simgen.semantics import Semantic

HEADROOM_M = 4.3


def semantics(mesh):
    return np.array([material.semantic for material in mesh.materials])[mesh.material]


def plumb(mesh, points_m):
    """Every face above or below each point: the point's index, the face's height over it, and the face's class."""
    corners_m = mesh.corners_m.astype(float)
    areas = area_vectors_m2(corners_m)
    faces = np.flatnonzero(np.abs(areas[:, 2]) > 1e-7)
    tree = shapely.STRtree(shapely.points(points_m[:, :2]))
    face, point = tree.query(shapely.polygons(corners_m[faces, :, :2]), "intersects")
    face = faces[face]
    rise_m = (areas[face] * (corners_m[face, 0] - points_m[point])).sum(axis=1) / areas[face, 2]
    return point, rise_m, semantics(mesh)[face]


def on(mesh, points_m, classes, tolerance_m=0.03):
    """Which points lie on a face of these classes, and which have nothing in the headroom above them."""
    point, rise_m, semantic = plumb(mesh, points_m)
    everyone = np.arange(len(points_m))
    resting = np.isin(everyone, point[np.isin(semantic, classes) & (np.abs(rise_m) < tolerance_m)])
    blocking = (rise_m > tolerance_m) & (rise_m < HEADROOM_M) & (semantic != Semantic.ROAD_LINE)
    return resting, ~np.isin(everyone, point[blocking])


def lane_points_m(network):
    return np.vstack([lane.centre_m for lane in network.lanes])


def assert_drivable(ground, network, tolerance_m=0.03):
    points_m = lane_points_m(network)
    resting, free = on(ground.mesh, points_m, [Semantic.ROAD], tolerance_m)
    assert resting.all(), points_m[~resting]
    assert free.all(), points_m[~free]


def assert_continuous(network, sharpest_rad):
    for lane in network.lanes:
        steps_m = np.linalg.norm(np.diff(lane.centre_m, axis=0), axis=1)
        assert steps_m.min() > 0.1 and steps_m.max() < 1.3
        assert lane.width_m.shape == (len(lane.centre_m),)
        for other in (network.lanes[index] for index in lane.successors):
            assert np.linalg.norm(lane.centre_m[-1] - other.centre_m[0]) < 1e-6
            before, after = (np.diff(ends_m[:, :2] @ [1, 1j]) for ends_m in (lane.centre_m[-2:], other.centre_m[:2]))
            assert abs(np.angle(after / before)) < sharpest_rad


def assert_closed(mesh, eye_m, rays=600):
    """From the eye, every ray that does not rise first meets the front of a face."""
    rng = np.random.default_rng(0)
    azimuth, dip = rng.uniform(0, 2 * np.pi, rays), 0.6 * rng.random(rays) ** 4
    directions = np.stack([np.cos(azimuth) * np.cos(dip), np.sin(azimuth) * np.cos(dip), -np.sin(dip)])
    corners_m = mesh.corners_m.astype(float) - eye_m
    sides = np.stack([np.cross(corners_m[:, a], corners_m[:, b]) for a, b in pairwise([0, 1, 2, 3, 0])])
    areas = area_vectors_m2(corners_m)
    offsets = (areas * corners_m[:, 0]).sum(axis=1)
    sides *= np.sign(offsets)[:, None]
    for direction in directions.T:
        hit = np.flatnonzero(sides[0] @ direction >= 0)
        for side in sides[1:]:
            hit = hit[side[hit] @ direction >= 0]
        assert len(hit), f"nothing is seen towards {direction}"
        distances_m = offsets[hit] / (areas[hit] @ direction)
        assert offsets[hit[distances_m.argmin()]] < 0, f"a back is seen at {eye_m + distances_m.min() * direction}"
