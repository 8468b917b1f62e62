"""Draw a scene description from every camera of its rig, on the CPU or a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np

from simgen.calibration.calibrated_rig import CalibratedRig, cameras_of
from simgen.calibration.camera import Camera
from simgen.dataset.format.labels import LABELS
from simgen.luminance import Domain
from simgen.render.box_motion import camera_of
from simgen.render.buffers import build_buffers
from simgen.render.cpu.ray_casting import Pinhole
from simgen.render.light_tables import TunnelFinder
from simgen.render.raster.culling import cull
from simgen.render.raster.records import GLARE, FrameData, Pictures, SceneBuffers, Viewport
from simgen.render.raster.spotlight_culling import cull_spotlights
from simgen.render.raster.tiles import tile_grid
from simgen.render.scene import SceneDescription, ScenePoses, velocity_at
from simgen.render.tile_history import TileHistory

FACE_LABELS = ("depth", "semantic", "instance", "flow")
"""The labels that a renderer gives itself. ``labels.labeller`` gives all."""


class Surfaces(NamedTuple):
    """What the centres of one view's pixels show."""

    view: int
    """Counted row by row."""
    faces: np.ndarray
    """int32 (H, W). The sky's number is one past the last face's."""
    inverse_depth: np.ndarray
    """float32 (H, W), in 1/m."""


class Drawing(NamedTuple):
    """Some tiles at one time, for a ``TileHistory``."""

    t_us: int
    poses: ScenePoses
    tiles: np.ndarray
    steepening: np.ndarray
    luminance: Any = None
    """The whole picture, if it has been drawn already."""
    flicker: Any = None


def render(
    scene: SceneDescription, t_us: int = 0, labels: Sequence[str] = (), domain: Domain = "display"
) -> dict[str, np.ndarray]:
    """Draw a scene once, on the CPU. To draw it many times, keep what ``make_renderer`` returns.

    The result has uint8 "rgb" (rows, cols, H, W, 3), float32 "luminance" (rows, cols, H, W) with white at 1 and no
    upper limit, and whichever ``labels`` are named: "depth", "semantic" and "instance" (rows, cols, H, W), and "flow"
    (rows, cols, H, W, 2).
    """
    with closing(make_renderer(scene)) as renderer:
        poses, luminance, rgb = scene.poses_at(t_us / 1e6), renderer.empty_luminance(), renderer.empty_rgb()
        renderer.draw(poses, domain, luminance, rgb)
        by_view = renderer.labels(poses, labels, velocity_at(scene.poses_at, t_us, poses))
    by_row = {name: label.reshape(*rgb.shape[:2], *label.shape[1:]) for name, label in by_view.items()}
    return {"rgb": rgb, "luminance": luminance, **by_row}


def make_renderer(scene: SceneDescription, device: str = "cpu", threads: int = 1) -> "Renderer":
    """A renderer for the "cpu" or for "cuda". The number of ``threads`` changes no result. Close it when done."""
    # Each is imported on demand, since the GPU's needs an optional library.
    if device == "cuda":
        from simgen.render.cuda.renderer import CudaRenderer
        from simgen.render.lenses.cuda import CudaLensRenderer

        return CudaLensRenderer(scene) if isinstance(scene.rig, CalibratedRig) else CudaRenderer(scene)
    if device != "cpu":
        raise ValueError(f"device must be cpu or cuda, not {device!r}")
    if isinstance(scene.rig, CalibratedRig):
        from simgen.render.lenses.renderer import LensRenderer

        return LensRenderer(scene, threads)
    from simgen.render.cpu.renderer import CpuRenderer

    return CpuRenderer(scene, threads)


