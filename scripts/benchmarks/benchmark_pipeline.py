"""A full-size lfe-syn clip against llvmpipe feeding v2e, in CPU time a step. Needs what the other two benchmarks need.

simgen's time covers everything after the first picture: traffic, rendering, sensing, sorting, compressing and writing.
The pair is timed on a few of the same steps, with posing and culling done for it off the clock, and writes nothing.
"""

import argparse
import os
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from benchmark_sensor import prepare_v2e
from llvmpipe import Llvmpipe

import simgen
from simgen.runner.job import Job, manifest_of
from simgen.runner.record import record_clip
from simgen.scenario.clip import Clip
from simgen.scenario.loading import load_scenario
from simgen.scenario.plan import plan_map
from simgen.sensor import V2eSensor
from simgen.sensor.models.v2e_upstream import import_v2e
from simgen.worlds.interface import MapInfo
from simgen.worlds.streets.scene import drive_through
from simgen.worlds.streets.town.build import build_town
from simgen.worlds.streets.world import BuiltinWorld

TARGET = 6.0
_LINEAR = np.arange(256) / 255
_CODED = (255 * np.where(_LINEAR > 0.0031308, 1.055 * _LINEAR ** (1 / 2.4) - 0.055, 12.92 * _LINEAR)).astype(np.float32)


def time_simgen(job: Job) -> tuple[float, list[int]]:
    """Seconds a step, and the steps' times."""
    clock_s: list[float] = []
    record_clip(job, lambda done: clock_s.append(time.process_time()))
    seconds = time.process_time() - clock_s[0]
    times_us = simgen.Shard(job.shard).poses().t_us.tolist()
    return seconds / (len(times_us) - 1), times_us


def time_pair(map_info: MapInfo, clip: Clip, times_us: list[int]) -> tuple[float, float]:
    """The best seconds a step of llvmpipe, and of v2e."""
    drive = drive_through(build_town(map_info), clip)
    mesa = Llvmpipe(drive.renderer.buffers, clip.rig)
    pixel = V2eSensor(preset="clean", sigma_thres=0.0, pos_thres=clip.threshold_pos, neg_thres=clip.threshold_neg)
    values = {key: value for key, value in asdict(pixel.parameters).items() if not key.startswith("hot_pixel")}
    emulators = [import_v2e().EventEmulator(**values, seed=1, device="cpu") for _ in clip.rig.views]
    seconds = []
    for index, t_us in enumerate(times_us):
        mesa.prepare(drive.renderer.cull(drive.poses_at(t_us / 1e6)), bare=False, depth_first=index % 2 == 0)
        start_s = time.process_time()
        pictures = mesa.draw()
        drawn_s = time.process_time()
        for emulator, picture in zip(emulators, pictures, strict=True):
            emulator.generate_events(cv2.cvtColor(cv2.LUT(picture, _CODED), cv2.COLOR_RGBA2GRAY), t_us * 1e-6)
        seconds.append((drawn_s - start_s, time.process_time() - drawn_s))
    mesa.context.release()
    # The first step only starts the sensors.
    drawing_s, sensing_s = np.min(seconds[1:], axis=0)
    return drawing_s, sensing_s


def measure(map_name: str, duration_s: float, folder: Path) -> bool:
    world, settings = BuiltinWorld(), load_scenario("lfe-syn", {"duration_s": duration_s}).settings
    map_info = world.find_map(map_name)
    clip = plan_map(settings, map_name, map_info.split)[0]
    ours_s, times_us = time_simgen(
        Job(world, settings, manifest_of(world, settings), map_info, clip, folder / map_name)
    )
    drawing_s, sensing_s = time_pair(map_info, clip, times_us[len(times_us) // 2 :][:3])
    ratio = (drawing_s + sensing_s) / ours_s
    print(
        f"| {map_name} | {(len(times_us) - 1) / duration_s:,.0f} | {ours_s * 1e3:.0f} "
        f"| {drawing_s * 1e3:,.0f} + {sensing_s * 1e3:.0f} | {ratio:.0f}x |",
        flush=True,
    )
    return ratio >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["downtown", "suburb", "forest"])
    parser.add_argument("--duration-s", type=float, default=0.1)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["LP_NUM_THREADS"] = "0"
    if not prepare_v2e():
        raise SystemExit(1)
    print("| Map | Steps a second | simgen, ms a step | llvmpipe + v2e | Ratio |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        met = [measure(name, arguments.duration_s, Path(scratch)) for name in arguments.maps]
    print(f"Target of {TARGET:g}x: {'met' if all(met) else 'MISSED'}")
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
