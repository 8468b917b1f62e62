"""Measure the bytes per event and the peak memory of a full-size clip, and of one ten times as long.

    python -m scripts.benchmarks.benchmark_clip

The command line records downtown by day at 10 m/s, with 5x5 views of 346x260. All of the shard but its frames and
labels counts towards the events. Memory is the peak of the largest process. The exit status is 1 if a target is missed.
"""

import argparse
import tempfile
from pathlib import Path

import h5py

import simgen
from scripts.benchmarks.measuring import Usage, run_simgen
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark

SETTINGS = ["regions=1", "traffic.speed_m_s=10", "weather.time_of_day_h=11", "weather.visibility_m=4000"]
MAX_BYTES_PER_EVENT, MAX_MEMORY_GB, MAX_GROWTH = 3.0, 1.5, 0.10


def generate(folder: Path, duration_s: float) -> Usage:
    changes = [f"--set={setting}" for setting in (*SETTINGS, f"duration_s={duration_s}")]
    return run_simgen("run", "--maps", "downtown", "--out", folder, *changes)


def measure(folder: Path, duration_s: float) -> tuple[float, float]:
    """Report a row, and return the bytes per event and the peak memory in GB."""
    usage = generate(folder, duration_s)
    (path,) = simgen.open_dataset(folder).paths
    with h5py.File(path) as shard:
        events = sum(len(view["t"]) for view in shard["events"].values())
        pictures = sum(array.id.get_storage_size() for group in ("frames", "labels") for array in shard[group].values())
        pixels = len(shard["events"]) * shard.attrs["width"] * shard.attrs["height"]
        steps = shard.attrs["steps"]
    per_event = (path.stat().st_size - pictures) / events
    rate, memory_gb = events / pixels / duration_s, usage.memory_mb / 1e3
    print(f"{steps} steps took {usage.wall_s:.0f} s")
    job = f"{duration_s:g} s of `downtown`, with {rate:.1f} events per pixel per second"
    report_row(job, f"{per_event:.2f} bytes an event; {memory_gb:.2f} GB at the peak")
    return per_event, memory_gb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration-s", type=float, default=0.1, help="of the shorter clip")
    duration_s = parser.parse_args().duration_s
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch, "compile"), 0.001)
        sizes, memories = zip(*(measure(Path(scratch, f"x{n}"), n * duration_s) for n in (1, 10)), strict=True)
    growth = memories[1] / memories[0] - 1
    targets = {
        f"At most {MAX_BYTES_PER_EVENT:g} bytes an event": max(sizes) <= MAX_BYTES_PER_EVENT,
        f"Under {MAX_MEMORY_GB:g} GB": max(memories) < MAX_MEMORY_GB,
        f"Memory within {MAX_GROWTH:.0%} at ten times the length ({growth:+.1%})": abs(growth) <= MAX_GROWTH,
    }
    for target, is_met in targets.items():
        report_target(target, is_met)


if __name__ == "__main__":
    run_benchmark(main)
