"""A face as the rig and its views see it: functions of a pixel's place, for either kind of processor.

Edge functions are planes through the eye, so faces that reach behind the camera need no clipping.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.render.maths import cross, dot, minus, moved, row, turned, vector
from simgen.render.records import TWO_SIDED, View

SEAM_PX = 2e-3
"""Faces grow by this much, so that rounding opens no cracks between neighbours."""


@subkernel
def corners_in_rig(face: Any, rig_from_body: np.ndarray) -> Any:
    corners = face.corners_m
    a, b = moved(rig_from_body, row(corners, 0)), moved(rig_from_body, row(corners, 1))
    return a, b, moved(rig_from_body, row(corners, 2)), moved(rig_from_body, row(corners, 3))


@subkernel
def project_plane(face: Any, camera: Any, rig_from_body: np.ndarray, out: Any) -> bool:
    """Fill the plane of a ``PROJECTED``, and return whether any view may be on a side of the face that shows."""
    normal = turned(rig_from_body, vector(face.normal))
    distance_m = dot(normal, moved(rig_from_body, vector(face.centre_m)))
    out.plane[0], out.plane[1], out.plane[2], out.plane[3] = normal[0], normal[1], normal[2], distance_m
    return distance_m <= camera.reach_m * (abs(normal[0]) + abs(normal[1])) or face.surface & TWO_SIDED != 0


@subkernel
def project_edges(corners_m: Any, out: Any) -> None:
    for edge in range(4):
        start, end = corners_m[edge], corners_m[(edge + 1) & 3]
        moment, side = cross(start, end), minus(end, start)
        for axis in range(3):
            out.moments[edge, axis], out.sides_m[edge, axis] = moment[axis], side[axis]


@subkernel
def pixel_range(bounds: Any, view: View) -> tuple[int, int, int, int]:
    """The first column, last column + 1, first row and last row + 1 of the window that ``bounds`` touch."""
    shift_x, shift_y = view.focal_px * view.x_m, view.focal_px * view.y_m
    left = bounds.left - max(shift_x * bounds.far, shift_x * bounds.near) - view.left_px
    right = bounds.right - min(shift_x * bounds.far, shift_x * bounds.near) - view.left_px
    top = bounds.top - max(shift_y * bounds.far, shift_y * bounds.near) - view.top_px
    bottom = bounds.bottom - min(shift_y * bounds.far, shift_y * bounds.near) - view.top_px
    return (
        int(max(left + 0.5, 0.0)),
        int(min(right + 1.5, view.width)),
        int(max(top + 0.5, 0.0)),
        int(min(bottom + 1.5, view.rows)),
    )


@subkernel
def eye_height_m(projected: Any, view: View) -> float:
    """How far the view's camera is in front of the face's plane."""
    return projected.plane[0] * view.x_m + projected.plane[1] * view.y_m - projected.plane[3]


@subkernel
def _in_band(view: View, x: float, y: float, z: float) -> Any:
    """The product of (x, y, z) and a ray, times the focal length, as coefficients of the window's column, row and 1."""
    return x, y, x * view.left_px + y * view.top_px + z * view.focal_px


@subkernel
def nearness_plane(projected: Any, view: View, bias: float) -> Any:
    scale = -bias / (eye_height_m(projected, view) * view.focal_px)
    return _in_band(view, projected.plane[0] * scale, projected.plane[1] * scale, projected.plane[2] * scale)


@subkernel
def _edge(projected: Any, edge: int, view: View, sign: float) -> Any:
    moment, side = row(projected.moments, edge), row(projected.sides_m, edge)
    x, y, constant = _in_band(
        view,
        sign * (moment[0] - view.y_m * side[2]),
        sign * (moment[1] + view.x_m * side[2]),
        sign * (moment[2] - view.x_m * side[1] + view.y_m * side[0]),
    )
    return x, y, constant + SEAM_PX * (abs(x) + abs(y))


@subkernel
def faces_eye(projected: Any, surface: int, view: View) -> bool:
    height_m = eye_height_m(projected, view)
    return (abs(height_m) if surface & TWO_SIDED else height_m) >= 1e-5


@subkernel
def edge_functions(projected: Any, view: View) -> Any:
    """Four functions that are positive inside the face."""
    sign = -1.0 if eye_height_m(projected, view) > 0 else 1.0
    a, b = _edge(projected, 0, view, sign), _edge(projected, 1, view, sign)
    return a, b, _edge(projected, 2, view, sign), _edge(projected, 3, view, sign)


@subkernel
def nearness_limits(projected: Any, bias: float) -> tuple[float, float]:
    """Seen almost edge-on, a face's plane runs far beyond it within the seam's width."""
    return projected.far * bias * 0.9999, projected.near * bias * 1.0001
