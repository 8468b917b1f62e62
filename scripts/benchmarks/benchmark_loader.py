"""Measure how quickly one core turns events into count maps for S2D-LFE's training, and in how much memory.

    python -m scripts.benchmarks.benchmark_loader DATA

It reads all views of random 33 ms windows, and counts CPU time. The exit status is 1 if a target is missed.
"""

import argparse
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lfgen_models.s2d_lfe.data import ViewSampler, WindowReader
from lfgen_models.s2d_lfe.settings import DataSettings
from lfgen_models.training import BatchRngs, Item, list_shards
from scripts.benchmarks.measuring import report_target
from simgen.seeds import stream

TARGET_EVENTS_PER_S = 25e6
LARGEST_MEMORY_RATIO = 1.25
WINDOWS_PER_CLIP = 6
SAMPLES = 200
CROP_PX = 96


def read(item: Item, windows: WindowReader, number: int) -> np.ndarray:
    """Read every view of a random window, with no cache."""
    return windows.read(item, np.array(item.source.header.views), stream(item.name, number))


def events_per_s(items: Sequence[Item]) -> float:
    events, spent_s, windows = 0, 0.0, WindowReader(DataSettings(), seed=0)
    for item in items:
        for number in range(WINDOWS_PER_CLIP):
            start_s = time.process_time()
            counts = read(item, windows, number)
            spent_s += time.process_time() - start_s
            events += int(counts.sum())
    return events / spent_s


def samples_per_s(items: Sequence[Item]) -> float:
    sampler, start_s = ViewSampler(WindowReader(DataSettings(), seed=0), CROP_PX), time.process_time()
    for number in range(SAMPLES):
        sampler(items, BatchRngs(stream(number), [stream(number, 0)]))
    return SAMPLES / (time.process_time() - start_s)


def peak_mb(item: Item) -> float:
    """Return the peak memory of NumPy's arrays, without HDF5's own buffers, for a window as long as the clip."""
    windows = WindowReader(DataSettings(window_ms=item.source.header.duration_us // 1000), seed=0)
    tracemalloc.start()
    read(item, windows, 0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set with full-size views and clips of at least 0.1 s")
    items = sorted(list_shards(parser.parse_args().data).items, key=lambda item: item.source.path.stat().st_size)

    rate = events_per_s(items)
    print(f"count maps of random 33 ms windows: {rate / 1e6:.1f} million events/s")
    fast = report_target(f"At least {TARGET_EVENTS_PER_S / 1e6:g} million", rate >= TARGET_EVENTS_PER_S)
    print(f"whole samples of five views, cropped and coloured: {samples_per_s(items):.0f} a second")

    peaks_mb = []
    for item in (items[0], items[-1]):
        peaks_mb.append(peak_mb(item))
        print(f"memory to read all {item.source.event_counts().sum():,} events of a shard: {peaks_mb[-1]:.1f} MB")
    ratio = peaks_mb[1] / peaks_mb[0]
    flat = report_target(
        f"Largest over smallest shard within {LARGEST_MEMORY_RATIO} ({ratio:.2f})", ratio <= LARGEST_MEMORY_RATIO
    )
    raise SystemExit(not (fast and flat))


if __name__ == "__main__":
    main()
