"""One thread's working memory. It is allocated once, since subkernels may not allocate arrays."""

from typing import NamedTuple

import numpy as np

from simgen.compute.jit import subkernel
from simgen.compute.memory import aligned_zeros
from simgen.compute.simd import WIDE, WIDTH
from simgen.render.cpu.blocks import COLUMN_PIXELS, WINDOW_BLOCKS
from simgen.render.cpu.depth_buffer import BLOCK_SAMPLES, DEPTH_BUFFER
from simgen.render.raster.records import PROJECTED, SceneBuffers, record
from simgen.render.raster.tiles import WINDOW_TILES

GROUP_VIEWS = 13
"""The views that are shaded together. More fill the vectors of small faces better, but take more of the cache."""
DECAL_FRAGMENTS = WINDOW_BLOCKS * 128
"""A window has room for this many fragments of decals in each view. Any more are dropped. A whole town has a few
thousand decals, and room that is not used takes no memory."""
_FRAGMENTS = GROUP_VIEWS * (DECAL_FRAGMENTS + WINDOW_BLOCKS * BLOCK_SAMPLES)
NO_FRAGMENT = -1
SPOTLIGHT_ENTRIES = 2**18

FRAGMENTS = record(
    weights=_FRAGMENTS * WIDTH,  # the share of each pixel
    uncovered=WINDOW_BLOCKS * WIDTH,  # by pixel, the share that decals leave
    outline=(2, WIDTH),  # the corners of one decal
    blocks=f"{_FRAGMENTS}i4",
    views=f"{_FRAGMENTS}i4",  # counted within the group
    faces=f"{_FRAGMENTS}i4",
    next=f"{_FRAGMENTS}i4",  # the fragment of the same face that came before
    shown_faces=f"{_FRAGMENTS + 1}i4",  # each face that has a fragment
)
VIEW = record(x_m="f4", y_m="f4", left_px="f4", top_px="f4")
"""The fields of a ``Viewport`` that differ between views."""

RIPPLE = 3
"""Light has the channels red, green and blue, and then this one for the amplitude of flicker."""
PLANE_PIXELS = WINDOW_BLOCKS * WIDTH + COLUMN_PIXELS + WIDE
"""The length of one channel of a window. A row's vector may be read from beyond the last column."""


@subkernel
def light_index(view: int, block: int) -> int:
    """Where a block's red lies in ``Workspace.light``."""
    return view * (RIPPLE + 1) * PLANE_PIXELS + block * WIDTH


class Workspace(NamedTuple):
    depth: np.ndarray
    """One ``DEPTH_BUFFER``. Arrays of fixed size are fields of records, which a kernel reaches through one pointer."""
    fragments: np.ndarray
    views: np.ndarray
    """A ``VIEW`` for each of the group."""
    light: np.ndarray
    """The window's light, by view, channel and pixel."""
    motion: np.ndarray
    """The largest squared image motion, in focal lengths, to the earlier and the later poses, by tile and SIMD
    element."""
    projected: np.ndarray
    """A ``PROJECTED`` record for each face, filled when a view first needs the face's cluster."""
    is_projected: np.ndarray
    """For each cluster in sight, whether its faces are in ``projected`` yet."""
    candidates: np.ndarray
    """Each cluster in sight that the window may show in some view, and the range of its ``window_faces``."""
    window_faces: np.ndarray
    decals: np.ndarray
    """The decals that the window may show."""
    last_fragments: np.ndarray
    """By face, and lastly for the sky."""
    nearby_shadows: np.ndarray
    """The moving shadows that may fall on the face that is being shaded."""
    spotlight_entries: np.ndarray
    """The lists of the spotlights that may affect faces and clusters, one after another."""
    spotlight_ranges: np.ndarray
    """For each face and then each cluster: the generation in which its list was made, and the list's start and end."""
    spotlight_state: np.ndarray
    """The present generation, which is raised to forget all lists, and the number of entries in use."""

    def start_drawing(self) -> None:
        """Forget all that held only for the poses of the last drawing."""
        self.is_projected[:] = False
        self.spotlight_state[:] = self.spotlight_state[0] + 1, 0


def make_workspace(scene: SceneBuffers) -> Workspace:
    faces = len(scene.faces) + 1
    return Workspace(
        depth=aligned_zeros(1, DEPTH_BUFFER),
        fragments=aligned_zeros(1, FRAGMENTS),
        views=np.zeros(GROUP_VIEWS, VIEW),
        light=aligned_zeros((GROUP_VIEWS, RIPPLE + 1, PLANE_PIXELS), np.float32),
        motion=aligned_zeros((2, WINDOW_TILES * WIDTH), np.float32),
        projected=np.zeros(faces, PROJECTED),
        is_projected=np.zeros(len(scene.clusters), np.bool_),
        candidates=np.zeros((len(scene.clusters), 3), np.int32),
        window_faces=np.zeros(faces, np.int32),
        decals=np.zeros(faces, np.int32),
        last_fragments=np.full(faces, NO_FRAGMENT, np.int32),
        nearby_shadows=np.zeros(len(scene.shadow_boxes), np.int32),
        spotlight_entries=np.zeros(SPOTLIGHT_ENTRIES + 2 * len(scene.spotlights), np.int32),
        spotlight_ranges=np.zeros((faces + len(scene.clusters), 3), np.int32),
        spotlight_state=np.zeros(2, np.int32),
    )
