"""The renderer for a CPU, which shares out windows of tiles among threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from simgen.render.cpu.window import draw_windows
from simgen.render.cpu.workspace import Workspace, make_workspace
from simgen.render.raster.records import FrameData, Pictures
from simgen.render.raster.samples import CENTRES, PATTERNS
from simgen.render.raster.tiles import windows
from simgen.render.renderer import Renderer
from simgen.render.scene import SceneDescription, ScenePoses
from simgen.render.tile_history import TileHistory

# An output that is not wanted is empty rather than None, so that numba compiles the kernel only once.
_NO_FLOATS, _NO_BYTES, _NO_INTS = np.empty(0, np.float32), np.empty(0, np.uint8), np.empty(0, np.int32)
_NO_PICTURES = Pictures(_NO_FLOATS, _NO_FLOATS, _NO_BYTES, _NO_FLOATS)
_PARTS_PER_THREAD = 16


class CpuRenderer(Renderer):
    def __init__(self, scene: SceneDescription, threads: int = 1) -> None:
        super().__init__(scene)
        threads = min(threads, len(list(windows(self.rig, self._all_tiles))))
        self._workspaces = [make_workspace(self.buffers) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads)
        self._map = self._pool.map if threads > 1 else map

    def close(self) -> None:
        self._pool.shutdown()

    def empty_luminance(self) -> np.ndarray:
        return np.empty(self._shape, np.float32)

    def tile_history(self) -> TileHistory:
        return TileHistory(self.rig, self._map, with_flicker=self.flickers)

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
        flat = Pictures._make(
            empty if each is None else each.reshape(-1, copy=False)
            for each, empty in zip(pictures, _NO_PICTURES, strict=True)
        )
        frame = self.cull(poses, motion_to)
        self._draw_windows(
            frame, tiles, self._offsets_m, PATTERNS[samples], linear, motion_px, flat, _NO_INTS, _NO_FLOATS
        )

    def _faces_at_centres(self, poses: ScenePoses, views: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        shape = len(views), self.rig.height, self.rig.width
        faces, inverse_depth = np.empty(shape, np.int32), np.empty(shape, np.float32)
        outputs = np.empty((0, 0, 0), np.float32), _NO_PICTURES, faces.ravel(), inverse_depth.ravel()
        self._draw_windows(self.cull(poses), self._all_tiles, self._offsets_m[list(views)], CENTRES, False, *outputs)
        return faces, inverse_depth

    def _draw_windows(self, frame: FrameData, tiles: np.ndarray, *arguments: Any) -> None:
        """Run ``draw_windows`` over the tiles. Windows differ much in cost, so each thread takes the next few."""
        todo = np.array(list(windows(self.rig, tiles)), np.int64).reshape(-1, 4)
        # Each call costs as much as drawing a few thousand pixels, so a lone thread makes only one.
        threads = len(self._workspaces)
        left: SimpleQueue[np.ndarray] = SimpleQueue()
        for part in np.array_split(todo, 1 if threads == 1 else _PARTS_PER_THREAD * threads):
            left.put(part)

        def run(work: Workspace) -> None:
            work.start_drawing()
            with suppress(Empty):
                while True:
                    draw_windows(self.buffers, frame, work, left.get_nowait(), *arguments)

        list(self._map(run, self._workspaces))
