"""Send the poses and tiles of several frames to the GPU in one copy, and have it cull them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simgen.compute.cuda.runtime import empty, upload
from simgen.compute.cuda.staging_buffer import StagingBuffer
from simgen.render.cuda.culling import find_seen, order_seen, pose_bodies, pose_hinged
from simgen.render.cuda.tables import FIRST_MOTION, HISTORY_ENTRY, NOT_DRAWN, SEEN_KINDS, Frames
from simgen.render.raster.records import BODY, CAST_SHADOW, GLARE, SPOTLIGHT, SceneBuffers
from simgen.render.scene import ScenePoses

MAX_FRAMES = 48
"""The most frames in a pass."""


class FrameUploader:
    """Fills ``frames``, and the ``slots`` and ``drawn`` of a ``TileLayout``. It also clears the ``counters``."""

    def __init__(
        self, scene: SceneBuffers, camera: np.ndarray, tunnel_rows: np.ndarray, bodies: int, switches: int, tiles: int
    ) -> None:
        """``scene`` is on the GPU, and ``bodies`` does not count the static mesh."""
        self._scene, self._tunnel_rows, self._body_count = scene, upload(tunnel_rows), bodies
        poses_shape = MAX_FRAMES, 1 + bodies, 4, 4
        # Only what is used of the last array goes up, so that is the largest.
        self._staging = StagingBuffer(
            counters=((FIRST_MOTION + 2 * tiles,), np.int32),
            seen_counts=((MAX_FRAMES, SEEN_KINDS), np.int32),
            present=((MAX_FRAMES,), np.int32),
            world_from_rig=((MAX_FRAMES, 4, 4), np.float64),
            switches=((MAX_FRAMES, max(switches, 1)), np.float32),
            slots=((MAX_FRAMES, tiles), np.int32),
            drawn=((MAX_FRAMES * tiles, 3), np.int32),
            poses=((MAX_FRAMES * (1 + bodies) * 16,), np.float64),
        )
        self._sent = sent = self._staging.on_device
        self.counters, self.slots, self.drawn = sent["counters"], sent["slots"], sent["drawn"]
        self._frames_and_tiles = np.argwhere(np.ones((MAX_FRAMES, tiles, 1))).astype(np.int32, order="C")
        self._sent_poses = sent["poses"].reshape(poses_shape)
        self._hinged_poses = upload(np.broadcast_to(np.eye(4), poses_shape))
        self._hinges: tuple[Any, Any] = None, None
        """The last hinges, on the host and on the GPU."""
        self._rig_from_all = empty((*poses_shape[:2], 3, 4), np.float64)
        shadows, lamps = max(len(scene.shadow_boxes), 1), max(len(scene.spotlights), 1)
        self._keys = empty((MAX_FRAMES, SEEN_KINDS, max(len(scene.clusters), shadows, lamps)), np.int64)
        self.frames = Frames(
            camera=upload(camera),
            bodies=empty(poses_shape[:2], BODY),
            shadows=empty((MAX_FRAMES, shadows), CAST_SHADOW),
            spotlights=empty((MAX_FRAMES, lamps), SPOTLIGHT),
            glares=empty((MAX_FRAMES, lamps), GLARE),
            switches=sent["switches"],
            seen=empty(self._keys.shape, np.int32),
            seen_counts=sent["seen_counts"],
        )

    def are_hinged(self, times: Sequence[ScenePoses]) -> bool:
        """Whether these poses are complete ``HingedPoses`` of the same bodies, so that only their joints need go up."""
        first: Any = times[0]
        hinges = getattr(first, "hinges", ())
        return (
            0 < len(hinges) == self._body_count
            and len(first.joints) <= 16 * self._body_count
            and all(getattr(each, "hinges", None) is hinges for each in times)
        )

    def send(self, times: Sequence[ScenePoses], switches: np.ndarray, entries: np.ndarray) -> int:
        """Prepare a frame for each row of ``entries`` (frames, tiles), and return how many tiles they draw in all.

        An entry is ``NOT_DRAWN``, or the tile's place in a history. A single frame may have two more ``times``, to
        which its motion is measured.
        """
        count, is_hinged, given = len(entries), self.are_hinged(times), list[Any](times)
        places = np.flatnonzero(entries != NOT_DRAWN)
        slots, drawn = np.full(entries.size, NOT_DRAWN, np.int32), self._frames_and_tiles.take(places, axis=0)
        slots[places], drawn[:, HISTORY_ENTRY] = np.arange(len(places)), entries.take(places)
        self._staging.send(
            present=np.array([1 + (self._body_count if each.present is None else each.present) for each in times]),
            world_from_rig=np.array([each.world_from_rig for each in times]),
            slots=slots.reshape(entries.shape),
            drawn=drawn,
            poses=[each.joints if is_hinged else each.world_from_all.ravel() for each in given],
            **({"switches": switches} if switches.size else {}),
        )
        sent, poses = self._sent, self._hinged_poses if is_hinged else self._sent_poses
        if is_hinged:
            if self._hinges[0] is not given[0].hinges:
                self._hinges = given[0].hinges, upload(given[0].hinges)
            pose_hinged(len(times) * self._body_count, self._hinges[1], sent["poses"], len(given[0].joints), poses)
        all_poses, things = (sent["world_from_rig"], poses, self._rig_from_all), count * self._keys.shape[2]
        pose_bodies(
            count * (1 + self._body_count), *all_poses, len(times) > count, self._tunnel_rows, self.frames.bodies
        )
        find_seen(things, self._scene, self.frames, sent["present"], self._keys)
        order_seen(things, self._keys, self.frames.seen_counts, self.frames.seen)
        return len(places)