class Renderer(ABC):
    """Draws one scene at any poses. Luminance stays in the device's memory; all else comes back as NumPy arrays."""

    def __init__(self, scene: SceneDescription, twin: "Renderer | None" = None) -> None:
        """``twin`` draws the same scene with another rig, and shares its buffers."""
        self.rig = rig = scene.rig
        self._tunnels = TunnelFinder(scene.tunnels)
        self.buffers: SceneBuffers
        self.by_face: dict[str, np.ndarray]
        self.buffers, self.by_face = (twin.buffers, twin.by_face) if twin else build_buffers(scene, self._tunnels)
        self.white_cd_m2 = scene.light.white_cd_m2
        """The luminance that 1 stands for."""
        spotlights, emissions = self.buffers.spotlights, self.buffers.emissions
        self.flickers = any(map(np.any, (spotlights["ripple"], emissions["flicker"], self.buffers.room["flickers"])))
        self._switch_count = np.append(spotlights["switch"], emissions["switch"]).max(initial=-1) + 1
        self._body_count = len(scene.bodies)
        self._offsets_m = rig.offsets_m().reshape(-1, 3)
        self._principal_points_px = rig.principal_points_px().reshape(-1, 2)
        self._camera = camera_of(rig)
        self._shape = rig.rows, rig.cols, rig.height, rig.width
        self._all_tiles = np.ones(tile_grid(rig), bool)

    def close(self) -> None:  # noqa: B027  A GPU's memory is freed with its arrays.
        """Stop any threads."""

    @abstractmethod
    def empty_luminance(self) -> Any:
        """An array for ``draw`` to fill: float32 (rows, cols, H, W), on the renderer's device."""

    def empty_rgb(self) -> np.ndarray:
        """An array for ``draw`` to fill: uint8 (rows, cols, H, W, 3)."""
        return np.empty((*self._shape, 3), np.uint8)

    @abstractmethod
    def tile_history(self) -> TileHistory:
        """An empty history of this rig's tiles, on the renderer's device."""

    def cull(self, poses: ScenePoses, motion_to: tuple[ScenePoses, ScenePoses] | None = None) -> FrameData:
        """Do the work that all views share: pose the bodies, and list the faces, shadows and lamps in sight."""
        times = poses, *(motion_to or (poses, poses))
        self._check_poses(times)
        switches = self._switch_levels([poses])[0]
        bodies, clusters, shadows = cull(self.buffers, self._camera, *times)
        bodies["tunnel"] = self._tunnels.at(np.vstack([poses.world_from_rig[:3, 3], poses.world_from_body[:, :3, 3]]))
        spotlights, glares = np.empty_like(self.buffers.spotlights), np.empty(len(self.buffers.spotlights), GLARE)
        if len(spotlights):
            present = bodies if poses.present is None else bodies[: 1 + poses.present]
            counts = cull_spotlights(self.buffers, self._camera, present, switches, spotlights, glares)
            spotlights, glares = spotlights[: counts[0]], glares[: counts[1]]
        return FrameData(self._camera, bodies, clusters, shadows, spotlights, glares, switches)

    def _check_poses(self, times: Sequence[ScenePoses]) -> None:
        """Kernels check no index, so a missing pose would be read from beyond its array."""
        for each in times:
            if each.world_from_body.shape != (self._body_count, 4, 4):
                raise ValueError(f"the scene has {self._body_count} bodies, but poses of {each.world_from_body.shape}")

    def _switch_levels(self, times: Sequence[ScenePoses]) -> np.ndarray:
        """float32 (times, switches): the levels of the switches that the scene names."""
        levels = np.array([each.switches[: self._switch_count] for each in times], np.float32)
        if levels.shape[1] < self._switch_count or not (levels >= 0).all():
            raise ValueError(f"the scene needs levels of 0 or more for {self._switch_count} switches, not {levels[0]}")
        return levels

    def draw(
        self,
        poses: ScenePoses,
        domain: Domain,
        luminance: Any,
        rgb: np.ndarray | None = None,
        *,
        flicker: Any = None,
        light: np.ndarray | None = None,
        tiles: np.ndarray | None = None,
        motion_to: tuple[ScenePoses, ScenePoses] | None = None,
        samples: int = 8,
    ) -> np.ndarray:
        """Fill ``luminance`` and, if given, ``rgb``, with 8 or, on the CPU only, 16 coverage ``samples`` a pixel.

        ``flicker`` is an array like ``luminance``, for the depth of mains flicker in the linear light. ``light`` is
        float32 in the shape of ``rgb``, for linear colours with no upper limit.

        With bool ``tiles`` (tile rows, tile columns), only the true ones are drawn. ``motion_to`` is a pair of other
        poses. The result is then float32 (2, tile rows, tile columns): how many pixels the fastest point that any view
        shows in a drawn tile would move on the way to each. Without ``motion_to`` the result is empty.
        """
        shapes = (luminance, self._shape), (flicker, self._shape), *((each, (*self._shape, 3)) for each in (rgb, light))
        if any(array is not None and array.shape != shape for array, shape in shapes):
            raise ValueError(f"the rig's pictures have the shape {self._shape}")
        tiles = self._all_tiles if tiles is None else tiles
        if tiles.shape != self._all_tiles.shape:
            raise ValueError(f"the rig's tiles have the shape {self._all_tiles.shape}")
        if domain not in get_args(Domain):
            raise ValueError(f"domain must be display or linear, not {domain!r}")
        motion_px = np.zeros((2 if motion_to else 0, *tiles.shape), np.float32)
        pictures = Pictures(luminance, flicker, rgb, light)
        self._draw(poses, motion_to, tiles, samples, domain == "linear", pictures, motion_px)
        return motion_px

    def draw_into(self, history: TileHistory, drawings: Sequence[Drawing], domain: Domain) -> None:
        """Add drawings to a history, in order."""
        for t_us, poses, tiles, steepening, luminance, flicker in drawings:
            if luminance is None:
                luminance, flicker = history.scratch
                self.draw(poses, domain, luminance, flicker=flicker, tiles=tiles)
            history.add(luminance, t_us, tiles, steepening, flicker)

    def light(self, poses: ScenePoses, wave: float = 0.0) -> np.ndarray:
        """Linear RGB, float32 (rows, cols, H, W, 3) with white at 1, at a value of the mains' wave from -1 to 1.

        A pixel's colour flickers as its luminance does.
        """
        luminance, flicker = self._scratch
        light = np.empty((*self._shape, 3), np.float32)
        is_mean = wave == 0 or not self.flickers
        self.draw(poses, "linear", luminance, flicker=None if is_mean else flicker, light=light)
        if not is_mean:
            light *= 1 + np.float32(wave) * self.on_host(flicker)[..., None]
        return light

    def by_tile(
        self, estimate: Callable[..., np.ndarray], first: ScenePoses, last: ScenePoses, *arguments: Any
    ) -> np.ndarray:
        """Return ``estimate(rig, first, last, *arguments)``, which is the motion in each tile of a rig of pinholes."""
        return estimate(self.rig, first, last, *arguments)

    def on_host(self, array: Any) -> np.ndarray:
        """One of the device's arrays as NumPy's."""
        return array

    @cached_property
    def _scratch(self) -> tuple[Any, Any]:
        return self.empty_luminance(), self.empty_luminance()

    def labels(self, poses: ScenePoses, names: Sequence[str], velocity: np.ndarray) -> dict[str, np.ndarray]:
        """The named labels at the pixels' centres: (views, H, W), or (views, H, W, 2) for flow.

        Only flow uses ``velocity``, which is what ``velocity_at`` returns.
        """
        if unknown := set(names) - set(FACE_LABELS):
            raise ValueError(f"there is no label {min(unknown)!r}; there are {', '.join(FACE_LABELS)}")
        views = list(self.surfaces(poses, range(len(self._offsets_m)))) if names else []
        return {name: np.stack([self.face_label(name, seen, velocity) for seen in views]) for name in names}

    def surfaces(self, poses: ScenePoses, views: Sequence[int]) -> Iterator[Surfaces]:
        """Yield what each of these views shows. They are numbered row by row."""
        for view, faces, biased in zip(views, *self._faces_at_centres(poses, views), strict=True):
            yield Surfaces(view, faces, biased / self.by_face["depth_bias"][faces])

    def face_label(self, name: str, seen: Surfaces, velocity: Any) -> np.ndarray:
        """One of ``FACE_LABELS`` for one view."""
        inverse = seen.inverse_depth
        if name == "depth":
            return np.divide(1, inverse, out=np.full_like(inverse, np.inf), where=inverse > 0)
        if name == "flow":
            return self._flow(seen.view, inverse, velocity, self.by_face["body"][seen.faces]).astype(LABELS[name].dtype)
        return self.by_face[name][seen.faces]

    @cached_property
    def cameras(self) -> Sequence[Camera]:
        """Each view's camera, row by row."""
        return cameras_of(self.rig)

    def pinholes(self, poses: ScenePoses, view: int) -> Iterator[Pinhole]:
        """Yield pinhole cameras that together cover a view, for casting rays."""
        rig, (x_m, y_m, _), (left_px, top_px) = self.rig, self._offsets_m[view], -self._principal_points_px[view]
        viewport = Viewport(x_m, y_m, rig.focal_px, left_px, top_px, rig.width, rig.height)
        yield Pinhole(self.cull(poses), viewport, (slice(0, rig.height), slice(0, rig.width)), np.eye(3))

    def _flow(self, view: int, inverse: np.ndarray, velocity: np.ndarray, body: np.ndarray) -> np.ndarray:
        """One view's image velocity (H, W, 2) in pixels a second, from each pixel's inverse depth and body."""
        y, x = np.indices(inverse.shape)
        rays = (np.stack([x, y], axis=-1) - self._principal_points_px[view]) / self.rig.focal_px
        # Homogeneous points, scaled by inverse depth, stay finite in the sky.
        points = np.dstack([rays + self._offsets_m[view, :2] * inverse[..., None], np.ones_like(inverse), inverse])
        speed = np.einsum("hwij,hwj->hwi", velocity.astype(np.float32)[body], points.astype(np.float32))
        return self.rig.focal_px * (speed[..., :2] - rays * speed[..., 2:])

    @abstractmethod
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
        """Fill the true ``tiles`` of the last two arguments."""

    @abstractmethod
    def _faces_at_centres(self, poses: ScenePoses, views: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The face at each pixel's centre and its biased inverse depth, both (views, H, W)."""
