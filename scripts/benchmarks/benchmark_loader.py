"""Measure how quickly one core turns events into training samples, and in how much memory.

    python -m scripts.benchmarks.benchmark_loader [DATA]

It reads all views of random 33 ms windows through ``EventWindows``, and counts CPU time. For a cold cache, the shard is
dropped from the system's cache before every sample. That needs Linux, as does the last figure, which adds the time
spent waiting for the disk. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

from lfgen_models.data import EventWindows
from scripts.benchmarks.measuring import given_or_made
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen import Shard, open_dataset

TARGET_EVENTS_PER_S = 50e6
LARGEST_MEMORY_RATIO = 1.25
SAMPLES = 40
WINDOW_US = 33_000
CASES: dict[str, dict[str, Any]] = {
    "Count maps": {},
    "Count maps, cropped and flipped": {"crop_px": 128, "flips": ["horizontal", "vertical", "transpose"]},
    "Voxel grids": {"representation": "voxels"},
    "Time surfaces": {"representation": "time_surface"},
    "Raw events": {"representation": "events"},
}


def clocks_s() -> np.ndarray:
    """Return the CPU time, and the wall time less that spent waiting for a core that other programs hold."""
    queued_s = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    return np.array([time.process_time(), time.perf_counter() - queued_s])


def uncache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # Pages that are not written yet would stay.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def events_per_s(clips: list[Shard], options: dict[str, Any]) -> np.ndarray:
    """Return the rate with a warm cache and with a cold one, and the latter with its waits."""
    rng, events, spent_s = np.random.default_rng(0), 0, np.zeros((2, 2))
    for number in range(-1, SAMPLES):  # The first sample loads the kernels.
        clip = clips[rng.integers(len(clips))]
        windows = EventWindows(clip, window_us=WINDOW_US, stride_us=1000, **options)
        index = int(rng.integers(len(windows)))
        uncache(clip.path)
        for is_warm in (0, 1):
            before_s = clocks_s()
            start_us = windows.sample(index, rng)["start_us"]
            spent_s[is_warm] += (clocks_s() - before_s) * (number >= 0)
        events += int(clip.event_counts(start_us, start_us + WINDOW_US).sum()) * (number >= 0)
    return events / np.array([spent_s[1, 0], *spent_s[0]])


def peak_mb(clip: Shard) -> float:
    """Return the peak memory of NumPy's arrays, without HDF5's own buffers, for a window as long as the clip."""
    windows = EventWindows(clip, window_us=clip.header.duration_us)
    tracemalloc.start()
    windows[0]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def measure(data: Path) -> None:
    clips = sorted(open_dataset(data), key=lambda clip: clip.path.stat().st_size)
    rates = []
    for name, options in CASES.items():
        rates.append(events_per_s(clips, options))
        report_row(name, "{:.0f} Mev/s; {:.0f} cold; {:.0f} with waits".format(*rates[-1] / 1e6))
    report_target(f"Count maps at {TARGET_EVENTS_PER_S / 1e6:g} million", rates[0][0] >= TARGET_EVENTS_PER_S)

    peaks_mb = []
    for clip in (clips[0], clips[-1]):
        peaks_mb.append(peak_mb(clip))
        print(f"memory to read all {clip.event_counts().sum():,} events of a shard: {peaks_mb[-1]:.1f} MB")
    ratio = peaks_mb[1] / peaks_mb[0]
    report_target(
        f"Largest over smallest shard within {LARGEST_MEMORY_RATIO} ({ratio:.2f})", ratio <= LARGEST_MEMORY_RATIO
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="clips of 346x260 and at least 0.1 s; by default two are made"
    )
    given = parser.parse_args().data
    if sys.platform != "linux":
        skip("it needs Linux")
    with given_or_made(given, "downtown,suburb", "rig.rows=2", "rig.cols=2", "duration_s=0.3") as data:
        measure(data)


if __name__ == "__main__":
    run_benchmark(main)
