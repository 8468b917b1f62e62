"""Turn a mesh into the ``FACE`` records that kernels read, in clusters that are culled together."""

import math
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from simgen.compute.jit import kernel, subkernel
from simgen.render.mesh import Mesh
from simgen.render.raster.records import CLUSTER, FACE, NO_TUNNEL
from simgen.render.raster.vectors import Vector, add_scaled, cross, dot, scaled, subtract

CLUSTER_FACES = 24
"""The most faces in a *cluster*, which is a group of neighbouring faces that are culled together."""


def find_clusters(corners_m: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group neighbouring faces of one body. Returns the new order of faces, and the ``CLUSTER`` records."""
    if not len(body):
        return np.zeros(0, np.int32), np.zeros(0, CLUSTER)
    a, b, c, d = corners_m.swapaxes(0, 1)  # NumPy is slow to reduce a short axis.
    low_m, high_m = np.minimum(np.minimum(a, b), np.minimum(c, d)), np.maximum(np.maximum(a, b), np.maximum(c, d))
    x_m, y_m, z_m = (high_m - low_m).T
    # The leaves of a k-d tree are the clusters. Two extra coordinates keep bodies apart, and keep a few huge faces from
    # widening the bounding box of many small ones.
    size_class = np.floor(np.log(np.maximum(np.maximum(x_m, y_m), np.maximum(z_m, 1.5)) / 1.5) / np.log(5))
    apart = np.column_stack([(low_m + high_m) / 2, body * 1e6, size_class * (body == 0) * 1e5])
    tree = cKDTree(apart, leafsize=CLUSTER_FACES, balanced_tree=False)
    order, starts, nodes = tree.indices.astype(np.int32), [], [tree.tree]
    while nodes:
        node = nodes.pop()
        if node.split_dim < 0:
            starts.append(node.start_idx)
        else:
            nodes += [node.lesser, node.greater]
    # A leaf may still hold the few faces of several bodies, so it is cut wherever the body changes.
    first = np.union1d(starts, np.flatnonzero(np.diff(body[order])) + 1)
    low_m, high_m = np.minimum.reduceat(low_m.take(order, 0), first), np.maximum.reduceat(high_m.take(order, 0), first)
    clusters = np.zeros(len(first), CLUSTER)
    clusters["centre_m"], clusters["half_m"] = (low_m + high_m) / 2, (high_m - low_m) / 2 + 1e-3
    clusters["first"], clusters["end"], clusters["body"] = first, np.append(first[1:], len(order)), body[order[first]]
    return order, clusters


def face_records(
    mesh: Mesh, order: np.ndarray, clusters: np.ndarray, surface: np.ndarray, depth_bias: np.ndarray
) -> np.ndarray:
    """Return the mesh's faces in ``order``, which ``surface`` and ``depth_bias`` are in already."""
    faces = np.empty(len(order), FACE)
    # A face looks the same when its ``uv`` moves by these.
    periods = np.array([each.emission.pattern_repeats if each.emission else (1, 1) for each in mesh.materials], float)
    # Corners are rounded first, so that a face which float32 shrinks to nothing gets no normal, and is not drawn.
    corners_m, uv, normals = (
        np.ascontiguousarray(each, np.float32) for each in (mesh.corners_m, mesh.uv, mesh.normals)
    )
    _fill(faces, corners_m, uv, normals, mesh.material.astype(np.int32), periods, order, clusters, surface, depth_bias)
    return faces


@subkernel
def _corners(values: np.ndarray) -> Any:
    """A face's values (4, 2 or 3) as four float64 vectors. With two columns, the second is repeated."""
    last = values.shape[1] - 1
    return (
        (np.float64(values[0, 0]), np.float64(values[0, 1]), np.float64(values[0, last])),
        (np.float64(values[1, 0]), np.float64(values[1, 1]), np.float64(values[1, last])),
        (np.float64(values[2, 0]), np.float64(values[2, 1]), np.float64(values[2, last])),
        (np.float64(values[3, 0]), np.float64(values[3, 1]), np.float64(values[3, last])),
    )


@subkernel
def _mean_and_reach(corners: Any) -> tuple[Vector, float]:
    """The corners' mean, and the distance from it to the furthest."""
    mean, squared = (0.0, 0.0, 0.0), 0.0
    for corner in corners:
        mean = add_scaled(mean, corner, 0.25)
    for corner in corners:
        offset = subtract(corner, mean)
        squared = max(squared, dot(offset, offset))
    return mean, math.sqrt(squared)


@subkernel
def _put(out: np.ndarray, value: Vector) -> None:
    out[0], out[1], out[2] = value


@subkernel
def _put_gradients(out: np.ndarray, corners: Any, duals: Any) -> None:
    """The diagonals span a face, so a linear value's gradient is its change along them times their dual basis."""
    for axis in range(len(out)):
        along_first, along_second = corners[2][axis] - corners[0][axis], corners[3][axis] - corners[1][axis]
        _put(out[axis], add_scaled(scaled(duals[0], along_first), duals[1], along_second))


@subkernel
def _fill_geometry(face: Any, corners_m: Any, uv: Any, normals: Any, periods: np.ndarray) -> None:
    first_m, second_m = subtract(corners_m[2], corners_m[0]), subtract(corners_m[3], corners_m[1])
    across = cross(first_m, second_m)
    inverse = 1 / max(math.sqrt(dot(across, across)), 1e-30)
    normal = scaled(across, inverse)
    duals = scaled(cross(second_m, normal), inverse), scaled(cross(normal, first_m), inverse)
    centre_m, face.radius_m = _mean_and_reach(corners_m)
    mean_normal, reach = _mean_and_reach(normals)
    mean_uv, _ = _mean_and_reach(uv)
    face.uv[0], face.uv[1] = mean_uv[0] % periods[0], mean_uv[1] % periods[1]
    face.normal_spread = reach if reach > 1e-4 else 0.0
    _put(face.centre_m, centre_m)
    _put(face.normal, normal)
    _put(face.smooth_normal, mean_normal)
    _put_gradients(face.uv_per_m, uv, duals)
    _put_gradients(face.normal_per_m, normals, duals)
    for corner in range(4):
        _put(face.corners_m[corner], corners_m[corner])
    # These are ``mesh.plane_axes``.
    is_level = abs(normal[2]) > 0.9
    right = scaled((-normal[1], normal[0], 0.0), 1 / max(math.sqrt(normal[0] ** 2 + normal[1] ** 2), 1e-30))
    _put(face.grain_axes[0], (1.0, 0.0, 0.0) if is_level else right)
    _put(face.grain_axes[1], (0.0, -1.0, 0.0) if is_level else cross(right, normal))


@kernel
def _fill(
    faces: np.ndarray,
    corners_m: np.ndarray,
    uv: np.ndarray,
    normals: np.ndarray,
    material: np.ndarray,
    periods: np.ndarray,
    order: np.ndarray,
    clusters: np.ndarray,
    surface: np.ndarray,
    depth_bias: np.ndarray,
) -> None:
    for number in range(len(clusters)):
        for index in range(clusters[number].first, clusters[number].end):
            face, source = faces[index], order[index]
            face.material, face.body, face.cluster = material[source], clusters[number].body, number
            face.surface, face.depth_bias, face.tunnel = surface[index], depth_bias[index], NO_TUNNEL
            values = _corners(corners_m[source]), _corners(uv[source]), _corners(normals[source])
            _fill_geometry(face, values[0], values[1], values[2], periods[face.material])
