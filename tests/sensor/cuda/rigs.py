"""The same rig on both targets. As a program, it compares them on a tiny sequence, for Numba's CUDA simulator."""

import numpy as np

from simgen.compute.cuda import runtime
from simgen.events import Events
from simgen.scenario.sensor import SensorSettings
from simgen.sensor import make_sensor
from simgen.sensor.array import CpuSensorArray
from simgen.sensor.cuda.array import CudaSensorArray
from tests.sensor.helpers import matched_fraction, random_frames

MODELS = {
    "ideal": {},
    "mismatch": {"model": "v2e", "preset": "clean", "refractory_period_s": 5e-4},
    "noise": {
        "model": "v2e",
        "cutoff_hz": 60,
        "leak_rate_hz": 40,
        "leak_jitter_fraction": 0.5,
        "shot_noise_rate_hz": 150,
        "hot_pixel_fraction": 0.2,
        "hot_pixel_rate_hz": 700,
        "refractory_period_s": 1e-4,
    },
}


def both(model, views, threshold=0.2, **options):
    settings, seeds = SensorSettings(**MODELS[model]), range(7, 7 + views)
    thresholds = {"threshold_pos": threshold, "threshold_neg": 1.3 * threshold}
    on_cpu = CpuSensorArray([make_sensor(settings, seed=seed, **thresholds) for seed in seeds])
    return on_cpu, CudaSensorArray(settings, seeds=seeds, **thresholds, **options)


def random_slopes(frames, times_us):
    """Steep enough for curves to overshoot their ends."""
    per_us = 1 / np.gradient(times_us).reshape(-1, 1, 1, 1, 1)
    return np.float32(np.random.default_rng(0).uniform(-1, 1, np.shape(frames)) * frames * per_us)


def run_rig(sensors, frames, times_us, carry=runtime.upload, slopes=None):
    """Each view's events."""
    slopes = [None] * len(frames) if slopes is None else map(carry, slopes)
    steps = [sensors.step(carry(frame), *rest) for frame, *rest in zip(frames, times_us, slopes, strict=True)]
    return by_view(sensors, steps)


def by_view(sensors, steps):
    last = [sensors.finish()] if isinstance(sensors, CudaSensorArray) else []
    return [Events.joined(pieces) for pieces in zip(*filter(None, steps), *last, strict=True)]


def assert_agree(views, expected_views, share=1.0):
    """``share`` of the events are the same but for a microsecond of rounding, and all are in order."""
    for events, expected in zip(views, expected_views, strict=True):
        assert matched_fraction(events, expected, tolerance_us=1) >= share
        assert (np.lexsort((events.x, events.y, events.t)) == np.arange(len(events))).all()


def compare(model, shape, times_us, share=1.0, curved=False):
    frames = random_frames(1, len(times_us), shape)
    slopes = random_slopes(frames, times_us) if curved else None
    on_cpu, on_gpu = both(model, shape[0] * shape[1])
    assert_agree(
        run_rig(on_gpu, frames, times_us, slopes=slopes), run_rig(on_cpu, frames, times_us, np.asarray, slopes), share
    )


if __name__ == "__main__":
    for name in MODELS:
        compare(name, (1, 2, 2, 3), [500, 1500, 12_000, 13_000], curved=name != "mismatch")
        print(name)
