"""Cast any rays from a camera into the scene, by the rasteriser's own edge functions and depth test."""

from typing import Any, NamedTuple

import numpy as np

from simgen.calibration.rays import depth_ratio, rotate
from simgen.compute.jit import kernel, subkernel
from simgen.compute.simd import extract, floats
from simgen.render.cpu.visibility import project_face
from simgen.render.raster.intersection import opacity_at, rays_through
from simgen.render.raster.projection import (
    edge_functions,
    faces_camera,
    inverse_depth_limits,
    inverse_depth_plane,
    pixel_range,
)
from simgen.render.raster.records import CUTOUT, PROJECTED, FrameData, SceneBuffers, Viewport


class Pinhole(NamedTuple):
    """A pinhole camera that covers some of a view's pixels, with the scene as it sees it at one time."""

    frame: FrameData
    viewport: Viewport
    """Its whole picture."""
    area: tuple[slice, slice]
    """The rows and columns of the view that it covers."""
    from_camera: np.ndarray
    """(3, 3): rotates the view's axes into its own."""


class _Rays(NamedTuple):
    """Rays in the order of the pixels that they lie in, so that a row of a face's bounding box is one run of them."""

    positions: np.ndarray
    """x + 1j y in the pinhole's picture."""
    starts: np.ndarray
    """Each pixel's first ray, and lastly the number of rays."""
    inverse_depth: np.ndarray
    faces: np.ndarray


def nearest_faces(
    scene: SceneBuffers, pinhole: Pinhole, rays: np.ndarray, beyond: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first face that each ray meets, or the sky's number, and its biased inverse depth in the view.

    ``rays`` are the view's normalised points (x + 1j y), of any shape. Faces count only if their inverse depth is over
    ``beyond``.
    """
    ratio = depth_ratio(pinhole.from_camera, rays).ravel()
    order, ordered = _sorted_rays(scene, pinhole, rays)
    ordered.inverse_depth[:] = (np.ravel(beyond) / ratio)[order]
    _cast(scene, pinhole.frame, pinhole.viewport, ordered, np.zeros(1, PROJECTED))
    faces, inverse_depth = np.empty_like(ordered.faces), np.empty_like(ordered.inverse_depth)
    faces[order], inverse_depth[order] = ordered.faces, ordered.inverse_depth * ratio[order]
    return faces.reshape(rays.shape), inverse_depth.reshape(rays.shape)


def count_hits(scene: SceneBuffers, pinhole: Pinhole, rays: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Return how many rays would meet each group of faces if there were no others, int64 (G)."""
    counts, ends = np.zeros(len(groups), np.int64), np.cumsum([len(group) for group in groups])
    ordered, scratch = _sorted_rays(scene, pinhole, rays)[1], np.zeros(1, PROJECTED)
    _count(scene, pinhole.frame, pinhole.viewport, ordered, scratch, np.concatenate(groups), ends, counts)
    return counts


def _sorted_rays(scene: SceneBuffers, pinhole: Pinhole, rays: np.ndarray) -> tuple[np.ndarray, _Rays]:
    view = pinhole.viewport
    positions = rotate(pinhole.from_camera, rays.ravel()) * view.focal_px - complex(view.left_px, view.top_px)
    x, y = np.rint(positions.real).clip(0, view.width - 1), np.rint(positions.imag).clip(0, view.rows - 1)
    pixels = (y * view.width + x).astype(np.intp)
    order = pixels.argsort(kind="stable")
    starts = np.append(0, np.bincount(pixels, minlength=view.width * view.rows).cumsum())
    sky = np.full(len(order), len(scene.faces), np.int32)
    return order, _Rays(positions[order], starts, np.zeros(len(order), np.float32), sky)


@subkernel
def _cast_at_face(
    scene: SceneBuffers, frame: FrameData, view: Viewport, number: int, rays: _Rays, projected: Any, stamp: float
) -> int:
    """Give a face the rays for which it is the nearest so far, and return their count.

    A ``stamp`` above 0 stands in for the face's inverse depth.
    """
    face = scene.faces[number]
    body = frame.bodies[face.body]
    project_face(face, frame.camera[0], body.rig_from_body, projected)
    if projected.near == 0 or not faces_camera(projected, face.surface, view):
        return 0
    left, right, top, bottom = pixel_range(projected, view)
    edges, plane = edge_functions(projected, view), inverse_depth_plane(projected, view, face.depth_bias)
    farthest, nearest = (stamp, stamp) if stamp else inverse_depth_limits(projected, face.depth_bias)
    count = 0
    for row in range(top, bottom if left < right else top):
        for ray in range(rays.starts[row * view.width + left], rays.starts[row * view.width + right]):
            x, y = rays.positions[ray].real, rays.positions[ray].imag
            inverse = min(max(plane[0] * x + plane[1] * y + plane[2], farthest), nearest)
            shows = inverse > rays.inverse_depth[ray]
            for edge in edges:
                shows = shows and edge[0] * x + edge[1] * y + edge[2] >= 0
            if shows and face.surface & CUTOUT:
                direction = rays_through(view, floats(x), floats(y))
                shows = extract(opacity_at(scene, face, projected, body, view, direction), 0) > 0.5
            if shows:
                rays.faces[ray], rays.inverse_depth[ray] = number, inverse
                count += 1
    return count


@subkernel
def _is_hidden(bounds: Any, view: Viewport, rays: _Rays) -> bool:
    """Whether all that lies within ``bounds`` is behind what the rays have met already (occlusion culling)."""
    left, right, top, bottom = pixel_range(bounds, view)
    for row in range(top, bottom if left < right else top):
        for ray in range(rays.starts[row * view.width + left], rays.starts[row * view.width + right]):
            if rays.inverse_depth[ray] < bounds.near * 1.001:  # The margin allows for the faces' depth bias.
                return False
    return True


@kernel
def _cast(scene: SceneBuffers, frame: FrameData, view: Viewport, rays: _Rays, scratch: np.ndarray) -> None:
    for seen in frame.clusters:
        if not _is_hidden(seen, view, rays):
            for number in range(scene.clusters[seen.cluster].first, scene.clusters[seen.cluster].end):
                _cast_at_face(scene, frame, view, number, rays, scratch[0], 0.0)


@kernel
def _count(
    scene: SceneBuffers,
    frame: FrameData,
    view: Viewport,
    rays: _Rays,
    scratch: np.ndarray,
    numbers: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
) -> None:
    # Each group is stamped in front of the last, so a ray counts once for each group that it meets.
    for group in range(len(ends)):
        for number in numbers[ends[group - 1] if group else 0 : ends[group]]:
            counts[group] += _cast_at_face(scene, frame, view, number, rays, scratch[0], group + 1.0)
