"""What simgen's side of a CARLA tick costs with 25 cameras at 346x260, against the stand-in server."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from simgen import load_scenario
from simgen.runner.record import Job, manifest_of, record_clip
from simgen.scenario.plan import plan_map
from simgen.worlds.carla.world import CarlaWorld

SERVER_TICK_S = 0.2
"""What a real server is reported to need for 25 small cameras."""
UNTIMED_TICKS = 10
BUSY = {"sensor.threshold_pos": 0.035, "sensor.threshold_neg": 0.035}
"""The stand-in's towns are plain, and with these fire about as many events as a real street."""
CASES = {"ideal": {}, "ideal, busy": BUSY, "carla-dvs, busy": BUSY | {"sensor.model": "carla-dvs"}}


def measure(world: CarlaWorld, case: str, ticks: int, folder: Path) -> None:
    changes = {**CASES[case], "duration_s": ticks / 200, "carla.warm_up_s": 0, "carla.exposure_stops": 0}
    settings, town = load_scenario("lfe-syn-carla", changes).settings, world.find_map("Town01")
    clip = plan_map(settings, town.name, town.split)[0]
    alone_s = world.measure(town, clip).step_s
    samples, process = [], psutil.Process()
    events = record_clip(
        Job(world, settings, manifest_of(world, settings), town, clip, folder / f"{case}.h5"),
        lambda done: samples.append((time.process_time(), time.monotonic(), process.memory_info().rss / 1e6)),
    )
    cpu_s, wall_s, memory_mb = np.array(samples[UNTIMED_TICKS:]).T
    half = len(memory_mb) // 2
    print(f"{case}: {events / clip.duration_us * 1e6 / (25 * 346 * 260):.0f} events per pixel per second")
    print(f"  CPU a tick, all threads: {np.diff(cpu_s).mean() * 1e3:.1f} ms (target: under {SERVER_TICK_S * 200:.0f})")
    print(
        f"  wall time a tick: {np.median(np.diff(wall_s)) * 1e3:.0f} ms, and {alone_s * 1e3:.0f} ms with no events "
        "made or written (target: the same)"
    )
    print(
        f"  peak memory: {memory_mb[:half].max():.0f} MB in the first half, {memory_mb[half:].max():.0f} MB in the "
        "second (target: the same)",
        flush=True,
    )


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from tests.carla_server import StandIn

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
