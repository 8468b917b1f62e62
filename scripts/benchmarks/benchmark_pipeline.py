"""Time a full-size lfe-syn clip against llvmpipe feeding v2e, in CPU time a step on one core.

    python -m scripts.benchmarks.benchmark_pipeline

It needs Linux, Mesa's EGL, moderngl and the v2e package. simgen's time covers everything after the first picture:
traffic, rendering, sensing, sorting, compressing and writing. llvmpipe and v2e are timed on a few of the same steps.
They add no noise and write nothing, and posing and culling are not timed for them. The exit status is 1 if the target
is missed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import simgen
from scripts.benchmarks.llvmpipe import Llvmpipe, prepare_llvmpipe
from scripts.benchmarks.measuring import first_job, prepare_v2e, v2e_emulator
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen.runner.job import Job
from simgen.runner.record import record_clip
from simgen.scenario.clip import Clip
from simgen.sensor import V2eSensor
from simgen.worlds.interface import MapInfo
from simgen.worlds.streets.scene import drive_through
from simgen.worlds.streets.town.build import build_town

TARGET = 6.0
_LINEAR = np.arange(256) / 255
_CODED = (255 * np.where(_LINEAR > 0.0031308, 1.055 * _LINEAR ** (1 / 2.4) - 0.055, 12.92 * _LINEAR)).astype(np.float32)
"""A lookup table from llvmpipe's linear levels to the sRGB levels that v2e expects."""


def time_simgen(job: Job) -> tuple[float, list[int]]:
    """Record the job, and return the CPU seconds a step and the steps' times."""
    clock_s: list[float] = []
    record_clip(job, lambda *_: clock_s.append(time.process_time()))
    seconds = time.process_time() - clock_s[0]
    times_us = simgen.Shard(job.shard).poses().t_us.tolist()
    return seconds / (len(times_us) - 1), times_us


def time_pair(map_info: MapInfo, clip: Clip, times_us: list[int]) -> tuple[float, float]:
    """Return the least CPU seconds that a step took in llvmpipe, and in v2e."""
    drive = drive_through(build_town(map_info), clip)
    mesa = Llvmpipe(drive.renderer.buffers, clip.rig)
    pixel = V2eSensor(preset="clean", sigma_thres=0.0, pos_thres=clip.threshold_pos, neg_thres=clip.threshold_neg)
    emulators = [v2e_emulator(pixel.parameters) for _ in clip.rig.views]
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
    job = first_job(map_name, {"duration_s": duration_s}, shard=folder / map_name)
    ours_s, times_us = time_simgen(job)
    drawing_s, sensing_s = time_pair(job.map_info, job.clip, times_us[len(times_us) // 2 :][:3])
    ratio, theirs = (
        (drawing_s + sensing_s) / ours_s,
        f"llvmpipe and v2e: {drawing_s * 1e3:,.0f} + {sensing_s * 1e3:.0f} ms",
    )
    print(f"{(len(times_us) - 1) / duration_s:,.0f} steps a second")
    report_row(f"A whole step in `{map_name}`", f"{ours_s * 1e3:.0f} ms", peer=theirs, ratio=ratio)
    return ratio >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["downtown", "suburb", "forest"])
    parser.add_argument("--duration-s", type=float, default=0.1)
    arguments = parser.parse_args()
    prepare_llvmpipe()
    if not prepare_v2e():
        skip("it needs the v2e package")
    with tempfile.TemporaryDirectory() as scratch:
        met = [measure(name, arguments.duration_s, Path(scratch)) for name in arguments.maps]
    report_target(f"{TARGET:g} times as fast as llvmpipe and v2e", all(met))


if __name__ == "__main__":
    run_benchmark(main)
