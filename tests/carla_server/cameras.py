"""Render each kind of camera, and encode its image as a real server does."""

import math
import re
import struct
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tests.carla_server import drawing
from tests.carla_server.actors import Actor
from tests.carla_server.blueprints import BOOL, FLOAT, INT
from tests.carla_server.boxes import matrix
from tests.carla_server.dvs import Dvs
from tests.carla_server.options import Options

SENSOR_TYPES = {
    "depth": 1, "dvs": 3, "optical_flow": 8, "rgb": 13, "semantic_segmentation": 14, "instance_segmentation": 15,
}  # fmt: skip
SILENT_TICKS = 2  # a new camera misses its first ticks
_READY_FRAMES, _READY_SPEED_M_S = 6, 8.0
_MID_GREY = 0.2
_GRAIN = 0.05  # of white
_JITTER_PX = 0.15  # what temporal anti-aliasing leaves of each frame's shift
_THINNEST_FOG_DRAWN, _FOG_GREY, _FOG_PER_M = 10, 0.4, 7.5e-4


class Shot(NamedTuple):
    """What all cameras share in a tick."""

    scene: drawing.Scene
    light: float
    time_s: float
    step_s: float
    options: Options
    console: dict
    weather: dict
    glass_m: float  # where labels stop, unless it is 0


