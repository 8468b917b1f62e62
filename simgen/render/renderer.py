"""Pictures and labels of a scene from every camera of a rig."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np

from simgen.luminance import Domain
from simgen.render.culling import survey
from simgen.render.history import History
from simgen.render.mesh import Mesh
from simgen.render.poses import Poses
from simgen.render.records import CAMERA, Moment
from simgen.render.samples import CENTRES, PATTERNS
from simgen.render.scene import build_scene
from simgen.render.tiles import Window, tile_grid, windows
from simgen.render.views import draw_window
from simgen.render.workspace import Workspace, make_workspace
from simgen.rig import Rig
from simgen.semantics import Semantic

_NO_FLOATS, _NO_BYTES, _NO_INTS = np.empty(0, np.float32), np.empty(0, np.uint8), np.empty(0, np.int32)
_LABEL_TYPES = {"depth": np.float32, "semantic": np.uint8, "instance": np.uint32, "flow": np.float32}


class Renderer:
    """Draws one scene. Windows of tiles are shared out among ``threads``, whose number does not change the result."""

    def __init__(
        self,
        rig: Rig,
        mesh: Mesh,
        *,
        body: np.ndarray,
        shadow_boxes: np.ndarray,
        light: np.ndarray,
        wetness: float,
        shadowed_m: np.ndarray,
        threads: int = 1,
    ) -> None:
        """The arguments between ``mesh`` and ``threads`` are those of ``build_scene``."""
        self.rig = rig
        self.scene, order = build_scene(mesh, body, shadow_boxes, light, wetness, shadowed_m)
        classes = np.array([material.semantic for material in mesh.materials], np.uint8)
        # One more entry stands for the sky.
        self._by_face = {
            "semantic": np.append(classes[mesh.material[order]], np.uint8(Semantic.SKY)),
            "instance": np.append(mesh.instance[order], np.uint32(0)),
            "body": np.append(self.scene.faces["body"], 0),
            "depth_bias": np.append(self.scene.faces["depth_bias"], np.float32(1)),
        }
        self._offsets_m = rig.offsets_m().reshape(-1, 3)
        self._camera = np.array([(rig.width, rig.height, rig.focal_px, np.abs(self._offsets_m).max())], CAMERA)
        self._shape = rig.rows, rig.cols, rig.height, rig.width
        self._all_tiles = np.ones(tile_grid(rig), bool)
        threads = min(threads, len(list(windows(rig, self._all_tiles))))
        self._workspaces = [make_workspace(self.scene) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads)
        self._each = self._pool.map if threads > 1 else map

    def close(self) -> None:
        self._pool.shutdown()

    def survey(self, poses: Poses, earlier: Poses | None = None, later: Poses | None = None) -> Moment:
        """What all views share. Image motion is measured to ``earlier`` and to ``later``."""
        times = poses, earlier or poses, later or poses
        if poses.present is None:
            return survey(self.scene, self._camera, *times)
        scene = self.scene._replace(
            shadow_boxes=self.scene.shadow_boxes[self.scene.shadow_boxes["body"] < poses.present]
        )
        moment = survey(scene, self._camera, *times)
        return moment._replace(
            clusters=moment.clusters[scene.clusters["body"][moment.clusters["cluster"]] < poses.present]
        )

    def blank(self) -> np.ndarray:
        """Room for luminance: float32 (rows, cols, H, W)."""
        return np.empty(self._shape, np.float32)

    def blank_rgb(self) -> np.ndarray:
        """uint8 (rows, cols, H, W, 3), always in the host's memory."""
        return np.empty((*self._shape, 3), np.uint8)

    def history(self) -> History:
        """An empty one, on the renderer's device."""
        return History(self.rig, self._each)

    def draw(
        self,
        moment: Moment,
        domain: Domain,
        luminance: np.ndarray,
        rgb: np.ndarray | None = None,
        tiles: np.ndarray | None = None,
        samples: int = 8,
        measure_motion: bool = True,
    ) -> np.ndarray:
        """Fill the true ``tiles``, or all, of ``luminance`` and ``rgb``, with 8 or 16 coverage ``samples`` a pixel.

        Returns float32 (2, tile rows, tile columns): the largest image motion in pixels of any point that any view
        shows in a drawn tile, to the earlier and to the later poses. Without ``measure_motion`` it is empty.
        """
        self._check_shapes(luminance, rgb)
        flat = luminance.reshape(-1, copy=False), _NO_BYTES if rgb is None else rgb.reshape(-1, copy=False)
        tiles = self._all_tiles if tiles is None else tiles
        motion_px = np.zeros((2 * measure_motion, *tiles.shape), np.float32)
        self._draw_windows(moment, tiles, PATTERNS[samples], domain == "linear", motion_px, *flat, _NO_INTS, _NO_FLOATS)
        return motion_px

    def labels(self, moment: Moment, names: Sequence[str], velocity: np.ndarray) -> dict[str, np.ndarray]:
        """The named labels at the pixels' centres, (views, H, W), or (views, H, W, 2) for flow.

        ``velocity`` (B, 3, 4) takes a point of each body, in the rig's axes, to its velocity in them in m/s.
        """
        shape = len(self._offsets_m), self.rig.height, self.rig.width
        if not names:
            return {}
        faces, nearness = (array.reshape(shape) for array in self._find_centres(moment))
        labels = {name: np.empty((*shape, 2) if name == "flow" else shape, _LABEL_TYPES[name]) for name in names}
        for view, (offset_m, face) in enumerate(zip(self._offsets_m, faces, strict=True)):
            inverse = nearness[view] / self._by_face["depth_bias"][face]
            for name, label in labels.items():
                if name == "depth":
                    label[view] = np.divide(1, inverse, out=np.full_like(inverse, np.inf), where=inverse > 0)
                elif name == "flow":
                    label[view] = self._flow(offset_m, inverse, velocity, self._by_face["body"][face])
                else:
                    label[view] = self._by_face[name][face]
        return labels

    def _check_shapes(self, luminance: np.ndarray, rgb: np.ndarray | None) -> None:
        if luminance.shape != self._shape or (rgb is not None and rgb.shape != (*self._shape, 3)):
            raise ValueError(f"the rig's pictures have the shape {self._shape}")

    def _find_centres(self, moment: Moment) -> tuple[np.ndarray, np.ndarray]:
        """The face at each pixel's centre and its biased inverse depth, (rows, cols, H, W)."""
        faces, nearness = np.empty(self._shape, np.int32), np.empty(self._shape, np.float32)
        outputs = np.empty((0, 0, 0), np.float32), _NO_FLOATS, _NO_BYTES, faces.ravel(), nearness.ravel()
        self._draw_windows(moment, self._all_tiles, CENTRES, False, *outputs)
        return faces, nearness

    def _flow(self, offset_m: np.ndarray, nearness: np.ndarray, velocity: np.ndarray, body: np.ndarray) -> np.ndarray:
        """Image velocity (H, W, 2) in pixels a second. Points are scaled by inverse depth, so the sky works too."""
        y, x = np.indices(nearness.shape) - (np.array(nearness.shape)[:, None, None] - 1) / 2
        rays = np.stack([x, y], axis=-1) / self.rig.focal_px
        points = np.dstack([rays + offset_m[:2] * nearness[..., None], np.ones_like(nearness), nearness])
        speed = np.einsum("hwij,hwj->hwi", velocity.astype(np.float32)[body], points.astype(np.float32))
        return self.rig.focal_px * (speed[..., :2] - rays * speed[..., 2:])

    def _draw_windows(
        self, moment: Moment, tiles: np.ndarray, patterns: np.ndarray, linear: bool, *outputs: np.ndarray
    ) -> None:
        """``draw_window`` over the tiles. Each thread takes the next window that is left."""
        left: SimpleQueue[Window | None] = SimpleQueue()
        for window in [*windows(self.rig, tiles), *[None] * len(self._workspaces)]:
            left.put(window)

        def run(work: Workspace) -> None:
            work.is_projected[:] = False
            for window in iter(left.get, None):
                draw_window(self.scene, moment, work, window, self._offsets_m, patterns, linear, *outputs)

        list(self._each(run, self._workspaces))
