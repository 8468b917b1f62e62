"""Choosing a clip's one exposure."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simgen.scenario.carla import MAX_STOPS
from simgen.worlds.carla.cameras import decoding
from simgen.worlds.carla.cameras.brightness import greys
from simgen.worlds.carla.cameras.camera import SETTLE_TICKS, Camera, bgra, first_images, optics, photography
from simgen.worlds.carla.server.catalogue import RGB_CAMERA
from simgen.worlds.carla.simulation import Simulation

MEAN_GREY = 0.45
_BRACKET_STOPS = tuple(range(-MAX_STOPS, MAX_STOPS + 1, 2))
_METER_PIXELS_A_SIDE = 64
_FEWEST_PIXELS_A_SIDE = 8


def choose_exposure(scene: Simulation, tick: Callable[[], None]) -> float:
    """The exposure in stops. It takes the same ticks whether it is given or metered, so the drive is the same.

    Metering looks through a bracket of tiny cameras at once, which needs no knowledge of CARLA's tone curve.
    """
    given, rig = scene.clip.exposure_stops, scene.clip.rig
    shrink = _METER_PIXELS_A_SIDE / max(rig.width, rig.height)
    width, height = (max(round(side * shrink), _FEWEST_PIXELS_A_SIDE) for side in (rig.width, rig.height))
    meter = optics(replace(rig, width=width, height=height))
    bracket = _BRACKET_STOPS if given == "auto" else ()
    cameras = {stops: Camera(scene, RGB_CAMERA, meter | photography(stops), np.zeros(3)) for stops in bracket}
    images = first_images(cameras, tick, SETTLE_TICKS)
    scene.session.remove_sensors(camera.sensor for camera in cameras.values())
    if given != "auto":
        return given
    means = np.maximum.accumulate([greys(decoding.rgb(bgra(image))).mean() for image in images.values()])
    # Rounding hides the small differences between two renderings of one scene.
    return round(float(np.interp(MEAN_GREY, means, _BRACKET_STOPS)) * 4) / 4
