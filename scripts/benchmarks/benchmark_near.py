"""Compare the cost of the near world with that of the streets, on one core. The exit status is 1 if a target is missed.

    python -m scripts.benchmarks.benchmark_near [MAP ...]

Each map's first clip of lfe-indoor or lfe-syn is streamed for a moment, and all times are processor time. "Ready" is
from the clip's settings to a scene that can be drawn. A "drawing" has every pixel of every view. A "step" is the mean
of the adaptive steps, which draw only some tiles, with their sensing. Ratios are to the mean of the street maps.
Memory is the peak of a full-size ``simgen run`` on the near map with the slowest drawing.
"""

import argparse
import tempfile
import time
from contextlib import closing
from statistics import fmean
from typing import NamedTuple

from scripts.benchmarks.measuring import first_job, print_header, print_row, run_simgen, timed
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.runner.job import Job
from simgen.streaming.loop import drive_steps, make_chunks
from simgen.worlds.interface import Step
from simgen.worlds.near.maps import MAPS
from simgen.worlds.rendered.drive import RenderedDrive

MAX_READY_S, MAX_MEMORY_GB = 2.0, 1.5


class Costs(NamedTuple):
    ready_s: float
    drawing_s: float
    step_s: float
    steps_per_s: float
    capped_steps: float
    """The shard's ``steps_at_max_rate``."""


def measure(job: Job, end_us: int) -> Costs:
    start_s = time.process_time()
    with job.open_drive() as drive:
        ready_s = time.process_time() - start_s
        assert isinstance(drive, RenderedDrive)
        renderer, poses, luminance = drive.renderer, drive.poses_at(0), drive.renderer.empty_luminance()
        drawing_s = min(timed(lambda: renderer.draw(poses, job.clip.domain, luminance))[1] for _ in range(2))
        clocks_s, capped = [], 0

        def noted(step: Step) -> Step:
            nonlocal capped
            if step.t_us >= 0:
                clocks_s.append(time.process_time())
                capped += step.motion_px > job.clip.sampling.max_motion_px
            return step

        # The clip goes on after ``end_us``, since drawing runs ahead and so a clip's last steps are cheap.
        with closing(make_chunks(job, map(noted, drive_steps(drive, job.clip.duration_us, 2)))) as chunks:
            reached_us = next(chunk.end_us for chunk in chunks if chunk.end_us >= end_us)
    steps = len(clocks_s) - 1
    return Costs(ready_s, drawing_s, (clocks_s[-1] - clocks_s[0]) / steps, steps * 1e6 / reached_us, capped)


def peak_memory_gb(map_name: str, duration_s: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        changes = "--set=regions=1", f"--set=duration_s={duration_s}"
        return run_simgen("run", "lfe-indoor", "--maps", map_name, "--out", folder, *changes).memory_mb / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=[info.name for info in MAPS])
    parser.add_argument("--streets", nargs="+", default=["downtown", "suburb", "forest"])
    parser.add_argument("--duration", type=float, default=0.05, help="in seconds")
    parser.add_argument("--side", type=int, default=5, help="views a side for the times")
    arguments = parser.parse_args()

    def costs_of(name: str, scenario: str) -> Costs:
        job = first_job(name, {"rig.rows": arguments.side, "rig.cols": arguments.side}, scenario=scenario)
        return measure(job, round(arguments.duration * 1e6))

    measure(first_job(arguments.maps[0], {"rig.rows": 1, "rig.cols": 1}, scenario="lfe-indoor"), 1)  # Loads kernels.
    streets = {name: costs_of(name, "lfe-syn") for name in arguments.streets}
    street, near = Costs(*map(fmean, zip(*streets.values(), strict=True))), {}
    print_header("Map", "Ready", "Drawing", "Ratio", "Step", "Ratio", "Steps a second", "Capped", "Cost of a second")
    for name in [*streets, *arguments.maps]:
        costs = streets.get(name) or near.setdefault(name, costs_of(name, "lfe-indoor"))
        print_row(
            name,
            f"{costs.ready_s:.2f} s",
            f"{costs.drawing_s * 1e3:.0f} ms | {costs.drawing_s / street.drawing_s:.2f}",
            f"{costs.step_s * 1e3:.1f} ms | {costs.step_s / street.step_s:.2f}",
            f"{costs.steps_per_s:.0f} | {costs.capped_steps} | {costs.steps_per_s * costs.step_s:.0f} s",
        )
    ratio = fmean(costs.step_s for costs in near.values()) / street.step_s
    memory_gb = peak_memory_gb(max(near, key=lambda name: near[name].drawing_s), arguments.duration)
    for job, field, unit, reference in (
        ("Building a near scene", "ready_s", " s", 1),
        ("Drawing every pixel, over the streets' mean", "drawing_s", "", street.drawing_s),
        ("A step, over the streets' mean", "step_s", "", street.step_s),
    ):
        values = [getattr(costs, field) / reference for costs in near.values()]
        report_row(job, f"{fmean(values):.2f}{unit}, from {min(values):.2f} to {max(values):.2f}")
    report_row("A short clip's peak memory", f"{memory_gb:.2f} GB")
    targets = {
        f"The mean step costs no more than in the streets ({ratio:.2f})": ratio <= 1,
        f"Every map is ready in under {MAX_READY_S:g} s": all(each.ready_s < MAX_READY_S for each in near.values()),
        "No step is capped by sampling.max_rate_hz": not any(each.capped_steps for each in near.values()),
        f"Within {MAX_MEMORY_GB:g} GB ({memory_gb:.2f})": memory_gb <= MAX_MEMORY_GB,
    }
    for target, is_met in targets.items():
        report_target(target, is_met)


if __name__ == "__main__":
    run_benchmark(main)
