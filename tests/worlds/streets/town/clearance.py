"""Clearance, measured with geometry that shares nothing with the code that placed things."""

import numpy as np
import shapely

from simgen.render.materials import Surface


def semantics(mesh):
    return np.array([material.semantic for material in mesh.materials])[mesh.material]


def standing_faces(ground, town):
    """The indices of the faces that the town added, other than paving."""
    is_flat = np.array([bool(material.surface & Surface.GROUND) for material in town.mesh.materials])
    added = np.arange(len(ground.mesh), len(town.mesh))
    return added[~is_flat[town.mesh.material[added]]]


def between(corners, low, high):
    """The plan of the parts of faces (F, 4, 3) that lie between two heights (F,)."""
    after = np.roll(corners, -1, axis=1)
    rise = after[..., 2] - corners[..., 2]
    points, keep = [corners], [(corners[..., 2] >= low[:, None]) & (corners[..., 2] <= high[:, None])]
    for level in (low, high):
        share = (level[:, None] - corners[..., 2]) / np.where(rise == 0, np.nan, rise)
        points.append(corners + share[..., None] * (after - corners))
        keep.append((share >= 0) & (share <= 1))
    keep = np.concatenate(keep, axis=1)
    parts = np.full(len(corners), None, object)
    shapely.multipoints(np.concatenate(points, axis=1)[keep][:, :2], indices=np.nonzero(keep)[0], out=parts)
    return shapely.convex_hull(parts)


def intruders(corners, paths, half_widths, height):
    """Where faces (F, 4, 3) enter the space along some paths."""
    steps = np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
    reach = np.concatenate([np.minimum(each[:-1], each[1:]) for each in half_widths])
    lines = shapely.linestrings(steps[..., :2])
    low, high = corners.min(axis=1), corners.max(axis=1)
    boxes = shapely.box(*(steps.min(axis=1).T[:2] - reach), *(steps.max(axis=1).T[:2] + reach))
    step, face = shapely.STRtree(shapely.box(*low.T[:2], *high.T[:2])).query(boxes)
    floor, ceiling = steps[step, :, 2].max(axis=1) + 0.02, steps[step, :, 2].min(axis=1) + height
    level = (high[face, 2] > floor) & (low[face, 2] < ceiling)
    step, face = step[level], face[level]
    inside = shapely.distance(between(corners[face], floor[level], ceiling[level]), lines[step]) < reach[step]
    return corners[np.unique(face[inside])].mean(axis=1).round(1).tolist()


def assert_clear(ground, town):
    corners = town.mesh.corners_m[standing_faces(ground, town)].astype(float)
    lanes = town.network.lanes
    assert not intruders(corners, [lane.centre_m for lane in lanes], [lane.width_m / 2 + 0.2 for lane in lanes], 4.2)
    footpaths = [*town.walkways_m, *town.crossings_m]
    if footpaths:
        assert not intruders(corners, footpaths, [np.full(len(path), 0.7) for path in footpaths], 2.1)