def _value(kind, text):
    """Unreal reads as much of a number as it can, and takes 0 for none."""
    if kind in (INT, FLOAT):
        number = re.match(r"[-+]?\d+" if kind == INT else r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
        return (int if kind == INT else float)(number[0] if number else 0)
    return text.lower() == "true" if kind == BOOL else text


def _bgra(red, green, blue):
    picture = np.full((*red.shape, 4), 255, np.uint8)
    picture[..., 0], picture[..., 1], picture[..., 2] = blue, green, red
    return picture


class Camera(Actor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kind = self.type_id.rpartition(".")[2]
        self.values = {name: _value(kind, text) for name, kind, text in self.description[2]}
        self.lens = drawing.Lens(*(self.values[name] for name in ("image_size_x", "image_size_y", "fov")))
        self.age = self._moves = self.frames = 0
        self._due_s = 0.0
        self._adapted = self._last_light = None

    @cached_property
    def dvs(self):
        return Dvs(self.values)

    def tick(self, step_s):
        super().tick(step_s)
        self.age += 1
        self._moves += self._has_moved()

    def _has_moved(self):
        return not np.array_equal(self.pose, self.pose_before)

    def film(self, shot, loops):
        """This tick's payload, or None. ``loops`` keeps ready frames for all cameras that are alike."""
        if self.age <= SILENT_TICKS or shot.time_s < self._due_s:
            return None
        self.frames += 1
        self._due_s = shot.time_s + self.values["sensor_tick"]
        if shot.options.pictures == "ready":
            data = self._replay(shot, loops)
        else:
            data = self._draw(shot, self.pose, self.pose_before)
        return struct.pack("<IIf", *self.lens) + data.tobytes() if len(data) else None

    def _replay(self, shot, loops):
        """A short drive to and fro from the first spawn point, drawn once. It pauses while the camera stands."""
        if self.kind == "dvs" and not self._has_moved():
            return ()
        key = self.kind, shot.light, shot.step_s, *sorted(item for item in self.values.items() if "name" not in item[0])
        if key not in loops:
            town = shot.scene.town
            start, scene = matrix(*town.spawn_points()[0]), drawing.Scene(town, town.scenery)
            steps = [0, *range(1, _READY_FRAMES), *range(_READY_FRAMES - 2, -1, -1)]
            poses = [start @ matrix([step * shot.step_s * _READY_SPEED_M_S, 0, 1.3], [0, 0, 0]) for step in steps]
            loops[key] = [
                self._draw(shot._replace(scene=scene, time_s=index * shot.step_s), pose, poses[index - 1])
                for index, pose in enumerate(poses)
            ][1:]
        index = self._moves % len(loops[key])
        data = loops[key][index]
        if self.kind == "dvs":
            data = data.copy()
            data["t"] += int((shot.time_s - (index + 1) * shot.step_s) * 1e9)
        return data

    def _draw(self, shot, pose, pose_before):
        flip = np.s_[:, :: -1 if shot.options.mirrored else 1]
        if self.kind not in ("rgb", "dvs"):
            return self._label(shot, pose, pose_before)[flip]
        picture = self._photograph(shot, pose)[flip]
        return self.dvs.step(picture, int(shot.time_s * 1e9)) if self.kind == "dvs" else picture

    def _label(self, shot, pose, pose_before):
        scene = shot.scene
        hits = drawing.cast(scene, pose, self.lens)
        if self.kind == "depth":
            depth_m = np.minimum(hits.depth_m, shot.glass_m or drawing.FAR_M)
            code = np.rint(depth_m.astype(float) / drawing.FAR_M * (2**24 - 1)).astype(np.uint32)
            return _bgra(code & 255, code >> 8 & 255, code >> 16)
        if self.kind == "optical_flow":
            motion = drawing.screen_motion(scene, hits, pose, pose_before, self.lens)
            return ((motion / 4 + 0.5).clip(0, 1).astype(np.float16).astype("<f4") - 0.5) * 4
        number = drawing.instances(scene, hits) if self.kind == "instance_segmentation" else 0
        return _bgra(drawing.tags(scene, hits), number & 255, number >> 8)

    def _photograph(self, shot, pose):
        if shot.options.pictures in ("black", "white"):
            return _bgra(*np.full((3, self.lens.height, self.lens.width), 255 * (shot.options.pictures == "white")))
        noise = np.random.default_rng(self.age % 8)  # Unreal's repeats after as many frames.
        if shot.console["r.DefaultFeature.AntiAliasing"] == 2:
            pitch_deg, yaw_deg = np.degrees(noise.choice([-1, 1], 2) * _JITTER_PX / self.lens.focal_px)
            pose = pose @ matrix((0, 0, 0), (pitch_deg, yaw_deg, 0))
        light = self._fog(drawing.radiance(shot.scene, pose, self.lens), shot, pose)
        if self.values["enable_postprocess_effects"]:
            light = self._spoil(light * np.float32(shot.light * self._exposure(light, shot)))
        if shot.console["r.Tonemapper.Quality"] >= 4:
            light = np.maximum(light + _GRAIN * (noise.random(light.shape[:2], np.float32)[..., None] - 0.5), 0)
        coded = np.minimum(light, 1) ** np.float32(1 / self.values["gamma"]) * 255 + 0.5
        if shot.options.dither:
            coded = np.minimum(coded + noise.random(light.shape[:2])[..., None] - 0.5, 255)
        return _bgra(*np.moveaxis(coded, -1, 0))

    def _fog(self, light, shot, pose):
        """Unreal's height fog, whose height counts from the world's zero."""
        if (density := shot.weather["fog_density"]) < _THINNEST_FOG_DRAWN:
            return light
        per_m = _FOG_PER_M * density * 2 ** (-shot.weather["fog_falloff"] * pose[2, 3] / 10)
        clear = np.exp(-per_m * drawing.cast(shot.scene, pose, self.lens).depth_m)[..., None]
        return light * clear + _FOG_GREY * (1 - clear)

    def _exposure(self, light, shot):
        values = self.values
        if values["exposure_mode"] == "manual":
            gain = values["iso"] / 100 * 200 / values["shutter_speed"] * (1.4 / values["fstop"]) ** 2
        else:  # Each camera adapts by itself, gradually, and within its limits.
            wanted = 11 + math.log2(light.mean() * shot.light / _MID_GREY)
            wanted = min(max(wanted, values["exposure_min_bright"]), values["exposure_max_bright"])
            adapted = values["exposure_max_bright"] if self._adapted is None else self._adapted
            reach = values["exposure_speed_up" if wanted > adapted else "exposure_speed_down"] * shot.step_s
            self._adapted = adapted + min(max(wanted - adapted, -reach), reach)
            gain = 2 ** (11 - self._adapted)
        return gain * 2 ** values["exposure_compensation"]

    def _spoil(self, light):
        """Motion blur trails the picture, bloom veils it, and flare adds a ghost across the middle."""
        blur, bloom, flare = (self.values[f"{name}_intensity"] for name in ("motion_blur", "bloom", "lens_flare"))
        if blur and self._last_light is not None:
            light = light + min(blur, 0.9) * (self._last_light - light)
        self._last_light = light
        return light + 0.1 * bloom * light.mean() + flare * light[::-1, ::-1] if bloom or flare else light
