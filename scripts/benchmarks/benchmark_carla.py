"""Measure what simgen's side of a CARLA tick costs with 25 cameras of 346x260, against the stand-in server.

    python -m scripts.benchmarks.benchmark_carla

The server takes 0.2 s a tick. Each case is recorded to a shard, and also driven with no events made or written. CPU
time is that of all of the client's threads.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from scripts.benchmarks.measuring import first_job
from simgen import CarlaWorld
from simgen.runner.record import record_clip
from simgen.streaming.loop import drive_steps
from tests.carla_server import StandIn

SERVER_TICK_S = 0.2
"""What a real server is reported to need for 25 small cameras."""
TARGET_CPU_MS = 40
TICK_RATE_HZ = 200
UNTIMED_TICKS = 10
BUSY = {"sensor.threshold_pos": 0.035, "sensor.threshold_neg": 0.035}
"""The stand-in's towns have little texture, and need these low thresholds to fire as many events as a real street."""
CASES = {"ideal": {}, "ideal, busy": BUSY, "carla-dvs, busy": BUSY | {"sensor.model": "carla-dvs"}}


def measure(world: CarlaWorld, case: str, ticks: int, folder: Path) -> None:
    changes = {**CASES[case], "duration_s": ticks / TICK_RATE_HZ, "carla.warm_up_s": 0, "carla.exposure_stops": 0}
    job = first_job("Town01", changes, scenario="lfe-syn-carla", world=world, shard=folder / f"{case}.h5")
    samples, process = [], psutil.Process()
    events = record_clip(
        job, lambda *_: samples.append((time.process_time(), time.monotonic(), process.memory_info().rss / 1e6))
    )
    # This comes second, since the memory that it leaves behind would count as the recording's.
    with job.open_drive() as drive:
        alone_s = [time.monotonic() for _ in drive_steps(drive, job.clip.duration_us, job.settings.frames.rate_hz)]
    cpu_s, wall_s, memory_mb = np.array(samples[UNTIMED_TICKS:-1]).T  # The last call comes after the shard is closed.
    first_mb, second_mb = (half.max() for half in np.array_split(memory_mb, 2))
    tick_ms, alone_ms = (np.median(np.diff(times_s)) * 1e3 for times_s in (wall_s, alone_s))
    print(f"{case}: {events / job.clip.duration_us * 1e6 / (25 * 346 * 260):.0f} events per pixel per second")
    print(f"  CPU a tick: {np.diff(cpu_s).mean() * 1e3:.1f} ms (target: under {TARGET_CPU_MS})")
    print(f"  wall time a tick: {tick_ms:.0f} ms, and {alone_ms:.0f} ms without events (target: the same)")
    print(f"  peak memory in each half: {first_mb:.0f} and {second_mb:.0f} MB (target: the same)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=60)
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, StandIn(pictures="ready", tick_delay_s=SERVER_TICK_S) as server:
        os.environ["CARLA_CACHE_DIR"] = folder
        for case in arguments.case or CASES:
            measure(CarlaWorld(server.address), case, arguments.ticks, Path(folder))


if __name__ == "__main__":
    main()
