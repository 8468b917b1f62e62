"""Pictures and labels of a scene from every camera of a rig."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from simgen.luminance import Domain
from simgen.rig import Rig
from simgen.semantics import Semantic
from simgen.worlds.builtin.mesh import Mesh
from simgen.worlds.builtin.render.culling import invert, survey
from simgen.worlds.builtin.render.records import CAMERA, Moment
from simgen.worlds.builtin.render.scene import build_scene
from simgen.worlds.builtin.render.views import draw_view
from simgen.worlds.builtin.render.workspace import Workspace, make_workspace

Result = TypeVar("Result")

_NO_FLOATS, _NO_BYTES, _NO_INTS = np.empty(0, np.float32), np.empty(0, np.uint8), np.empty(0, np.int32)
_LABEL_TYPES = {"depth": np.float32, "semantic": np.uint8, "instance": np.uint32, "flow": np.float32}


@dataclass(frozen=True)
class Poses:
    world_from_rig: np.ndarray
    """(4, 4)."""
    world_from_body: np.ndarray
    """(B, 4, 4). Body 0 is the town, and its pose is the identity."""

    @cached_property
    def rig_from_body(self) -> np.ndarray:
        return invert(self.world_from_rig) @ self.world_from_body


class Renderer:
    """Draws one scene. Views are shared out among ``threads``, whose number does not change the result."""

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
        self._workspaces = [make_workspace(self.scene, rig.width) for _ in range(min(threads, len(rig.views)))]
        self._pool = ThreadPoolExecutor(len(self._workspaces))

    def close(self) -> None:
        self._pool.shutdown()

    def survey(self, poses: Poses, earlier: Poses | None = None) -> Moment:
        """What all views share. Image motion is measured from ``earlier``."""
        before = (earlier or poses).rig_from_body
        return survey(self.scene, self._camera, poses.world_from_body, poses.rig_from_body, before)

    def draw(self, moment: Moment, domain: Domain, luminance: np.ndarray, rgb: np.ndarray | None = None) -> float:
        """Fill float32 ``luminance`` (rows, cols, H, W) and uint8 ``rgb`` (rows, cols, H, W, 3), both contiguous.

        Returns the largest image motion of any visible point in any view, in pixels.
        """
        greys = luminance.reshape(len(self._offsets_m), self.rig.height * self.rig.width, copy=False)
        colours = None if rgb is None else rgb.reshape(len(greys), 3 * greys.shape[1], copy=False)

        def one(view: int, work: Workspace) -> float:
            outputs = greys[view], _NO_BYTES if colours is None else colours[view], _NO_INTS, _NO_FLOATS
            return draw_view(self.scene, moment, work, self._offsets_m[view], domain == "linear", *outputs)

        return max(self._each_view(one))

    def labels(self, moment: Moment, names: Sequence[str], velocity: np.ndarray) -> dict[str, np.ndarray]:
        """The named labels at the pixels' centres, (views, H, W), or (views, H, W, 2) for flow.

        ``velocity`` (B, 3, 4) takes a point of each body, in the rig's axes, to its velocity in them in m/s.
        """
        shape = len(self._offsets_m), self.rig.height, self.rig.width
        labels = {name: np.empty((*shape, 2) if name == "flow" else shape, _LABEL_TYPES[name]) for name in names}

        def one(view: int, work: Workspace) -> None:
            faces, nearness = np.empty(shape[1:], np.int32), np.empty(shape[1:], np.float32)
            outputs = _NO_FLOATS, _NO_BYTES, faces.ravel(), nearness.ravel()
            draw_view(self.scene, moment, work, self._offsets_m[view], False, *outputs)
            nearness /= self._by_face["depth_bias"][faces]
            for name, label in labels.items():
                if name == "depth":
                    label[view] = np.divide(1, nearness, out=np.full_like(nearness, np.inf), where=nearness > 0)
                elif name == "flow":
                    label[view] = self._flow(self._offsets_m[view], nearness, velocity, self._by_face["body"][faces])
                else:
                    label[view] = self._by_face[name][faces]

        if labels:
            self._each_view(one)
        return labels

    def _flow(self, offset_m: np.ndarray, nearness: np.ndarray, velocity: np.ndarray, body: np.ndarray) -> np.ndarray:
        """Image velocity (H, W, 2) in pixels a second. Points are scaled by inverse depth, so the sky works too."""
        y, x = np.indices(nearness.shape) - (np.array(nearness.shape)[:, None, None] - 1) / 2
        rays = np.stack([x, y], axis=-1) / self.rig.focal_px
        points = np.dstack([rays + offset_m[:2] * nearness[..., None], np.ones_like(nearness), nearness])
        speed = np.einsum("hwij,hwj->hwi", velocity.astype(np.float32)[body], points.astype(np.float32))
        return self.rig.focal_px * (speed[..., :2] - rays * speed[..., 2:])

    def _each_view(self, task: Callable[[int, Workspace], Result]) -> list[Result]:
        """Run ``task`` on every view. The results come in no particular order."""
        remaining = iter(range(len(self._offsets_m)))

        def run(work: Workspace) -> list[Result]:
            work.is_projected[:] = False
            return [task(view, work) for view in remaining]

        if len(self._workspaces) == 1:
            return run(self._workspaces[0])
        return [result for results in self._pool.map(run, self._workspaces) for result in results]
