"""Draw what differs from pixel to pixel: thresholds and noise rates.

Every property has its own random stream, so turning one on leaves the others as they were.
"""

import math

import numpy as np

from simgen.scenario.sensor import MIN_THRESHOLD
from simgen.seeds import stream
from simgen.sensor.models.v2e.noise import NOISE
from simgen.sensor.models.v2e.parameters import V2eParameters

_NEVER_HZ = 1e-20  # Stands for a rate of 0, whose interval would be infinite.


def draw_thresholds(count: int, parameters: V2eParameters, seed: int) -> np.ndarray:
    """Return float32 (2, count): each pixel's ON and OFF threshold, both positive."""
    nominal = [[parameters.pos_thres], [parameters.neg_thres]]
    drawn = stream(seed, "sensor", "thresholds").normal(nominal, parameters.sigma_thres, (2, count))
    return np.maximum(drawn, MIN_THRESHOLD).astype(np.float32)


def draw_noise(thresholds: np.ndarray, parameters: V2eParameters, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's record of ``NOISE``, and the fraction of its ON threshold that has already leaked away."""
    count = thresholds.shape[1]
    noise = np.zeros(count, NOISE)
    noise["random"] = stream(seed, "sensor", "noise").integers(2**64, size=count, dtype=np.uint64)
    spread = math.log(10) * parameters.noise_rate_cov_decades
    rate_factors = np.exp(spread * stream(seed, "sensor", "rates").standard_normal(count))

    leak_hz = rate_factors * parameters.leak_rate_hz
    hot_count = round(parameters.hot_pixel_fraction * count)
    leak_hz[stream(seed, "sensor", "hot").choice(count, hot_count, replace=False)] = parameters.hot_pixel_rate_hz
    # Each pixel starts at a random phase of its leak cycle, or all would fire their first leak event together.
    leaked = stream(seed, "sensor", "leak").random(count) * (leak_hz > 0)
    noise["cycle_interval_us"] = 1e6 / np.maximum(leak_hz, _NEVER_HZ)
    noise["cycle_us"] = (1 - leaked) * noise["cycle_interval_us"]

    # As in v2e, a pixel with a lower threshold has more shot noise of that polarity.
    on, off = parameters.pos_thres / thresholds[0], parameters.neg_thres / thresholds[1]
    # Dividing by the factors' mean keeps the array's shot rate equal to v2e's, which has no spread.
    shot_hz = parameters.shot_noise_rate_hz * (on + off) / 2 * rate_factors / math.exp(spread**2 / 2)
    noise["shot_on_share"] = on / (on + off)
    noise["shot_interval_us"] = 1e6 / np.maximum(shot_hz, _NEVER_HZ)
    noise["shot_us"] = stream(seed, "sensor", "shot").exponential(noise["shot_interval_us"])
    noise["shot_draw"] = stream(seed, "sensor", "thinning").random(count)
    return noise, leaked
