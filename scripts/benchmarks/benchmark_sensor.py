"""Time simgen's sensors, and v2e's EventEmulator when it is importable, on one thread and the same frames.

    python -m scripts.benchmarks.benchmark_sensor

The frames are one 346x260 camera's view of a downtown drive at 10 m/s. Rendering is not timed. simgen's time includes
its checks on each frame and sorting the events; v2e is called directly, with its input already scaled.
"In a rig" is simgen's speed when 25 sensors take turns, as in a run, so that their state is not in the cache.
These sensors interpolate linearly between frames, as v2e does. "On a spline" is one sensor inside a ``SplineSensor``.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from scripts.benchmarks.measuring import (
    THRESHOLD,
    Frames,
    downtown_frames,
    prepare_v2e,
    v2e_emulator,
)
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.sensor import IdealSensor, Sensor, SplineSensor, V2eParameters, V2eSensor

TARGET_WITHOUT_NOISE, TARGET_WITH_NOISE = 20, 60
"""The speed-ups over v2e that are aimed for."""
SETTLING_STEPS = 20
"""These first steps are not timed: they cover compilation and the quiet start of pixels that have just been reset."""
RIG_VIEWS, RIG_STEPS = 25, 40

Stepper = Callable[[np.ndarray, int], int]
"""Takes a frame and its time in microseconds, and returns the number of events."""


def simgen_stepper(make: Callable[[], Sensor]) -> Stepper:
    sensor = make()
    return lambda frame, t_us: len(sensor.step(frame, t_us))


def spline_stepper(make: Callable[[], Sensor]) -> Stepper:
    sensor = SplineSensor(make())
    return lambda frame, t_us: len(sensor.step(frame, t_us))


def rig_stepper(make: Callable[[], Sensor]) -> Stepper:
    steps = [simgen_stepper(make) for _ in range(RIG_VIEWS)]
    return lambda frame, t_us: sum(step(frame, t_us) for step in steps)


def v2e_stepper(parameters: V2eParameters) -> Stepper:
    emulator = v2e_emulator(parameters)

    def step(frame: np.ndarray, t_us: int) -> int:
        rows = emulator.generate_events(frame, t_us * 1e-6)
        return 0 if rows is None else len(rows)

    return step


def measure(make: Callable[[], Stepper], frames: Frames, repeats: int) -> tuple[float, float]:
    """Return the best million pixels a second of CPU time, and the events per pixel and step."""
    samples = sum(frame.size for frame, _ in frames[SETTLING_STEPS:])
    times_s = []
    for _ in range(repeats):
        step = make()
        for frame, t_us in frames[:SETTLING_STEPS]:
            step(frame, t_us)
        started_s = time.process_time()
        events = sum(step(frame, t_us) for frame, t_us in frames[SETTLING_STEPS:])
        times_s.append(time.process_time() - started_s)
    return samples / min(times_s) / 1e6, events / samples


def compare(frames: Frames, repeats: int) -> None:
    with_v2e = prepare_v2e()
    grey_frames = [(frame * 255, t_us) for frame, t_us in frames]
    model = partial(V2eSensor, pos_thres=THRESHOLD, neg_thres=THRESHOLD)
    plain = partial(model, preset="clean", sigma_thres=0.0)
    clean, noisy = partial(model, preset="clean"), partial(model, preset="noisy")
    command_line = partial(
        model,
        sigma_thres=0.03,
        cutoff_hz=300.0,
        leak_rate_hz=0.01,
        leak_jitter_fraction=0.1,
        noise_rate_cov_decades=0.1,
        shot_noise_rate_hz=0.001,
        refractory_period_s=0.0005,
    )
    ideal = partial(IdealSensor, threshold_pos=THRESHOLD, threshold_neg=THRESHOLD)
    cases: list[tuple[str, Callable[[], Sensor], V2eParameters, int]] = [
        ("`ideal`", ideal, plain().parameters, TARGET_WITHOUT_NOISE),
        ("`v2e`, preset `clean`", clean, clean().parameters, TARGET_WITHOUT_NOISE),
        ("`v2e`, preset `noisy`", noisy, noisy().parameters, TARGET_WITH_NOISE),
        ("`v2e`, with the noise of v2e's command line", command_line, command_line().parameters, TARGET_WITH_NOISE),
    ]
    for name, make, parameters, target in cases:
        speed, events = measure(partial(simgen_stepper, make), frames, repeats)
        rig_speed = RIG_VIEWS * measure(partial(rig_stepper, make), frames[: SETTLING_STEPS + RIG_STEPS], 1)[0]
        spline_speed, _ = measure(partial(spline_stepper, make), frames, repeats)
        figure = f"{speed:.0f} Mpx/s; {rig_speed:.0f} in a rig; {spline_speed:.0f} on a spline"
        if not with_v2e:
            report_row(name, figure)
            continue
        their_speed, their_events = measure(partial(v2e_stepper, parameters), grey_frames, repeats)
        report_row(name, figure, peer=f"v2e: {their_speed:.1f} Mpx/s", ratio=speed / their_speed)
        print(f"  {events:.3f} events per pixel and step, and {their_events:.3f} from v2e")
        report_target(f"{name}: {target} times as fast as v2e", speed / their_speed >= target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300, help="timed steps of the drive")
    parser.add_argument("--repeats", type=int, default=2, help="the best of this many is reported")
    arguments = parser.parse_args()
    if min(arguments.steps, arguments.repeats) < 1:
        parser.error("--steps and --repeats must be at least 1")
    frames = downtown_frames(SETTLING_STEPS + arguments.steps)
    print(f"{len(frames)} frames of downtown over {frames[-1][1] / 1e6:.3f} s, thresholds {THRESHOLD}\n")
    compare(frames, arguments.repeats)


if __name__ == "__main__":
    run_benchmark(main)
