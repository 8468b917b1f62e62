"""The host's side: device memory, and the order of the kernels."""

from functools import cached_property
from typing import Any

import numpy as np

from simgen.compute.cuda.runtime import DeviceArray, download, empty, pinned, upload, write
from simgen.compute.cuda.staging_buffer import StagingBuffer
from simgen.luminance import Domain
from simgen.render.cuda.binning import SORTERS, fill_bins, order_bins, project, reset
from simgen.render.cuda.colouring import MOTION_THREADS, Outputs, colour_pixels, tally_motion
from simgen.render.cuda.history import CudaHistory
from simgen.render.cuda.raster import draw_large, draw_small, read_centres
from simgen.render.cuda.tables import (
    FIRST_MOTION,
    SAMPLE_COUNT,
    SETUP,
    SLOT,
    TILE_PIXELS,
    Bins,
    Faces,
    Layout,
    Samples,
)
from simgen.render.records import BODY, CAST_SHADOW, Moment, Scene
from simgen.render.renderer import Renderer
from simgen.render.workspace import PROJECTED

FIRST_ROOM = 64
HEADROOM = 1.5
"""Lists grow to this much more than they were found to need."""


class CudaRenderer(Renderer):
    """A ``Renderer`` whose luminance frames are device arrays. RGB, labels and motion come back to the host."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        scene, views, tiles = self.scene, len(self._offsets_m), self._all_tiles.size
        self._scene = Scene._make(map(upload, scene))
        self._staging = StagingBuffer(
            bodies=(scene.clusters["body"].max() + 1, BODY),
            clusters=(len(scene.clusters), np.int32),
            shadows=(len(scene.shadow_boxes), CAST_SHADOW),
            is_drawn=(tiles, np.bool_),
            drawn=(tiles, np.int32),
        )
        sent = self._staging.on_device
        self._moment = Moment(upload(self._camera), sent["bodies"], sent["clusters"], sent["shadows"])
        self._layout = Layout(
            width=np.int32(self.rig.width),
            height=np.int32(self.rig.height),
            focal_px=np.float32(self.rig.focal_px),
            views=np.int32(views),
            tile_columns=np.int32(self._all_tiles.shape[1]),
            cluster_slots=(scene.clusters["end"] - scene.clusters["first"]).max(),
            offsets_m=upload(self._offsets_m[:, :2].astype(np.float32)),
            is_drawn=sent["is_drawn"],
            drawn=sent["drawn"],
        )
        jobs, slots = tiles * views, len(scene.clusters) * int(self._layout.cluster_slots)
        self._slots, self._projected = empty(slots, SLOT), empty(slots, PROJECTED)
        self._lengths = empty((jobs, 2), np.int32)
        keys = empty((jobs, SAMPLE_COUNT, TILE_PIXELS), np.int64)
        self._samples = Samples(keys, farthest=empty((jobs, TILE_PIXELS), np.float32))
        self._motion = empty((jobs, 2, TILE_PIXELS), np.float32)
        self._rgb = empty((views, self.rig.height, self.rig.width, 3), np.uint8)
        self._tally, self._tally_here = (make(FIRST_MOTION + 2 * tiles, np.int32) for make in (empty, pinned))
        self._make_room(np.full(FIRST_MOTION, FIRST_ROOM))

    def blank(self) -> DeviceArray:
        return empty(self._shape, np.float32)

    def history(self) -> CudaHistory:
        return CudaHistory(self.rig)

    def draw(
        self,
        moment: Moment,
        domain: Domain,
        luminance: DeviceArray,
        rgb: np.ndarray | None = None,
        tiles: np.ndarray | None = None,
        samples: int = SAMPLE_COUNT,
        measure_motion: bool = True,
    ) -> np.ndarray:
        self._check_shapes(luminance, rgb)
        if samples != SAMPLE_COUNT:
            raise ValueError(f"a GPU draws with {SAMPLE_COUNT} samples a pixel")
        tiles = self._all_tiles if tiles is None else tiles
        if not tiles.any():
            return np.zeros((2 * measure_motion, *tiles.shape), np.float32)
        if rgb is not None and not tiles.all():
            write(self._rgb, rgb.reshape(self._rgb.shape))
        outputs = Outputs(domain == "linear", rgb is not None, luminance, self._rgb, self._motion)
        self._rasterise(moment, tiles, outputs)
        if rgb is not None:
            download(self._rgb, rgb.reshape(self._rgb.shape, copy=False))
        squared = self._tally_here[FIRST_MOTION:].view(np.float32).reshape(2, *tiles.shape)
        return np.sqrt(squared[: 2 * measure_motion]) * np.float32(self.rig.focal_px)

    def _find_centres(self, moment: Moment) -> tuple[np.ndarray, np.ndarray]:
        self._rasterise(moment, self._all_tiles, None)
        sky = np.int32(len(self.scene.faces))
        read_centres(self._samples.farthest.size, self._layout, self._slots, self._samples.keys, sky, *self._centres)
        return download(self._centres[0]), download(self._centres[1])

    @cached_property
    def _centres(self) -> tuple[DeviceArray, DeviceArray]:
        return empty(self._rgb.shape[:3], np.int32), empty(self._rgb.shape[:3], np.float32)

    def _make_room(self, room: np.ndarray) -> None:
        self._room, (nearby, setups, listed) = room, room.tolist()
        shape = *self._lengths.shape, listed
        self._faces = Faces(self._slots, self._projected, empty(nearby, np.int32))
        self._bins = Bins(empty(setups, SETUP), self._lengths, empty(shape, np.int32))
        self._unordered = empty(shape, np.int64)

    def _rasterise(self, moment: Moment, tiles: np.ndarray, outputs: Outputs | None) -> None:
        """Draw to ``outputs``, or without them only find the faces at the pixels' centres."""
        drawn = np.flatnonzero(tiles)
        self._staging.send(
            bodies=moment.bodies[: len(self._moment.bodies)],
            clusters=moment.clusters["cluster"],
            shadows=moment.shadows,
            is_drawn=tiles.ravel(),
            drawn=drawn,
        )
        while True:
            self._launch(len(moment.clusters), len(moment.shadows), len(drawn), outputs)
            needed = download(self._tally, self._tally_here)[:FIRST_MOTION]
            if (needed <= self._room).all():
                return
            self._make_room(np.where(needed > self._room, needed * HEADROOM, self._room).astype(int))

    def _launch(self, clusters: int, shadows: int, tiles: int, outputs: Outputs | None) -> None:
        scene, moment, layout = self._scene, self._moment, self._layout
        faces, bins, tally = self._faces, self._bins, self._tally
        views, spread = int(layout.views), np.float32(outputs is not None)
        slots, jobs = clusters * int(layout.cluster_slots), tiles * views
        reset(max(len(tally), len(bins.lengths)), tally, bins.lengths)
        project(slots, scene, moment, np.int32(shadows), layout, spread, faces, tally)
        fill_bins(slots * views, scene.faces, moment.bodies, layout, faces, bins, self._unordered, tally)
        order_bins(jobs * 2 * SORTERS, layout, bins, self._unordered)
        draw_large(jobs * TILE_PIXELS, scene, moment, layout, faces, bins, self._samples, spread)
        draw_small(slots * views, scene, moment, layout, faces, self._samples, spread)
        if outputs:
            colour_pixels(jobs * TILE_PIXELS, scene, moment, layout, faces, bins, self._samples.keys, outputs)
            tally_motion(tiles * MOTION_THREADS, layout, self._motion, tally)
