"""What is drawn once for each pixel. Every property has its own stream, so turning one on leaves the others alone."""

import math

import numpy as np

from simgen.scenario.sensor import MIN_THRESHOLD
from simgen.seeds import stream
from simgen.sensor.circuit import PIXEL
from simgen.sensor.parameters import V2eParameters

_NEGLIGIBLE_RATE_HZ = 1e-20


def draw_thresholds(count: int, parameters: V2eParameters, seed: int) -> np.ndarray:
    """float32 (2, count): ON and OFF magnitudes."""
    nominal = [[parameters.pos_thres], [parameters.neg_thres]]
    drawn = stream(seed, "sensor", "thresholds").normal(nominal, parameters.sigma_thres, (2, count))
    return np.maximum(drawn, MIN_THRESHOLD).astype(np.float32)


def draw_pixels(levels: np.ndarray, parameters: V2eParameters, seed: int) -> np.ndarray:
    """Records of ``PIXEL`` that have been looking at ``levels`` for a long time."""
    count = len(levels)
    pixels = np.zeros(count, PIXEL)
    pixels["threshold_pos"], pixels["threshold_neg"] = draw_thresholds(count, parameters, seed)
    pixels["random"] = stream(seed, "sensor", "noise").integers(2**64, size=count, dtype=np.uint64)
    spread = math.log(10) * parameters.noise_rate_cov_decades
    rate_factors = stream(seed, "sensor", "rates").lognormal(0.0, spread, count)

    leak_hz = parameters.leak_rate_hz * rate_factors
    hot_count = round(parameters.hot_pixel_fraction * count)
    leak_hz[stream(seed, "sensor", "hot").choice(count, hot_count, replace=False)] = parameters.hot_pixel_rate_hz
    pixels["leak_per_us"] = pixels["mean_leak_per_us"] = 1e-6 * leak_hz * pixels["threshold_pos"]
    leak_phases = stream(seed, "sensor", "leak").random(count) * (leak_hz > 0)
    pixels["reference"] = levels - leak_phases * pixels["threshold_pos"]

    on, off = parameters.pos_thres / pixels["threshold_pos"], parameters.neg_thres / pixels["threshold_neg"]
    # Dividing by the factors' mean keeps the array's shot rate equal to v2e's, which has no spread.
    shot_hz = parameters.shot_noise_rate_hz * (on + off) / 2 * rate_factors / math.exp(spread**2 / 2)
    pixels["shot_on_share"] = on / (on + off)
    pixels["shot_interval_us"] = 1e6 / np.maximum(shot_hz, _NEGLIGIBLE_RATE_HZ)
    pixels["shot_us"] = stream(seed, "sensor", "shot").exponential(pixels["shot_interval_us"])
    return pixels
