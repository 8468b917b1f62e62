import numpy as np

from simgen.events import Events
from simgen.sensor import V2eSensor


def quiet_v2e(**values):
    """The v2e model with every term off but those given."""
    return V2eSensor(**{"preset": "clean", "sigma_thres": 0.0, **values})


def run(sensor, frames, times_us):
    steps = [sensor.step(frame, int(t_us)) for frame, t_us in zip(frames, times_us, strict=True)]
    return Events(*(np.concatenate([getattr(step, name) for step in steps]) for name in "xytp"))


def run_still(sensor, grey, duration_s, step_us=10_000, side=64):
    times_us = range(0, round(duration_s * 1e6) + 1, step_us)
    return run(sensor, [np.full((side, side), grey / 255)] * len(times_us), times_us)


def from_level(levels):
    """The brightness whose lin-log level is ``levels``, which must be above ln 20."""
    return np.exp(np.asarray(levels, float)) / 255


def pixel_sums(events, shape, weights=1):
    sums = np.zeros(shape)
    np.add.at(sums, (events.y, events.x), weights)
    return sums


def intervals_us(events):
    """Between each pixel's successive events."""
    order = np.lexsort((events.t, events.x, events.y))
    same_pixel = (np.diff(events.x[order]) == 0) & (np.diff(events.y[order]) == 0)
    return np.diff(events.t[order])[same_pixel]


def matched_fraction(first, second, tolerance_us):
    """Pairs events of one pixel and polarity, each at most once, and divides by the larger count."""
    lines = []
    for events in (first, second):
        channel = (events.y.astype(np.int64) * 4096 + events.x) * 2 + events.p
        lines.append(np.sort(channel * 2.0**26 + events.t).tolist())
    ours, theirs = lines
    pairs = 0
    while ours and theirs:
        if abs(ours[-1] - theirs[-1]) <= tolerance_us:
            pairs += 1
            del ours[-1], theirs[-1]
        else:
            (ours if ours[-1] > theirs[-1] else theirs).pop()
    return pairs / max(len(first), len(second))


def assert_same(first, second):
    for name in "xytp":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def random_frames(seed, count=6, shape=(9, 13)):
    return np.exp(np.random.default_rng(seed).uniform(-4, 0.5, (count, *shape))).astype(np.float32)
