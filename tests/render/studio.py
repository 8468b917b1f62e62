"""Small scenes for testing the renderer. The camera stands at ``eye`` and looks along +x."""

import numpy as np

from simgen.render.daylight import daylight
from simgen.render.mesh import Material, MeshBuilder, Surface
from simgen.render.poses import Poses
from simgen.render.records import LIGHT, SHADOW_BOX
from simgen.render.renderer import Renderer
from simgen.rig import Rig
from simgen.scenario.clip import Weather
from simgen.semantics import Semantic

RIG = Rig(1, 1, 101, 75, 70.0, 0.1)
FLOOR = [[-300, -300, 0], [300, -300, 0], [300, 300, 0], [-300, 300, 0]]


def lamp(brightness, semantic=Semantic.BUILDING, surface=Surface.PLAIN, **more):
    """In the dark, its linear luminance is ``brightness``."""
    return Material(semantic, (brightness,) * 3, grain=0, glow=1, surface=surface, **more)


def mesh_of(*additions):
    builder = MeshBuilder()
    for addition in additions:
        builder.add(*addition)
    return builder.build()


def camera_pose(eye=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3] = np.column_stack([[0, -1, 0], [0, 0, -1], [1, 0, 0], eye])
    return pose


def wall(x_m, half_m=100):
    return [[x_m, half_m, -half_m], [x_m, -half_m, -half_m], [x_m, -half_m, half_m], [x_m, half_m, half_m]]


def darkness():
    light = np.zeros(1, LIGHT)
    light["sun"] = 0, 0, 1
    return light


def sunshine(hour):
    light = daylight(Weather(time_of_day_h=hour, cloudiness=0), np.random.default_rng(0))
    light["sky_rgb"] = light["bounce_rgb"] = light["fog_per_m"] = 0
    return light


def renderer_of(mesh, rig=RIG, light=None, body=None, boxes=(), threads=1, kind=Renderer):
    return kind(
        rig,
        mesh,
        body=np.zeros(len(mesh), int) if body is None else np.array(body),
        shadow_boxes=np.array(list(boxes), SHADOW_BOX),
        light=darkness() if light is None else light,
        wetness=0,
        shadowed_m=np.array([[-25, -35, -5], [45, 35, 10]]),
        threads=threads,
    )


def poses(eye=(0, 0, 0), bodies=()):
    return Poses(camera_pose(eye), np.array([np.eye(4), *bodies]))


def picture(renderer, where=None, domain="linear"):
    rig = renderer.rig
    luminance = np.full((rig.rows, rig.cols, rig.height, rig.width), np.nan, np.float32)
    renderer.draw(renderer.survey(where or poses()), domain, luminance)
    return luminance


def labels(renderer, where=None):
    return renderer.labels(renderer.survey(where or poses()), ["depth", "semantic"], np.zeros((1, 3, 4)))


def project(points_m, eye=(0, 0, 0), rig=RIG):
    """Pixel coordinates (..., 2) in the central view."""
    x, y, z = np.moveaxis(np.subtract(points_m, eye), -1, 0)
    return np.stack([(rig.width - 1) / 2 - rig.focal_px * y / x, (rig.height - 1) / 2 - rig.focal_px * z / x], axis=-1)
