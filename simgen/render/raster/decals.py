"""The exact area that a decal, such as a road marking, covers in a pixel.

A thin bright line on a dark ground fires false events even with eight samples. The area is a signed sum, over the
decal's edges, of the part of the pixel that lies to each edge's left.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.simd import Simd, where
from simgen.render.raster.records import NEAR_M, Viewport
from simgen.render.raster.vectors import lerp, row, saturate, transformed

DECAL_BIAS = 1.001
"""Decals count as this much nearer than they are, so that the ground does not hide them."""


@subkernel
def trace_outline(face: Any, rig_from_body: np.ndarray, view: Viewport, out: np.ndarray) -> int:
    """Project a face's corners into the window, clipped at the near plane, and return the number of edges.

    ``out`` gets a row of x and a row of y, with the first corner repeated at the end.
    """
    count = 0
    for corner in range(4):
        start = transformed(rig_from_body, row(face.corners_m, corner))
        end = transformed(rig_from_body, row(face.corners_m, (corner + 1) & 3))
        crossing = lerp(start, end, (NEAR_M - start[2]) / (end[2] - start[2]))
        for point, counts in ((start, start[2] >= NEAR_M), (crossing, (start[2] >= NEAR_M) != (end[2] >= NEAR_M))):
            if counts:
                out[0, count] = (point[0] - view.x_m) * view.focal_px / point[2] - view.left_px + 0.5
                out[1, count] = (point[1] - view.y_m) * view.focal_px / point[2] - view.top_px + 0.5
                count += 1
    out[0, count], out[1, count] = out[0, 0], out[1, 0]
    return count


@subkernel
def mean_saturated(low: Simd, high: Simd) -> Simd:
    """Return the mean of ``saturate(x)`` for x from ``low`` to ``high``.

    With x counted from a pixel's left side, this is the share of the pixel's width that lies left of a slanted edge.
    """
    start, end = saturate(low), saturate(high)
    integral = (end - start) * (end + start) * 0.5 + (max(high, 1.0) - max(low, 1.0))
    return where(high - low > 1e-4, integral / (high - low), start)


@subkernel
def edge_slope(x0: Simd, y0: Simd, x1: Simd, y1: Simd) -> Simd:
    """Return an edge's change in x per unit of y, or 0 if it is horizontal."""
    return where(abs(y1 - y0) > 0.0, (x1 - x0) / (y1 - y0), 0.0)


@subkernel
def within_row(x0: Simd, y0: Simd, y1: Simd, slope: Simd, y: Simd) -> tuple[Simd, Simd, Simd]:
    """The signed height of an edge's part in row ``y``, and its least and greatest x."""
    start, end = saturate(y0 - y), saturate(y1 - y)
    start_x, end_x = x0 + (start + y - y0) * slope, x0 + (end + y - y0) * slope
    return end - start, min(start_x, end_x), max(start_x, end_x)
