"""The host's side of the GPU renderer: device memory, and the order of the kernels."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from simgen.compute.cuda.arrays import HEADROOM, GrowingArray, clear
from simgen.compute.cuda.runtime import DeviceArray, download, empty, pinned, upload, write
from simgen.compute.gpu_batches import PASS_PIXELS
from simgen.luminance import Domain
from simgen.render.cuda.binning import fill_bins, gather_entries, order_bins, project, reserve_lists
from simgen.render.cuda.frames import MAX_FRAMES, FrameUploader
from simgen.render.cuda.shading import MOTION_THREADS, Outputs, reduce_motion, shade_pixels
from simgen.render.cuda.tables import (
    ENTRIES_RESERVED,
    FIRST_MOTION,
    LIST_ENTRY,
    NOT_DRAWN,
    RANKED_FACE,
    SAMPLE_COUNT,
    SETUP,
    TILE_PIXELS,
    Bins,
    Faces,
    Samples,
    TileLayout,
)
from simgen.render.cuda.tile_history import CudaTileHistory
from simgen.render.cuda.visibility import draw_large, draw_small, read_centres
from simgen.render.raster.records import PROJECTED, Pictures, SceneBuffers
from simgen.render.renderer import Drawing, Renderer
from simgen.render.scene import SceneDescription, ScenePoses
from simgen.render.tile_history import TileHistory

FIRST_CAPACITY = 64
PASS_RANKS = 2**20
"""The frames of a pass have this many ranks at most, unless there is only one."""


class CudaRenderer(Renderer):
    """A ``Renderer`` whose luminance frames are device arrays. RGB, labels and motion come back to the host."""

    def __init__(self, description: SceneDescription) -> None:
        super().__init__(description)
        scene, tiles = self.buffers, self._all_tiles.size
        self._views, self._scene = len(self._offsets_m), SceneBuffers._make(map(upload, scene))
        counts = self._body_count, int(self._switch_count), tiles
        self._uploader = FrameUploader(self._scene, self._camera, self._tunnels.rows, *counts)
        self._cluster_ranks = int((scene.clusters["end"] - scene.clusters["first"]).max())
        self._layout = TileLayout(
            width=np.int32(self.rig.width),
            height=np.int32(self.rig.height),
            focal_px=np.float32(self.rig.focal_px),
            views=np.int32(self._views),
            tile_columns=np.int32(self._all_tiles.shape[1]),
            cluster_ranks=np.int32(self._cluster_ranks),
            frame_ranks=np.int32(FIRST_CAPACITY * self._cluster_ranks),
            offsets_m=upload(self._offsets_m[:, :2].astype(np.float32)),
            principal_points_px=upload(self._principal_points_px.astype(np.float32)),
            slots=self._uploader.slots,
            drawn=self._uploader.drawn,
        )
        self._ranks, self._projected = GrowingArray(RANKED_FACE), GrowingArray(PROJECTED)
        self._lengths, self._starts = GrowingArray(np.int32), GrowingArray(np.int32)
        self._glare_ranges = GrowingArray(np.int32, 2)
        self._keys, self._farthest = (
            GrowingArray(np.int64, SAMPLE_COUNT, TILE_PIXELS),
            GrowingArray(np.float32, TILE_PIXELS),
        )
        self._nearby, self._setups, self._entries, self._entry_keys, self._ordered = (
            GrowingArray(dtype, length=FIRST_CAPACITY) for dtype in (np.int32, SETUP, LIST_ENTRY, np.int64, np.int32)
        )
        self._motion = empty((tiles * self._views, 2, TILE_PIXELS), np.float32)
        self._rgb = empty((self._views, self.rig.height, self.rig.width, 3), np.uint8)
        self._light = empty((0, 1, 1, 3), np.float32)
        self._counters = pinned(self._uploader.counters.shape, np.int32)

    def empty_luminance(self) -> DeviceArray:
        return empty(self._shape, np.float32)

    def tile_history(self) -> CudaTileHistory:
        return CudaTileHistory(self.rig, with_flicker=self.flickers)

    def on_host(self, array: DeviceArray) -> np.ndarray:
        return download(array)

    def draw_into(self, history: TileHistory, drawings: Sequence[Drawing], domain: Domain) -> None:
        """Draw many times in each pass, straight into the history."""
        if not drawings:
            return
        times_us, poses, tiles, steepening, luminance, flicker = zip(*drawings, strict=True)
        entries = history.reserve(times_us, np.array(tiles), np.array(steepening))
        whole = [index for index, picture in enumerate(luminance) if picture is not None]
        history.store([(luminance[index], flicker[index]) for index in whole], entries[whole])
        with_flicker = history.flickers is not None
        arrays = history.drawings, history.flickers if with_flicker else history.drawings
        modes = domain == "linear", with_flicker, False, False, False, True
        outputs = Outputs(*modes, *arrays, self._rgb, self._light, self._motion)
        left = [index for index, picture in enumerate(luminance) if picture is None]
        for indices in self._passes(left, (entries != NOT_DRAWN).sum(axis=1).tolist()):
            self._rasterise([poses[index] for index in indices], entries[indices], outputs)

    def _passes(self, indices: list[int], tile_counts: list[int]) -> Iterator[list[int]]:
        """Cut a list of frames into passes that fit the memory."""
        most_tiles, first, tiles = PASS_PIXELS // (self._views * TILE_PIXELS), 0, 0
        for at, index in enumerate(indices):
            most_frames = min(PASS_RANKS // int(self._layout.frame_ranks), MAX_FRAMES)
            if at > first and (tiles + tile_counts[index] > most_tiles or at - first >= most_frames):
                yield indices[first:at]
                first, tiles = at, 0
            tiles += tile_counts[index]
        if indices:
            yield indices[first:]

    def _draw(
        self,
        poses: ScenePoses,
        motion_to: tuple[ScenePoses, ScenePoses] | None,
        tiles: np.ndarray,
        samples: int,
        linear: bool,
        pictures: Pictures,
        motion_px: np.ndarray,
    ) -> None:
        if samples != SAMPLE_COUNT:
            raise ValueError(f"a GPU draws with {SAMPLE_COUNT} samples a pixel")
        if not tiles.any():
            return
        luminance, flicker, rgb, light = pictures
        if light is not None and not self._light.size:
            self._light = empty(self._rgb.shape, np.float32)
        colours = [pair for pair in ((self._rgb, rgb), (self._light, light)) if pair[1] is not None]
        # Colours are copied back whole, so the tiles that are not drawn must go up first.
        for on_device, on_host in () if tiles.all() else colours:
            write(on_device, on_host.reshape(on_device.shape))
        arrays = luminance, luminance if flicker is None else flicker, self._rgb, self._light, self._motion
        modes = linear, flicker is not None, rgb is not None, light is not None, motion_to is not None, False
        self._rasterise([poses, *(motion_to or ())], _entries_of(tiles), Outputs(*modes, *arrays))
        for on_device, on_host in colours:
            download(on_device, on_host.reshape(on_device.shape, copy=False))
        squared = self._counters[FIRST_MOTION:].view(np.float32).reshape(2, *tiles.shape)
        motion_px[:] = np.sqrt(squared[: len(motion_px)]) * np.float32(self.rig.focal_px)

    def _faces_at_centres(self, poses: ScenePoses, views: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        self._rasterise([poses], _entries_of(self._all_tiles), None)
        sky, pixels = np.int32(len(self.buffers.faces)), self._all_tiles.size * self._views * TILE_PIXELS
        read_centres(pixels, self._layout, self._ranks.array, self._keys.array, sky, *self._centres)
        faces, biased = (download(each).reshape(-1, *self._shape[2:])[list(views)] for each in self._centres)
        return faces, biased

    @cached_property
    def _centres(self) -> tuple[DeviceArray, DeviceArray]:
        return empty(self._rgb.shape[:3], np.int32), empty(self._rgb.shape[:3], np.float32)

    def _rasterise(self, times: list[ScenePoses], entries: np.ndarray, outputs: Outputs | None) -> None:
        """Draw a pass, as in ``FrameUploader.send``. With no ``outputs``, find the faces at pixels' centres."""
        if not self._uploader.are_hinged(times):
            self._check_poses(times)
        switches = self._switch_levels(times[: len(entries)])
        # Kernels cannot allocate, so they count what they would have needed. If a list was too short, it grows and the
        # pass is drawn again.
        while True:
            self._launch(len(entries), self._uploader.send(times, switches, entries), outputs)
            if not self._grow(*download(self._uploader.counters, self._counters)[:ENTRIES_RESERVED].tolist()):
                return

    def _grow(self, clusters: int, nearby: int, setups: int, entries: int) -> bool:
        """Make room for what a pass needed, and return whether any was lacking."""
        if is_short := clusters * self._cluster_ranks > int(self._layout.frame_ranks):
            self._layout = self._layout._replace(frame_ranks=np.int32(int(clusters * HEADROOM) * self._cluster_ranks))
        lists = self._nearby, self._setups, self._entries, self._entry_keys, self._ordered
        for each, needed in zip(lists, (nearby, setups, entries, entries, entries), strict=True):
            is_short |= each.array is not each.at_least(needed)
        return is_short

    def _launch(self, frame_count: int, slots: int, outputs: Outputs | None) -> None:
        scene, frames, layout, counters = self._scene, self._uploader.frames, self._layout, self._uploader.counters
        views, spread = self._views, np.float32(outputs is not None)
        ranks, view_tiles = frame_count * int(layout.frame_ranks), slots * views
        by_rank = self._ranks.at_least(ranks), self._projected.at_least(ranks)
        faces = Faces(*by_rank, self._nearby.array, self._glare_ranges.at_least(view_tiles))
        by_list = self._lengths.at_least(2 * view_tiles), self._starts.at_least(2 * view_tiles)
        bins, entries = Bins(self._setups.array, *by_list, self._ordered.array), self._entries.array
        samples = Samples(self._keys.at_least(view_tiles), self._farthest.at_least(view_tiles))
        clear(2 * view_tiles, bins.lengths)
        project(ranks, scene, frames, layout, spread, faces, counters)
        fill_bins(ranks * views, scene.faces, frames.bodies, layout, faces, bins, entries, counters)
        reserve_lists(view_tiles, frames, layout, faces, bins, counters)
        gather_entries(entries.size, entries, bins, self._entry_keys.array, counters)
        order_bins(entries.size, entries, bins, self._entry_keys.array, counters)
        draw_large(view_tiles * TILE_PIXELS, scene, frames, layout, faces, bins, samples, spread)
        draw_small(ranks * views, scene, frames, layout, faces, samples, spread)
        if outputs:
            shade_pixels(view_tiles * TILE_PIXELS, scene, frames, layout, faces, bins, samples.keys, outputs)
        if outputs and outputs.with_motion:
            reduce_motion(slots * MOTION_THREADS, layout, self._motion, counters)


def _entries_of(tiles: np.ndarray) -> np.ndarray:
    """The entries of a single frame that is drawn into pictures."""
    return np.where(tiles.reshape(1, -1), 0, NOT_DRAWN)
