"""Measure what simgen's side of a CARLA tick costs with 25 cameras of 346x260, against the stand-in server.

    python -m scripts.benchmarks.benchmark_carla

The server takes 0.2 s a tick. Each case is recorded to a shard. Processor time is that of all of the client's threads,
CARLA's own library included, over the ticks after the lead-in. ``--alone`` also drives with no events made or written,
to show that simgen's work does not hold the server up.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import psutil

from scripts.benchmarks.measuring import first_job
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen import CarlaWorld
from simgen.runner.record import record_clip
from simgen.streaming.loop import drive_steps
from tests.carla_server import StandIn

SERVER_TICK_S = 0.2
"""What a real server is reported to need for 25 small cameras."""
TARGET_CPU_MS = 35
TICK_RATE_HZ = 200
UNTIMED_TICKS = 5
"""Events reach the shard a few ticks late."""
BUSY = {"sensor.threshold_pos": 0.035, "sensor.threshold_neg": 0.035}
"""The stand-in's towns have little texture, and need these low thresholds to fire as many events as a real street."""
CASES: dict[str, Mapping[str, object]] = {
    "ideal": {},
    "ideal, busy": BUSY,
    "carla-dvs, busy": BUSY | {"sensor.model": "carla-dvs"},
}


def measure(world: CarlaWorld, case: str, ticks: int, folder: Path, also_alone: bool) -> None:
    changes = {**CASES[case], "duration_s": ticks / TICK_RATE_HZ, "carla.warm_up_s": 0, "carla.exposure_stops": 0}
    job = first_job("Town01", changes, scenario="lfe-syn-carla", world=world, shard=folder / f"{case}.h5")
    samples, process = [], psutil.Process()
    events = record_clip(
        job, lambda *_: samples.append((time.process_time(), time.monotonic(), process.memory_info().rss / 1e6))
    )
    # The last call comes after the shard is closed.
    cpu_s, wall_s, memory_mb = np.array(samples[-1 - ticks + UNTIMED_TICKS : -1]).T
    cpu_ms, rate_hz = np.diff(cpu_s).mean() * 1e3, events / job.clip.duration_us * 1e6 / (25 * 346 * 260)
    job_name = f"A tick with `{job.settings.sensor.model}`, at {rate_hz:.0f} events per pixel per second"
    report_row(job_name, f"{cpu_ms:.0f} ms; {memory_mb.max() / 1e3:.2f} GB at the peak")
    report_target(f"under {TARGET_CPU_MS} ms", cpu_ms < TARGET_CPU_MS)
    first_mb, second_mb = (half.max() for half in np.array_split(memory_mb, 2))
    print(f"  peak memory in each half: {first_mb:.0f} and {second_mb:.0f} MB")
    print(f"  wall time a tick: {np.median(np.diff(wall_s)) * 1e3:.0f} ms")
    if also_alone:  # This comes second, since the memory that it leaves behind would count as the recording's.
        with job.open_drive() as drive:
            alone_s = [time.monotonic() for _ in drive_steps(drive, job.clip.duration_us, job.settings.frames.rate_hz)]
        print(f"  without events: {np.median(np.diff(alone_s)) * 1e3:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=40)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--case", choices=CASES, action="append", help="by default, those of the ideal sensor")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, StandIn(pictures="ready", tick_delay_s=SERVER_TICK_S) as server:
        os.environ["CARLA_CACHE_DIR"] = folder
        for case in arguments.case or ("ideal", "ideal, busy"):
            measure(CarlaWorld(server.address), case, arguments.ticks, Path(folder), arguments.alone)


if __name__ == "__main__":
    run_benchmark(main)
