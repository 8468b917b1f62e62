"""Describe a clip in a town to the renderer: the town, its traffic, the light and the cameras."""

from dataclasses import replace
from functools import partial

import numpy as np

from simgen.render.hinges import HingedPoses
from simgen.render.labels.unlit import unlit
from simgen.render.lights import daylight
from simgen.render.materials import Material, Surface
from simgen.render.mesh import MeshBuilder
from simgen.render.pose_series import PoseSeries
from simgen.render.renderer import make_renderer, render
from simgen.render.scene import SceneDescription, ScenePoses, ShadowRegion, look_at
from simgen.rig import Rig
from simgen.scenario.clip import Clip
from simgen.scenario.script import Script
from simgen.seeds import stream
from simgen.semantics import Semantic
from simgen.worlds.interface import PoseAt
from simgen.worlds.rendered.drive import RenderedDrive
from simgen.worlds.streets.actor_bodies import ActorBodies, choose_models
from simgen.worlds.streets.night.lighting import switch_levels, with_lamps
from simgen.worlds.streets.rig_path import actors_in_the_way, rig_path
from simgen.worlds.streets.town.town import Town
from simgen.worlds.streets.traffic.simulation import Traffic

SHADOW_MARGIN_M = np.array([(-70, -70, -20), (70, 70, 60)])
"""The margins (low, high) along x, y and z by which the region with shadows exceeds the lanes' bounding box."""
SHADOW_TEXEL_M = 0.08
WETTED = (Semantic.ROAD, Semantic.ROAD_LINE, Semantic.SIDEWALK)
DRY_GLOSS_UNDER_LAMPS = 0.1
"""The share of its sheen that a dry road keeps in a clip with lamps. With all, it would mirror them as if wet."""


def drive_through(
    town: Town, clip: Clip, threads: int = 1, script: Script | None = None, device: str = "cpu", is_lit: bool = True
) -> RenderedDrive:
    """Start a clip in ``town``, rendered on the "cpu" or with "cuda". Close the drive when done.

    Without ``is_lit`` it starts sooner, and is good only for labels.
    """
    traffic = Traffic(town, clip, script)
    scene = describe_scene(town, traffic, clip)
    renderer = make_renderer(scene if is_lit else unlit(scene), device, threads)
    make_path = partial(_own_rig_path, town, clip, script)
    return RenderedDrive(clip, renderer, scene.poses_at, town.network.origin_m, traffic.attributes, make_path)


def draw_bare_ground() -> None:
    """Draw the least scene that needs the same kernels as a town."""
    faces = MeshBuilder()
    faces.add([(0, 0, 0), (1, 0, 0), (0, 1, 0)], Material(Semantic.ROAD, surface=Surface.GROUND))
    light = daylight(time_of_day_h=12, cloudiness=0, visibility_m=1000, rng=stream("clouds"))
    poses, rig = ScenePoses(look_at((0, 0, 1), (0, 0, 0))), Rig(1, 1, 16, 16, fov_deg=90, baseline_m=0.1)
    render(SceneDescription(faces.build(), light, rig, lambda t_s: poses))


def _own_rig_path(town: Town, clip: Clip, script: Script | None) -> PoseAt:
    """The traffic keeps only its recent past, so a vehicle's path needs a second run of it."""
    if clip.motion:
        return rig_path(town, clip, clip.motion)
    traffic = Traffic(town, clip, script)
    return lambda t_s: traffic.at(t_s).world_from_rig


def describe_scene(town: Town, traffic: Traffic, clip: Clip) -> SceneDescription:
    models = choose_models(traffic.kinds, stream(clip.seed, clip.map, clip.region, "looks"))
    path = rig_path(town, clip, clip.motion) if clip.motion else None
    actors = ActorBodies(models, None, actors_in_the_way(town, clip, path)) if path else ActorBodies(models)
    weather, clouds = clip.weather, stream(clip.seed, clip.map, clip.region, "clouds")
    lanes_m = np.concatenate([lane.centre_m for lane in town.network.lanes])
    low_m, high_m = np.array([lanes_m.min(axis=0), lanes_m.max(axis=0)]) + SHADOW_MARGIN_M

    def poses_at_times(times_s: np.ndarray) -> list[ScenePoses]:
        states = traffic.at_times(times_s)
        rigs = path(times_s) if path else states.world_from_rig
        switches = switch_levels(states) if clip.lamps else np.empty((len(times_s), 0))
        return [
            HingedPoses.of(world_from_rig, actors.hinges, joints, actors.present(count), levels)
            for world_from_rig, joints, count, levels in zip(
                rigs, actors.joints(states), states.present, switches, strict=True
            )
        ]

    scene = SceneDescription(
        static_mesh=replace(town.mesh, materials=tuple(_wet(each, clip) for each in town.mesh.materials)),
        light=daylight(weather.time_of_day_h, weather.cloudiness, weather.visibility_m, clouds),
        rig=clip.rig,
        poses_at=PoseSeries(poses_at_times),
        bodies=actors.bodies,
        shadow_region=ShadowRegion(low_m, high_m, SHADOW_TEXEL_M),
        is_reused=True,
    )
    return with_lamps(scene, town, traffic.kinds, actors, clip, clip.lamps) if clip.lamps else scene


def _wet(material: Material, clip: Clip) -> Material:
    """Return the material as it looks after rain, which makes roads and pavements darker and shinier."""
    if material.semantic not in WETTED:
        return material
    wetness, dry_gloss = clip.weather.wetness, material.gloss * (DRY_GLOSS_UNDER_LAMPS if clip.lamps else 1)
    tint = tuple(np.multiply(material.tint, 1 - 0.4 * wetness).tolist())
    return replace(material, tint=tint, gloss=max(dry_gloss, 0.7 * wetness))
