"""The depth test of one face at the eight samples of one pixel.

The samples are a tuple, and some lines are written out eight times, so that they stay in registers. An array would put
them in slow local memory. ``spread`` scales the samples' offsets from the pixel's centre: it is 1 for pictures, and 0
for labels.
"""

from typing import Any

import numpy as np

from simgen.compute.jit import subkernel
from simgen.render.cuda.tables import Faces, inverse_depth_of, key_of
from simgen.render.raster.intersection import opacity_at, rays_through
from simgen.render.raster.records import CUTOUT, FrameData, SceneBuffers, Viewport
from simgen.render.raster.samples import SAMPLE_X, SAMPLE_Y, opacity_threshold

SAMPLES = tuple(zip(SAMPLE_X.tolist(), SAMPLE_Y.tolist(), strict=True))


@subkernel
def value_at(function: Any, x: float, y: float) -> float:
    """The value of a linear function, given as coefficients of x, y and 1."""
    return function[0] * x + (function[1] * y + function[2])


@subkernel
def _max_in_square(function: Any, x: float, y: float, half_px: float) -> float:
    return value_at(function, x, y) + (abs(function[0]) + abs(function[1])) * half_px


@subkernel
def may_overlap(edges: Any, x: float, y: float, half_px: float) -> bool:
    """False only if a face misses the square around a point."""
    a, b = _max_in_square(edges[0], x, y, half_px), _max_in_square(edges[1], x, y, half_px)
    return min(a, b, _max_in_square(edges[2], x, y, half_px), _max_in_square(edges[3], x, y, half_px)) >= 0


@subkernel
def _about_pixel(function: Any, x: float, y: float, spread: float) -> Any:
    """Rewrite a linear function of the image position as one of a sample's offset from the pixel's centre (x, y)."""
    return function[0] * spread, function[1] * spread, value_at(function, x, y)


@subkernel
def _candidate_key(shape: Any, rank: int, sample: Any) -> int:
    """Return the face's key at a sample. Outside the face the key is negative, so that it never wins."""
    a, b, c, d, plane, (farthest, nearest) = shape
    x, y = sample
    inside = min(value_at(a, x, y), value_at(b, x, y), value_at(c, x, y), value_at(d, x, y)) >= 0
    return key_of(min(max(value_at(plane, x, y), farthest), nearest) if inside else -1.0, rank)


@subkernel
def _depth_test(
    edges: Any, plane: Any, limits: Any, rank: int, x: float, y: float, spread: float, old_keys: Any
) -> Any:
    """The keys of a pixel's samples after the depth test of a solid face against those that are ``old_keys``."""
    a, b, c, d = edges
    a, b, c, d = (
        _about_pixel(a, x, y, spread),
        _about_pixel(b, x, y, spread),
        _about_pixel(c, x, y, spread),
        _about_pixel(d, x, y, spread),
    )
    shape = a, b, c, d, _about_pixel(plane, x, y, spread), limits
    return (
        max(_candidate_key(shape, rank, SAMPLES[0]), old_keys[0]),
        max(_candidate_key(shape, rank, SAMPLES[1]), old_keys[1]),
        max(_candidate_key(shape, rank, SAMPLES[2]), old_keys[2]),
        max(_candidate_key(shape, rank, SAMPLES[3]), old_keys[3]),
        max(_candidate_key(shape, rank, SAMPLES[4]), old_keys[4]),
        max(_candidate_key(shape, rank, SAMPLES[5]), old_keys[5]),
        max(_candidate_key(shape, rank, SAMPLES[6]), old_keys[6]),
        max(_candidate_key(shape, rank, SAMPLES[7]), old_keys[7]),
    )


@subkernel
def _is_opaque(opacity: float, face: int, sample: int, spread: float) -> bool:
    return (opacity_threshold(face, sample) - 0.5) * spread + 0.5 < opacity


@subkernel
def _cut_out(opacity: float, face: int, spread: float, new_keys: Any, old_keys: Any) -> Any:
    """Keep the keys that a cut-out ``new_keys`` only at the samples that its opacity covers (alpha to coverage)."""
    return (
        new_keys[0] if _is_opaque(opacity, face, 0, spread) else old_keys[0],
        new_keys[1] if _is_opaque(opacity, face, 1, spread) else old_keys[1],
        new_keys[2] if _is_opaque(opacity, face, 2, spread) else old_keys[2],
        new_keys[3] if _is_opaque(opacity, face, 3, spread) else old_keys[3],
        new_keys[4] if _is_opaque(opacity, face, 4, spread) else old_keys[4],
        new_keys[5] if _is_opaque(opacity, face, 5, spread) else old_keys[5],
        new_keys[6] if _is_opaque(opacity, face, 6, spread) else old_keys[6],
        new_keys[7] if _is_opaque(opacity, face, 7, spread) else old_keys[7],
    )


@subkernel
def all_equal(key: int) -> Any:
    key = np.int64(key)  # type: ignore[assignment]
    return key, key, key, key, key, key, key, key


@subkernel
def farthest_of(keys: Any) -> float:
    """Return the least inverse depth among a pixel's eight keys."""
    a, b, c, d, e, f, g, h = keys
    return inverse_depth_of(min(a, b, c, d, e, f, g, h))


@subkernel
def may_show(plane: Any, limits: Any, x: float, y: float, farthest: float) -> bool:
    """False only if a face is behind all samples of a pixel."""
    return min(max(_max_in_square(plane, x, y, 0.5), limits[0]), limits[1]) * 1.0001 >= farthest


@subkernel
def draw_face(
    old_keys: Any,
    scene: SceneBuffers,
    frame: FrameData,
    faces: Faces,
    rank: int,
    shape: Any,
    view: Viewport,
    x: float,
    y: float,
    spread: float,
) -> Any:
    """Draw a face over the eight keys that a pixel ``old_keys``, and return its new keys.

    ``shape`` is the face's edge functions, its inverse depth plane and the limits of its inverse depth.
    """
    edges, plane, limits = shape
    new_keys = _depth_test(edges, plane, limits, rank, x, y, spread, old_keys)
    if _differ(new_keys, old_keys):
        number = faces.ranks[rank].face
        face = scene.faces[number]
        if face.surface & CUTOUT:
            opacity = opacity_at(
                scene, face, faces.projected[rank], frame.bodies[face.body], view, rays_through(view, x, y)
            )
            return _cut_out(opacity, number, spread, new_keys, old_keys)
    return new_keys


@subkernel
def _differ(a: Any, b: Any) -> bool:
    first_half = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])
    return (first_half | (a[4] ^ b[4]) | (a[5] ^ b[5]) | (a[6] ^ b[6]) | (a[7] ^ b[7])) != 0
