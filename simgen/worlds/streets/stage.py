"""Puts a clip together: the town, its traffic, the light and the renderer."""

import numpy as np

from simgen.render.daylight import daylight
from simgen.render.mesh import join
from simgen.render.poses import Poses
from simgen.render.renderer import Renderer
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.seeds import stream
from simgen.worlds.streets.cast import Cast, dress
from simgen.worlds.streets.drive import BuiltinDrive
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.simulation import Traffic

SHADOWED_MARGIN_M = ((-70, -70, -20), (70, 70, 60))
"""How far beyond the outermost lanes shadows fall."""


def _renderer_type(device: str) -> type[Renderer]:
    if device == "cpu":
        return Renderer
    from simgen.render.cuda.renderer import CudaRenderer

    return CudaRenderer


def stage(town: Town, clip: Clip, threads: int = 1, script: Script | None = None, device: str = "cpu") -> BuiltinDrive:
    """A drive through ``town``, drawn on the "cpu" or with "cuda". Close its renderer when done."""
    traffic = Traffic(town, clip, script)
    cast = Cast(dress(traffic.kinds, stream(clip.seed, clip.map, clip.region, "looks")))
    meshes = {0: town.mesh, **cast.meshes}
    lanes_m = np.concatenate([lane.centre_m for lane in town.network.lanes])
    renderer = _renderer_type(device)(
        clip.rig,
        join(list(meshes.values())),
        body=np.repeat(list(meshes), [len(mesh) for mesh in meshes.values()]),
        shadow_boxes=cast.shadow_boxes,
        light=daylight(clip.weather, stream(clip.seed, clip.map, clip.region, "clouds")),
        wetness=clip.weather.wetness,
        shadowed_m=np.array([lanes_m.min(axis=0), lanes_m.max(axis=0)]) + SHADOWED_MARGIN_M,
        threads=threads,
    )

    def poses_at(t_s: float) -> Poses:
        state = traffic.at(t_s)
        return Poses(state.world_from_rig, cast.world_from_body(state), cast.present(state))

    return BuiltinDrive(clip, renderer, poses_at, town.network.origin_m, traffic.attributes)
