"""One thread's working memory."""

from typing import NamedTuple

import numpy as np

from simgen.compute.memory import aligned_zeros
from simgen.compute.simd import WIDE, WIDTH
from simgen.render.records import BOUNDS, Scene, record
from simgen.render.tiles import TILE_PX, WINDOW_TILES

PAINT_PER_PIXEL = 8

PROJECTED = np.dtype(
    [
        *BOUNDS.descr,
        *record(
            plane=4,  # normal . point = plane[3]
            moments=(4, 3),  # each corner x the next
            sides_m=(4, 3),  # the next corner - each
        ).descr,
    ],
    True,
)
"""A face in the rig's axes. Each view's edge functions are linear in these and the view's offset."""


class Workspace(NamedTuple):
    projected: np.ndarray
    """By face; filled when a view first needs its cluster."""
    is_projected: np.ndarray
    """By cluster in sight."""
    candidates: np.ndarray
    """The clusters in sight that the window may show in some view."""
    painted: np.ndarray
    """The road markings that the window may show."""
    nearness: np.ndarray
    """Inverse depth, by pixel and sample."""
    owners: np.ndarray
    """The face, by pixel and sample. The sky is one past the last."""
    pending_pixels: np.ndarray
    pending_nearness: np.ndarray
    outline: np.ndarray
    paint: np.ndarray
    """By pixel, the share that road markings cover."""
    face_counts: np.ndarray
    touched_faces: np.ndarray
    fragment_faces: np.ndarray
    fragment_pixels: np.ndarray
    fragment_weights: np.ndarray
    fragment_counts: np.ndarray
    """1, or 8 for a run of pixels that show only that face."""
    sorted_pixels: np.ndarray
    sorted_weights: np.ndarray
    nearby_shadows: np.ndarray
    shaded: np.ndarray
    """Red, green, blue and depth of one face's fragments."""
    colour: np.ndarray
    """Linear, by channel and pixel."""
    motion: np.ndarray
    """Squared, in focal lengths: to the earlier and the later poses, by tile and SIMD element."""


def make_workspace(scene: Scene) -> Workspace:
    pixels = WINDOW_TILES * TILE_PX**2 + WIDE
    fragments = pixels * (WIDTH + PAINT_PER_PIXEL)
    faces = len(scene.faces) + 1
    return Workspace(
        projected=np.zeros(faces, PROJECTED),
        is_projected=np.zeros(len(scene.clusters), np.bool_),
        candidates=np.zeros(len(scene.clusters), np.int32),
        painted=np.zeros(faces, np.int32),
        nearness=aligned_zeros(pixels * WIDTH, np.float32),
        owners=aligned_zeros(pixels * WIDTH, np.int32),
        pending_pixels=aligned_zeros(pixels, np.int32),
        pending_nearness=aligned_zeros(pixels * WIDTH, np.float32),
        outline=np.zeros((2, 2 * WIDTH), np.float32),
        paint=aligned_zeros(pixels, np.float32),
        face_counts=np.zeros(faces, np.int32),
        touched_faces=np.zeros(faces + 1, np.int32),
        fragment_faces=aligned_zeros(fragments, np.int32),
        fragment_pixels=aligned_zeros(fragments, np.int32),
        fragment_weights=aligned_zeros(fragments, np.float32),
        fragment_counts=np.zeros(fragments, np.uint8),
        sorted_pixels=aligned_zeros(fragments, np.int32),
        sorted_weights=aligned_zeros(fragments, np.float32),
        nearby_shadows=np.zeros(len(scene.shadow_boxes), np.int32),
        shaded=aligned_zeros((4, pixels), np.float32),
        colour=aligned_zeros((3, pixels), np.float32),
        motion=aligned_zeros((2, WINDOW_TILES * WIDTH), np.float32),
    )
