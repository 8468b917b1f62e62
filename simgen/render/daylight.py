"""The light of a time of day and its weather."""

import numpy as np

from simgen.luminance import LINEAR_WEIGHTS
from simgen.render.records import LIGHT
from simgen.scenario.clip import Weather

LOWEST_SUN_DEG, HIGHEST_SUN_DEG = 6.0, 62.0
FOG_CONTRAST = 0.05


def daylight(weather: Weather, rng: np.random.Generator) -> np.ndarray:
    """One ``LIGHT`` record. The sun rises in +x and passes through -y; ``rng`` places the clouds.

    Exposure is part of the colours, and is fixed for a clip. Like a camera's, it makes up for most of a dull day.
    """
    day_rad = np.pi * (weather.time_of_day_h - 6) / 12
    elevation_rad = np.radians(LOWEST_SUN_DEG + (HIGHEST_SUN_DEG - LOWEST_SUN_DEG) * max(np.sin(day_rad), 0) ** 1.3)
    height = np.sin(elevation_rad)
    fog_per_m = -np.log(FOG_CONTRAST) / weather.visibility_m
    dull = 1 - (1 - np.clip((weather.cloudiness - 0.45) / 0.55, 0, 1) ** 1.5) * np.exp(-fog_per_m * 60)
    evening = np.clip(1 - height / 0.55, 0, 1) ** 1.5

    def tone(noon: list[float], low_sun: list[float], overcast: list[float]) -> np.ndarray:
        clear = (1 - evening) * np.array(noon) + evening * np.array(low_sun)
        return (1 - dull) * clear + dull * np.array(overcast) * (1 - 0.45 * evening)

    colours = {
        "sun_rgb": tone([1.12, 1.04, 0.90], [1.25, 0.70, 0.33], [0, 0, 0]),
        "sky_rgb": tone([0.40, 0.47, 0.60], [0.29, 0.31, 0.43], [0.86, 0.88, 0.92]),
        "bounce_rgb": tone([0.30, 0.28, 0.25], [0.20, 0.16, 0.14], [0.30, 0.30, 0.29]),
        "zenith_rgb": tone([0.10, 0.25, 0.64], [0.08, 0.15, 0.36], [0.50, 0.53, 0.58]),
        "horizon_rgb": tone([0.58, 0.69, 0.82], [0.66, 0.50, 0.40], [0.62, 0.64, 0.67]),
        "cloud_rgb": tone([0.86, 0.87, 0.90], [0.74, 0.52, 0.44], [0.66, 0.67, 0.70]),
    }
    on_ground = (colours["sun_rgb"] * (height + 0.4) / 1.4 + colours["sky_rgb"]) @ LINEAR_WEIGHTS
    exposure = (1.3 / on_ground) ** 0.5
    light = np.zeros(1, LIGHT)
    for name, colour in colours.items():
        light[name] = colour * exposure
    light["sun"] = np.cos(day_rad) * np.cos(elevation_rad), -np.sin(day_rad) * np.cos(elevation_rad), height
    light["cloud_offset"] = rng.random(2)
    light["cloudiness"], light["fog_per_m"] = weather.cloudiness, fog_per_m
    return light
